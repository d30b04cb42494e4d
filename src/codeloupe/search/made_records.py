"""`defs:ADD32rr` also finds the TableGen statement that makes a record of that name, though no text spells it."""

from collections.abc import Iterator

from codeloupe.engine.plan import Keys, some
from codeloupe.search.matchers import SpanMatcher
from codeloupe.search.terms import Compiled, Setting, spans_in
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Reader
from codeloupe.store.terms import tag
from codeloupe.text import Span


def with_made_records(reader: Reader, name: str, spelt: Compiled, setting: Setting, notes: list[str]) -> Compiled:
    """`spelt` is the search for the definitions that are written out.

    A statement that spells no part of its names, such as `defm "" : Loads`, is left to `def`: every search would have
    to expand them all.
    """
    is_wanted = setting.region in (None, "code") and (setting.kinds is None or "record" in setting.kinds)
    if not is_wanted or not reader.count(tag("lang", "tablegen")):
        return spelt
    from codeloupe.navigation.resolver.program import Program
    from codeloupe.navigation.rules.llvm.records import made_records

    records = made_records(Program.of(reader), name)
    notes += records.notes()
    made = [each.symbols[0] for each in records.found if each.is_certain]
    if not made:
        return spelt

    def find(file: StoredFile) -> Iterator[Span]:
        spans = set(spans_in(spelt, file))
        for start, end, *_ in (each.definition for each in made if each.unit.info.key == file.info.key):
            spans.add((start, start + len(file.between(start, end).partition(b"\n")[0])))
        return iter(sorted(spans))

    homes = Keys(tuple(dict.fromkeys(each.unit.info.key for each in made)))
    return Compiled(some([spelt.plan, homes]), spelt.is_exact, SpanMatcher(find))
