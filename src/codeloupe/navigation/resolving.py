"""Where a name is defined.

A local, or a name in IR, has a binding, which is exact. Any other name is looked for in widening rings of files, and
the search stops after a ring once no later one could better what has been found. A name like `dev` is defined in
tens of thousands of files, nearly always as a local, so each ring is read only so far, and the result says so.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from codeloupe.engine.plan import EVERYTHING, Keys, Plan, every, some
from codeloupe.errors import UsageError
from codeloupe.languages import model
from codeloupe.languages.llvm.names import key_of, shown
from codeloupe.navigation.families import C_LANGUAGES, written_in
from codeloupe.navigation.imports import imported_files, plan_guesses
from codeloupe.navigation.occurrences import having, shared_definitions
from codeloupe.navigation.positions import Locator
from codeloupe.navigation.ranking import Candidate, Form, Nearness, Rank, Ranker, folder_of
from codeloupe.navigation.results import Definition, Definitions
from codeloupe.navigation.subjects import Subject, subject_in
from codeloupe.navigation.usage import Usage, type_words, usage_of
from codeloupe.search.shape_terms import IR_LANGUAGES
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader, within
from codeloupe.store.terms import tag
from codeloupe.text.quantities import counted

MOST_DEFINITIONS = 100
# A file takes about half a millisecond to read.
_FILES_IN_RING = 60
_LONGEST_CHAIN = 3
"""How many receivers of `a->b->c->d` are followed."""
_IMPORTS_NAMES = ("java", "kotlin", "scala", "rust", "php")
"""Languages whose imports end in the name of a definition, and not of a file."""


class Ranked(NamedTuple):
    candidates: list[Candidate]
    """Best first."""
    unread_files: int = 0


def definitions(reader: Reader, subject: Subject, *, limit: int | None = MOST_DEFINITIONS) -> Definitions:
    """The best `limit` definitions and declarations. With `None`, every file that may hold one is read."""
    if limit is not None and limit < 1:
        raise UsageError("the limit must be at least 1")
    if subject.file and subject.imported and (found := _of_import(reader, subject, subject.file, subject.imported)):
        return _limited(found, limit)
    candidates, unread_files = ranked(reader, subject, limit)
    locators = {file.info.key: Locator(file) for _, file, _ in candidates[:limit]}
    result = Definitions(
        name=subject.name,
        locations=[locators[file.info.key].definition(each) for _, file, each in candidates[:limit]],
        best=sum(each.rank == candidates[0].rank for each in candidates),
        omitted=len(candidates[limit:]) if limit else 0,
        unread_files=unread_files,
    )
    return _limited(result, None)


def _limited(result: Definitions, limit: int | None) -> Definitions:
    if limit:
        result.omitted, result.locations = len(result.locations[limit:]), result.locations[:limit]
    if result.omitted:
        result.notes.append(f"The limit leaves out {counted(result.omitted, 'more definition')}.")
    if result.unread_files:
        files = counted(result.unread_files, "more file")
        result.notes.append(f"Not read: {files} with a definition of this name, if only as a local.")
    return result


def _of_import(reader: Reader, subject: Subject, file: StoredFile, imported: model.Import) -> Definitions | None:
    found = imported_files(reader, file.info, imported.target)
    if file.info.language in _IMPORTS_NAMES and subject.end == imported.end:
        named = [(key, each, one) for key, each in found for one in shared_definitions(each, subject.name)]
        if named := [row for row in named if row[2].parent < 0] or named:
            locations = [Locator(each).definition(one) for _, each, one in named]
            return Definitions(name=subject.name, locations=locations, best=sum(row[0] == named[0][0] for row in named))
        if not found:
            return None
    files: list[Definition] = [Locator(each).whole_file() for _, each in found]
    return Definitions(name=imported.target, locations=files, best=sum(key == found[0][0] for key, _ in found))


def ranked(reader: Reader, subject: Subject, limit: int | None, *, depth: int = 0) -> Ranked:
    file, binding = subject.file, subject.binding
    if file and binding:
        own = Candidate(Rank(False, 0, Form.BODY, Nearness.ITSELF, ()), file, binding.definition)
        return _beyond_module(reader, subject, own, limit) if binding.definition.is_declaration else Ranked([own])
    if file and file.info.language in IR_LANGUAGES:
        own_definition = file.symbols().definition_at(subject.start)
        own_rank = Rank(False, 0, Form.BODY, Nearness.ITSELF, ())
        return Ranked([Candidate(own_rank, file, own_definition)] if own_definition else [])
    usage = usage_of(subject)
    if (
        file
        and usage.receiver is not None
        and depth < _LONGEST_CHAIN
        and (receiver := subject_in(file, usage.receiver))
    ):
        for _, home, declaration in ranked(reader, receiver, 1, depth=depth + 1).candidates[:1]:
            usage = usage._replace(owners=usage.owners | type_words(home, declaration))
    return _search(reader, subject, subject.name, Ranker(subject, subject.name, usage), usage, limit)


def _beyond_module(reader: Reader, subject: Subject, declaration: Candidate, limit: int | None) -> Ranked:
    """A use leads to its `declare`, and that to the bodies in other modules, or in C."""
    is_asked = subject.start == declaration.definition.start
    if limit == 1 and not is_asked:
        return Ranked([declaration])
    name, usage = shown(key_of(subject.name.encode())), Usage(kind=declaration.definition.kind)
    ranker = Ranker(subject, name, usage, (*IR_LANGUAGES, *C_LANGUAGES))
    found = _search(reader, subject, name, ranker, usage, limit, bodies_only=True)
    bodies = [each for each in found.candidates if each.rank[:3] == (False, 0, Form.BODY)]
    return found._replace(candidates=[*bodies, declaration] if is_asked else [declaration, *bodies])


def _search(
    reader: Reader,
    subject: Subject,
    name: str,
    ranker: Ranker,
    usage: Usage,
    limit: int | None,
    *,
    bodies_only: bool = False,
) -> Ranked:
    defining = every([having("defs", name), having("principal", name) if bodies_only else EVERYTHING])
    if subject.file is None and subject.project is not None:
        defining = every([defining, tag("project", subject.project)])
    found = ranker.candidates_in(subject.file) if subject.file else []
    read = [subject.file.info.key] if subject.file else []
    most = None if limit is None else max(_FILES_IN_RING, limit)
    for nearest, ring in _rings(subject, name, ranker, usage):
        unbeatable = (False, 0, Form.BODY, nearest)
        if limit is not None and sum(each.rank[:4] < unbeatable for each in found) >= limit:
            break
        plan = every([defining, ring], [Keys(tuple(read))] if read else [])
        for file in islice(reader.find(plan, "rank", expect=most).files, most):
            read.append(file.info.key)
            found += ranker.candidates_in(file)
    unread_files = reader.count(every([defining], [Keys(tuple(read))] if read else []))
    found.sort(key=lambda each: each.rank)
    reachable = [each for each in found if not each.rank.is_out_of_reach]
    return Ranked(reachable or found, unread_files)


def _rings(subject: Subject, name: str, ranker: Ranker, usage: Usage) -> Iterator[tuple[Nearness, Plan]]:
    """Plans for ever more files. No file that is still unread when one comes up is nearer than its nearness."""
    principal = having("principal", name)
    kin = written_in(ranker.languages) if ranker.languages else EVERYTHING
    owned = some(having("principal", owner) for owner in sorted(usage.owners))
    if subject.file is None:
        mentioned = some(having("refs", owner) for owner in sorted(usage.owners))
        plans = [owned, every([mentioned, principal]), principal, EVERYTHING]
        yield from ((Nearness.SAME_PROJECT, plan) for plan in plans)
        return
    origin = subject.file.info
    project = every([kin, tag("project", origin.project)])
    folder = every([kin, within(Place(origin.project, folder_of(origin)))])
    yield Nearness.IMPORTED, plan_guesses(ranker.guesses)
    if usage.owners:
        yield Nearness.SAME_FOLDER, every([kin, owned])
        yield Nearness.SAME_FOLDER, every([kin, principal, some(having("refs", each) for each in sorted(usage.owners))])
    yield Nearness.SAME_FOLDER, every([folder, principal])
    yield Nearness.SAME_FOLDER, folder
    yield Nearness.SAME_PROJECT, every([project, principal])
    yield Nearness.SAME_PROJECT, every([project], [principal])
    yield Nearness.ELSEWHERE, every([kin, principal], [project])
    yield Nearness.ELSEWHERE, every([kin], [project, principal])
    yield Nearness.ELSEWHERE, every([principal], [kin])
