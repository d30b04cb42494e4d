"""Where a name is used, a page at a time.

A local, or a name in IR, has a binding, which lists its places exactly. Any other name is matched by its spelling in
the files that could mean it: those of related languages, or, if it is private to a file, that file and its includers.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from codeloupe.cancellation import check_cancelled
from codeloupe.engine.plan import EVERYTHING, NOTHING, Keys, Plan, every, some
from codeloupe.errors import UsageError
from codeloupe.languages import IR_LANGUAGES
from codeloupe.navigation.definitions import names_definition, ranked
from codeloupe.navigation.imports import Importers, Imports, imported_files, plan_importers, plan_mentions
from codeloupe.navigation.occurrences import Occurrence, having, occurrences
from codeloupe.navigation.positions import Locator
from codeloupe.navigation.ranking import Nearness
from codeloupe.navigation.results import Caller, Callers, Groups, Location, References
from codeloupe.navigation.subjects import Subject
from codeloupe.navigation.visibility import confinement, family_of, is_private, written_in
from codeloupe.search.executor import Cursor, read_cursor
from codeloupe.store.files import FileInfo, StoredFile
from codeloupe.store.reader import Reader
from codeloupe.store.terms import digest, tag
from codeloupe.text.quantities import counted

PAGE_LOCATIONS = 300
# A page reads at most this many files, so that it is short rather than slow if nearly every occurrence is a local.
_FILES_FOR_PAGE = 300
_SHADOWING = ("function", "variable")


class _Selection(NamedTuple):
    """The files to read, in order, and what counts in each."""

    plans: list[Plan]
    namesake_files: int = 0
    home: FileInfo | None = None
    """The file that the name is private to."""
    skips_private: bool = False
    """Skip the files that have a private definition of the name, since their uses mean that one."""
    inside: range | None = None
    """The function that the name is nested in."""
    importers: Importers | None = None
    """Set if the imports of a file are wanted, in place of a name."""


def references(
    reader: Reader,
    subject: Subject,
    *,
    limit: int | None = PAGE_LOCATIONS,
    cursor: str | None = None,
    everywhere: bool = False,
    calls_only: bool = False,
) -> References:
    """A page of `limit` places, definitions included; `None` gives all. `everywhere` goes by the spelling alone."""
    if limit is not None and limit < 1:
        raise UsageError("the limit must be at least 1")
    name = subject.imported.target if subject.imported and not names_definition(subject) else subject.name
    if everywhere and subject.file and subject.file.info.language in IR_LANGUAGES and name.startswith("@"):
        subject = Subject(name[1:].strip('"'))
    selection = _select(reader, subject, everywhere, calls_only)
    origin = (subject.file.info.path if subject.file else "", subject.start, subject.project, reader.branch)
    search = digest(name, repr(origin), repr((everywhere, calls_only)))
    start = read_cursor(cursor, search) if cursor else Cursor(search, reader.revision)
    result = References(
        name=name, locations=[], files=sum(map(reader.count, selection.plans)), namesake_files=selection.namesake_files
    )
    result.notes += reader.notes
    if start.revision != reader.revision:
        result.notes.append("The index has changed since the page before, so places may be missing or repeated.")
    if selection.namesake_files:
        why = f"it is private to {selection.home.path}" if selection.home else "they are in other languages"
        result.notes.append(f"Left out: {counted(selection.namesake_files, 'file')} with this name, since {why}.")

    skip = start.matches_passed
    files = _files(reader, selection.plans, start.candidates_passed, limit and _FILES_FOR_PAGE // 4)
    for number, file in enumerate(files, start.candidates_passed):
        check_cancelled()
        found = _places_in(file, subject, selection)
        if calls_only:
            found = [each for each in found if not each.definition and file.symbols().is_call(each.start)]
        room = len(found) if limit is None else limit - len(result.locations)
        locator = Locator(file)
        result.locations += [locator.location(*each) for each in found[skip : skip + room]]
        if skip + room < len(found):
            result.next_cursor = str(Cursor(search, reader.revision, number, skip + room))
            break
        skip = 0
        is_long = limit is not None and number + 1 - start.candidates_passed >= _FILES_FOR_PAGE
        if is_long and number + 1 < result.files:
            result.next_cursor = str(Cursor(search, reader.revision, number + 1))
            break
    return result


def callers(
    reader: Reader,
    subject: Subject,
    *,
    limit: int | None = PAGE_LOCATIONS,
    cursor: str | None = None,
    everywhere: bool = False,
) -> Callers:
    """A page of `limit` calls, by the function that makes them."""
    found = references(reader, subject, limit=limit, cursor=cursor, everywhere=everywhere, calls_only=True)
    return Callers(
        name=found.name,
        callers=grouped(found.locations).callers,
        files=found.files,
        next_cursor=found.next_cursor,
        namesake_files=found.namesake_files,
        notes=found.notes,
    )


def grouped(locations: list[Location]) -> Groups:
    """Bodies come before declarations; otherwise the order is kept."""
    groups = Groups([], [], [], [], [])
    calls: list[Location] = []
    has_resolved = any(each.basis != "name" for each in locations)
    for each in locations:
        if has_resolved and each.basis == "name":
            groups.namesakes.append(each)
        else:
            uses = groups.writes if each.is_write else groups.reads
            {"call": calls, "use": uses}.get(each.role, groups.definitions).append(each)
    groups.definitions.sort(key=lambda each: each.role == "declaration")
    for _, made in groupby(calls, lambda call: (call.project, call.path, call.scope_line, call.scope_column)):
        first, *others = made
        line, column = first.scope_line or first.line, first.scope_column or first.column
        groups.callers.append(
            Caller(
                name=first.scope,
                project=first.project,
                path=first.path,
                line=line,
                column=column,
                calls=[first, *others],
            )
        )
    return groups


def _select(reader: Reader, subject: Subject, everywhere: bool, calls_only: bool) -> _Selection:
    named = having("calls" if calls_only else "refs", subject.name)
    defining = having("defs", subject.name)
    if subject.file is None:
        named = every([named, tag("project", subject.project) if subject.project else EVERYTHING])
        return _Selection(_in_turn(named, [every([defining, having("principal", subject.name)]), defining]))
    origin = subject.file.info
    own = Keys((origin.key,))
    if subject.binding or origin.language in IR_LANGUAGES:
        return _Selection([own])
    if subject.imported and not names_definition(subject):
        for _, file in imported_files(reader, origin, subject.imported.target)[:1]:
            importers = every([plan_importers(file.info), written_in(family_of(origin.language))])
            return _Selection(
                [] if calls_only else _in_turn(importers, [own, plan_mentions(subject.imported.target)]),
                importers=Importers(reader, file.info),
            )
    best = next(iter(ranked(reader, subject, 1).candidates), None)
    if best and (best.rank.is_out_of_reach or best.rank.misfit):
        best = None
    project = tag("project", origin.project)
    order = [own, Keys((best.file.info.key,)) if best else NOTHING, every([project, defining]), project]
    if everywhere:
        return _Selection(_in_turn(named, order))
    if best and best.rank.nearness == Nearness.ITSELF and (inside := confinement(best.file, best.definition)):
        return _Selection([own], inside=inside)
    kin = written_in(family_of(origin.language))
    if best and is_private(best.file, best.definition) and best.definition.kind != "method":
        home = best.file.info
        includers = reader.find(every([named, kin, plan_importers(home)])).files
        near = Keys((origin.key, home.key, *(file.info.key for file in includers if Imports([file]).may_name(home))))
        return _Selection(_in_turn(every([named, near]), order), reader.count(every([named], [near])), home)
    return _Selection(_in_turn(every([named, kin]), order), reader.count(every([named], [kin])), None, bool(best))


def _in_turn(files: Plan, firsts: list[Plan]) -> list[Plan]:
    """`files`, split into those of each plan in `firsts`, and then the rest."""
    return [every([files, first], [some(firsts[:at])]) for at, first in enumerate([*firsts, EVERYTHING])]


def _files(reader: Reader, plans: list[Plan], skip: int, expect: int | None) -> Iterator[StoredFile]:
    for plan in plans:
        total, files = reader.find(plan, "rank", start=skip, expect=expect)
        skip = max(0, skip - total)
        yield from files


def _places_in(file: StoredFile, subject: Subject, selection: _Selection) -> list[Occurrence]:
    if selection.importers:
        return [Occurrence(each.start, each.end, None) for each in selection.importers.imports_in(file)]
    if binding := subject.binding:
        own = binding.definition
        return [Occurrence(*span, own if span == own[:2] else None) for span in sorted({own[:2], *binding.spans})]
    if subject.file and file.info.language in IR_LANGUAGES and file.info.key == subject.file.info.key:
        return [Occurrence(subject.start, subject.end, file.symbols().definition_at(subject.start))]
    found = occurrences(file, subject.name)
    if selection.inside:
        return [each for each in found if each.start in selection.inside]
    is_own = subject.file is not None and file.info.key == subject.file.info.key
    if selection.skips_private and not is_own and file.info.language == "c":  # In C++ it may be an overload.
        rivals = (each.definition for each in found if each.definition and each.definition.kind in _SHADOWING)
        if any(is_private(file, rival) for rival in rivals):
            return []
    return found
