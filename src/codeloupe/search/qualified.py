"""A qualified name in a query: `defs:Shape::area`, `refs:client.flags`, `calls:pkg.Sorter.shuffle`."""

from collections.abc import Iterator

from codeloupe.engine.plan import Keys, every, some
from codeloupe.languages import IR_LANGUAGES, has_facts
from codeloupe.navigation.meanings import Wanted, symbols_called
from codeloupe.navigation.resolver.program import Program
from codeloupe.navigation.subjects import qualified_subject
from codeloupe.query.tree import Name
from codeloupe.search.matchers import SpanMatcher
from codeloupe.search.terms import Compiled, Setting, accepts_for, compile_name, plan_sequence, spans_in
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Reader
from codeloupe.text import Span


def compile_qualified(reader: Reader, leaf: Name, setting: Setting, notes: list[str]) -> Compiled:
    """The places of the symbol that has this name. With none, or where no facts are read, it goes by spelling."""
    spelt, subject = compile_name(leaf, setting), qualified_subject(leaf.text)
    program = Program.of(reader)
    symbols = symbols_called(program, subject) if subject else []
    symbols = [each for each in symbols if each.unit.info.language not in IR_LANGUAGES]
    if not (subject and symbols):
        return spelt
    wanted, accepts = Wanted(program, symbols), accepts_for(leaf.field, setting)
    if leaf.field != "defs":
        notes.append(
            f"{leaf.text} is taken for the {symbols[0].kind} of that name. A use whose receiver has an unknown type "
            f"is left out; `codeloupe refs --name {leaf.text}` lists those too."
        )

    def find(file: StoredFile) -> Iterator[Span]:
        own = [each.definition[:2] for each in symbols if each.unit.info.key == file.info.key]
        if not has_facts(file.info.language) and not (own and leaf.field == "defs"):
            own += spans_in(spelt, file)
        elif leaf.field != "defs":
            own = [place[:2] for place, basis in wanted.uses_in(file) if basis != "name"]
        yield from (
            span for span in sorted(set(own)) if all(test(file, span[0], file.between(*span)) for test in accepts)
        )

    homes = Keys(tuple(dict.fromkeys(each.unit.info.key for each in symbols)))
    resolved = every([homes, plan_sequence("defs", [subject.name], setting)]) if leaf.field == "defs" else wanted.plan()
    return Compiled(some([resolved, spelt.plan]), False, SpanMatcher(find))
