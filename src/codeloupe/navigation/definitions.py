"""Where a name is defined.

A local, or a name in IR, has a binding, which is exact. Any other name is looked for in widening rings of files, and
the search stops after a ring once no later one could better what has been found. A name like `dev` is defined in
tens of thousands of files, nearly always as a local, so each ring is read only so far, and the result says so.
"""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from codeloupe._core import ir_key
from codeloupe.engine.plan import EVERYTHING, Keys, Plan, every, some
from codeloupe.errors import UsageError
from codeloupe.languages import IR_LANGUAGES, model
from codeloupe.languages.llvm.vocabulary import shown
from codeloupe.navigation.imports import imported_files
from codeloupe.navigation.occurrences import having, shared_definitions
from codeloupe.navigation.origins import Origin, local_name, member_of, origin_of
from codeloupe.navigation.positions import Locator
from codeloupe.navigation.ranking import Candidate, Form, Nearness, Rank, Ranker, Surroundings
from codeloupe.navigation.results import Definition, Definitions
from codeloupe.navigation.subjects import Subject, subject_in
from codeloupe.navigation.usage import Home, Usage, home_of, type_words, usage_of, words_after
from codeloupe.navigation.visibility import C_LANGUAGES, PACKAGE_LANGUAGES, family_of, written_in
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader, within
from codeloupe.store.terms import tag
from codeloupe.text.quantities import counted
from codeloupe.text.words import fold

MOST_DEFINITIONS = 100
# A file takes about half a millisecond to read.
_FILES_IN_RING = 60
_FEW_FILES = 12
_MOST_ANCESTORS = 4
_MOST_TYPE_WORDS = 8
_LONGEST_CHAIN = 3
"""How many receivers of `a->b->c->d` are followed."""
_IMPORTS_NAMES = ("java", "kotlin", "scala", "rust", "php")
"""Languages whose imports end in the name of a definition, and not of a file."""


class Ranked(NamedTuple):
    candidates: list[Candidate]
    """Best first."""
    unread_files: int = 0
    origin: Origin | None = None
    """Set if an import binds the name to a module, or to something outside the index."""


def definitions(reader: Reader, subject: Subject, *, limit: int | None = MOST_DEFINITIONS) -> Definitions:
    """The best `limit` definitions and declarations. With `None`, every file that may hold one is read."""
    if limit is not None and limit < 1:
        raise UsageError("the limit must be at least 1")
    if subject.file and subject.imported and (found := _of_import(reader, subject, subject.file, subject.imported)):
        return _limited(reader, found, limit)
    candidates, unread_files, origin = ranked(reader, subject, limit)
    if origin and origin.files:
        files = [Locator(each).whole_file() for each in origin.files]
        return _limited(reader, Definitions(name=subject.name, locations=files, best=len(files)), limit)
    locators = {each.file.info.key: Locator(each.file) for each in candidates[:limit]}
    result = Definitions(
        name=subject.name,
        locations=[locators[each.file.info.key].definition(each.definition) for each in candidates[:limit]],
        best=sum(each.rank == candidates[0].rank for each in candidates),
        omitted=len(candidates[limit:]) if limit else 0,
        unread_files=unread_files,
    )
    if candidates and origin and not origin.may_lie_in(candidates[0].file.info):
        result.best = 0
        result.notes.append(f"These may be mere namesakes: no indexed file fits the import of {origin.target}.")
    elif candidates and candidates[0].rank.is_out_of_reach:
        result.best = 0
        result.notes.append("These may be mere namesakes: they are private to other code, or in other languages.")
    return _limited(reader, result, None)


def _limited(reader: Reader, result: Definitions, limit: int | None) -> Definitions:
    result.notes += reader.notes
    if limit:
        result.omitted, result.locations = len(result.locations[limit:]), result.locations[:limit]
    if result.omitted:
        result.notes.append(f"The limit leaves out {counted(result.omitted, 'more definition')}.")
    if result.unread_files:
        files = counted(result.unread_files, "more file")
        result.notes.append(f"Not read: {files} with a definition of this name, if only as a local.")
    return result


def names_definition(subject: Subject) -> bool:
    """Whether it is the `List` of `import java.util.List`, as opposed to an import that names only a file."""
    file, imported = subject.file, subject.imported
    if not (file and imported) or file.info.language not in _IMPORTS_NAMES:
        return False
    return subject.end == imported.end and subject.name != imported.target


def _of_import(reader: Reader, subject: Subject, file: StoredFile, imported: model.Import) -> Definitions | None:
    found = imported_files(reader, file.info, imported.target)
    if names_definition(subject):
        named = [(key, each, one) for key, each in found for one in shared_definitions(each, subject.name)]
        if named := [row for row in named if row[2].parent < 0] or named:
            locations = [Locator(each).definition(one) for _, each, one in named]
            return Definitions(name=subject.name, locations=locations, best=sum(row[0] == named[0][0] for row in named))
        if not found:
            return None
    files: list[Definition] = [Locator(each).whole_file() for _, each in found]
    return Definitions(name=imported.target, locations=files, best=sum(key == found[0][0] for key, _ in found))


def ranked(reader: Reader, subject: Subject, limit: int | None) -> Ranked:
    return _Resolver(reader, subject.file).ranked(subject, limit)


class _Resolver:
    """Resolves names that stand in one file, or in none."""

    def __init__(self, reader: Reader, file: StoredFile | None) -> None:
        self._reader, self._file = reader, file
        self._around = Surroundings(reader, file) if file else None
        self._languages = family_of(file.info.language) if file else None

    def ranked(self, subject: Subject, limit: int | None, depth: int = 0) -> Ranked:
        file = self._file
        if file and (subject.binding or file.info.language in IR_LANGUAGES):
            exact = subject.binding.definition if subject.binding else file.symbols().definition_at(subject.start)
            if exact is None:
                return Ranked([])
            own = Candidate(Rank(), file, exact, Home())
            return self._beyond_module(subject, own, limit) if exact.is_declaration else Ranked([own])
        usage = usage_of(subject)
        if file:
            return self._in_file(file, subject, usage, limit, depth)
        scope = tag("project", subject.project) if subject.project else EVERYTHING
        return self._search(subject.name, subject.start, usage, limit, scope, None)

    def _in_file(self, file: StoredFile, subject: Subject, usage: Usage, limit: int | None, depth: int) -> Ranked:
        def search(name: str, usage: Usage, named: Sequence[StoredFile]) -> Ranked:
            return self._search(name, subject.start, usage, limit, EVERYTHING, self._languages, named)

        reader, is_bare = self._reader, usage.form in ("bare", "tag")
        receiver = subject_in(file, usage.receiver) if usage.receiver is not None else None
        if is_bare and (origin := origin_of(reader, file, local_name(file, subject.name, subject.end))):
            own = [each for each in shared_definitions(file, subject.name) if not home_of(file, each).owner]
            # A variable that holds what `require` gave is not where the thing is defined, but a function would be.
            if origin.name and all(each.kind in ("variable", "constant") or each.is_declaration for each in own):
                return search(origin.name, Usage("exported"), origin.files)
            is_told = not own and (origin.is_module or not origin.files)
            return search(subject.name, usage, origin.files)._replace(origin=origin if is_told else None)
        origin = origin_of(reader, file, usage.prefix) if usage.prefix and not (receiver and receiver.binding) else None
        if origin and not origin.name and (member := member_of(reader, origin, subject.name)) and member.name:
            return search(member.name, Usage("exported"), member.files)
        named = list(origin.files) if origin else []
        if origin and origin.name:
            usage = usage._replace(owners=usage.owners | {origin.name})
        if receiver and depth < _LONGEST_CHAIN:
            for each in self.ranked(receiver, 1, depth + 1).candidates[:1]:
                words = type_words(each.file, each.definition)
                usage = usage._replace(owners=usage.owners | words)
                for found in (origin_of(reader, each.file, word) for word in sorted(words)[:_MOST_TYPE_WORDS]):
                    named += found.files if found else []
        return search(subject.name, usage, named)._replace(origin=origin if origin and not origin.files else None)

    def _beyond_module(self, subject: Subject, declaration: Candidate, limit: int | None) -> Ranked:
        """A use leads to its `declare`, and that to the bodies in other modules, or in C."""
        is_asked = subject.start == declaration.definition.start
        if limit == 1 and not is_asked:
            return Ranked([declaration])
        name, usage = shown(ir_key(subject.name.encode())), Usage(kind=declaration.definition.kind)
        found = self._search(name, -1, usage, limit, having("principal", name), (*IR_LANGUAGES, *C_LANGUAGES))
        bodies = [each for each in found.candidates if each.rank[:3] == (False, 0, Form.BODY)]
        return found._replace(candidates=[*bodies, declaration] if is_asked else [declaration, *bodies])

    def _search(
        self,
        name: str,
        start: int,
        usage: Usage,
        limit: int | None,
        scope: Plan,
        languages: tuple[str, ...] | None,
        named: Sequence[StoredFile] = (),
    ) -> Ranked:
        ranker = Ranker(name, self._around, languages, start)
        defining = every([having("defs", name), scope])
        read: list[str] = []
        kin = written_in(languages) if languages else EVERYTHING
        most = None if limit is None else max(_FILES_IN_RING, limit)

        def unread(ring: Plan) -> Plan:
            return every([defining, ring], [Keys(tuple(read))] if read else [])

        def read_ring(ring: Plan) -> None:
            for file in islice(self._reader.find(unread(ring), "rank", expect=most).files, most):
                read.append(file.info.key)
                ranker.read(file)

        def is_settled(nearest: Nearness) -> bool:
            """Whether the answer is final, given that no unread file is nearer than `nearest`."""
            best = ranker.ranked(usage)[:limit]
            return len(best) == limit and best[-1].rank[:4] < (False, 0, Form.BODY, nearest)

        if self._file:
            read.append(self._file.info.key)
            ranker.read(self._file)
        for file in named:
            if file.info.key not in read:
                read.append(file.info.key)
                ranker.read(file, is_named=True)
        # Where few files define the name, one query for all of them is quicker than one for each ring.
        if not is_settled(Nearness.SAME_PACKAGE) and self._reader.count(unread(EVERYTHING)) <= _FEW_FILES:
            read_ring(EVERYTHING)
        for nearest, ring in self._rings(name, usage, kin):
            if is_settled(nearest) or not self._reader.count(unread(EVERYTHING)):
                break
            read_ring(ring())
        bases = usage.owners
        for _ in range(_MOST_ANCESTORS):
            found = ranker.ranked(usage)
            if not found or found[0].rank.misfit != 1 or usage.kind or not (bases := self._bases(bases) - usage.owners):
                break
            usage = usage._replace(owners=usage.owners | bases)
            read_ring(every([kin, _any_of("principal", bases)]))
        return Ranked(ranker.ranked(usage), self._reader.count(unread(EVERYTHING)))

    def _bases(self, classes: frozenset[str]) -> frozenset[str]:
        """Words that include the names of these classes' bases."""
        if not self._file or self._file.info.language == "c":
            return frozenset()
        bases: frozenset[str] = frozenset()
        for name in sorted(classes)[:_MOST_ANCESTORS]:
            found = self._search(name, -1, Usage("tag"), 1, having("principal", name), self._languages).candidates
            if found and not found[0].rank.misfit:
                bases |= words_after(found[0].file, found[0].definition)
        return bases

    def _rings(self, name: str, usage: Usage, kin: Plan) -> Iterator[tuple[Nearness, Callable[[], Plan]]]:
        """Plans for ever wider sets of files, each with the best nearness that a file not yet read can have."""
        principal, around = having("principal", name), self._around
        likely = [
            every([kin, _any_of("principal", usage.owners)]),
            every([kin, principal, some([tag("stem", fold(name)), _any_of("refs", usage.owners)])]),
        ]
        if around is None:
            rings = [(Nearness.SAME_PROJECT, plan) for plan in (*likely, principal, EVERYTHING)]
        else:
            project = every([kin, tag("project", around.origin.project)])
            folder = every([kin, within(Place(around.origin.project, posixpath.dirname(around.origin.path)))])
            if around.origin.language in PACKAGE_LANGUAGES:
                yield Nearness.SAME_PACKAGE, partial(every, [folder, principal])
            for nearness in (Nearness.IMPORTED, Nearness.IMPORTED_IN_TURN):
                yield nearness, partial(around.plan, nearness)
            rings = [
                *((Nearness.SAME_FOLDER, plan) for plan in (*likely, every([folder, principal]), folder)),
                (Nearness.SAME_PROJECT, every([project, principal])),
                (Nearness.SAME_PROJECT, every([project], [principal])),
                (Nearness.ELSEWHERE, every([kin, principal], [project])),
                (Nearness.ELSEWHERE, every([kin], [project, principal])),
                (Nearness.ELSEWHERE, every([], [kin])),
            ]
        yield from ((nearness, partial(every, [plan])) for nearness, plan in rings)


def _any_of(field: Literal["refs", "principal"], names: frozenset[str]) -> Plan:
    return some(having(field, name) for name in sorted(names))
