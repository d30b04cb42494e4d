"""The names that start with some letters, commonest first.

An engine lists them by walking every term with that start, at about 2 µs each, and one letter starts up to a million.
So the commonest names of each first letter are cached. A start that has enough names there is answered
from the cache, with the same answer; any other is rare, and the engine is asked.
"""

import threading
import time
from bisect import bisect_left
from contextlib import suppress
from heapq import nsmallest
from string import ascii_lowercase
from typing import Literal, NamedTuple, TypeAlias

from cachetools import LRUCache

from codeloupe.errors import CodeloupeError
from codeloupe.store.reader import Reader
from codeloupe.store.terms import plan_words
from codeloupe.text.words import fold

NameField: TypeAlias = Literal["refs", "defs"]

_CACHED_NAMES = 6000
# Uses and definitions are listed apart and then added up, so a short list of each would miscount.
_RARE_NAMES = 200
# A letter takes up to about 1 MB, and a set of projects needs 27 for each field.
_MOST_LETTERS = 200
# Recounting a letter takes up to a second, and a work tree that is being edited commits every few.
_RECOUNT_AFTER_S = 60


class Name(NamedTuple):
    text: str
    files: int
    """How many use it or, for `defs`, define it."""


class _Key(NamedTuple):
    projects: tuple[tuple[str, str], ...]
    """All that the reader may see, so that no entry serves a reader with other rights."""
    branch: str | None
    field: NameField
    letter: str


class _CommonNames:
    def __init__(self, reader: Reader, key: _Key) -> None:
        listed = [_listed(reader, key.field, letter, _CACHED_NAMES) for letter in _spellings(key.letter)]
        names = sorted((name for each in listed for name in each), key=_commonest_first)
        self.revision = reader.revision
        self.counted_at = time.monotonic()
        self.is_whole = len(names) < _CACHED_NAMES
        self._names = names[:_CACHED_NAMES]
        self._ranks = sorted(range(len(self._names)), key=lambda rank: fold(self._names[rank].text))

    def starting(self, folded: str, limit: int) -> list[Name]:
        first, last = (
            bisect_left(self._ranks, bound, key=lambda rank: fold(self._names[rank].text))
            for bound in (folded, folded + "\U0010ffff")
        )
        return [self._names[rank] for rank in nsmallest(limit, self._ranks[first:last])]


class Vocabulary:
    """Safe to share between threads and between readers."""

    def __init__(self) -> None:
        self._cache: LRUCache[_Key, _CommonNames] = LRUCache(_MOST_LETTERS)
        self._filling: dict[_Key, threading.Lock] = {}
        self._lock = threading.Lock()

    def names(self, reader: Reader, field: NameField, start: str, limit: int) -> list[Name]:
        """Case is ignored among the common names. A rare one must start as typed, or be all in one case."""
        if not start:
            return []
        common = self._common(reader, _key(reader, field, fold(start[0])))
        found = set(common.starting(fold(start), limit))
        if common.revision != reader.revision:  # A name may have gone since it was counted.
            found = {name for name in found if reader.count(plan_words(field, [name.text]))}
        if len(found) < limit and not common.is_whole:
            for spelling in _spellings(start):
                fresh = _listed(reader, field, spelling, max(limit, _RARE_NAMES))
                found = {name for name in found if not name.text.startswith(spelling)}.union(fresh)
                if len(found) >= limit:
                    break
        return nsmallest(limit, found, key=_commonest_first)

    def prepare(self, reader: Reader) -> None:
        """Fills the cache for the letters that typing is about to need."""
        for letter in ascii_lowercase + "_":
            self._fill(reader, _key(reader, "refs", letter))

    def _common(self, reader: Reader, key: _Key) -> _CommonNames:
        with self._lock:
            common, is_filling = self._cache.get(key), key in self._filling
        if common is None or (common.is_whole and common.revision != reader.revision):
            return self._fill(reader, key)
        # A commit hardly changes which of so many names are the commonest, so nobody waits for the recount.
        is_due = common.revision != reader.revision and time.monotonic() >= common.counted_at + _RECOUNT_AFTER_S
        if is_due and not is_filling:
            threading.Thread(target=self._refill, args=(reader, key), daemon=True).start()
        return common

    def _refill(self, reader: Reader, key: _Key) -> None:
        with suppress(CodeloupeError):  # The next request tries again, and searches report the cause.
            self._fill(reader, key)

    def _fill(self, reader: Reader, key: _Key) -> _CommonNames:
        with self._lock:
            turn = self._filling.setdefault(key, threading.Lock())
        try:
            with turn:
                with self._lock:
                    common = self._cache.get(key)
                if common is None or common.revision != reader.revision:
                    common = _CommonNames(reader, key)
                    with self._lock:
                        self._cache[key] = common
                return common
        finally:
            with self._lock:
                self._filling.pop(key, None)


def _key(reader: Reader, field: NameField, letter: str) -> _Key:
    return _Key(tuple((each.name, each.source) for each in reader.projects.values()), reader.branch, field, letter)


def _spellings(start: str) -> list[str]:
    spellings = dict.fromkeys([start, start.lower(), start.capitalize(), start.upper()])
    return [spelling for spelling in spellings if fold(spelling) == fold(start)]


def _listed(reader: Reader, field: NameField, start: str, limit: int) -> list[Name]:
    # A term that ends in `~` is a long word that was cut.
    return [Name(*term) for term in reader.terms(field, start, reader.view, limit) if term[1] and term[0][-1] != "~"]


def _commonest_first(name: Name) -> tuple[int, str]:
    return -name.files, name.text
