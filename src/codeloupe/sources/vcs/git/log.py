"""Reads commits from `git log`. Every field ends in a NUL, which no name, message or path can hold."""

from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice

from codeloupe.sources.vcs.git.command import Argument, Git, reading
from codeloupe.sources.vcs.protocol import Change, Commit
from codeloupe.text.decoding import decode
from codeloupe.text.paths import path_text

_FIELDS = ("%H", "%P", "%aN", "%aE", "%ad", "%D", "%B")  # %aN and %aE go through .mailmap
_OPTIONS = (
    "-z",
    "--format=" + "%x00".join(_FIELDS),
    "--date=raw",
    "--decorate=full",
    "--decorate-refs=refs/tags/",
    "--no-abbrev",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
)
_TAG = b"tag: refs/tags/"


def read_log(git: Git, *arguments: Argument, stdin: bytes = b"") -> Generator[Commit, None, None]:
    """The commits that `git log ARGUMENTS` prints, with their changes if `--raw` is among the arguments."""
    with closing(git.fields("log", *_OPTIONS, *arguments, stdin=stdin)) as fields:
        yield from read_commits(fields)


def read_commits(fields: Iterator[bytes]) -> Iterator[Commit]:
    with reading("log"):
        field = next(fields, None)
        while field is not None:
            commit_id = field.decode()
            parents, author, email, date, names, message = islice(fields, len(_FIELDS) - 1)
            changes = []
            while (field := next(fields, None)) is not None and field.startswith((b":", b"\n:")):
                changes.append(_change(field, fields))
            yield Commit(
                commit_id,
                tuple(parents.decode().split()),
                _characters(author),
                _characters(email),
                _date(date),
                _characters(message).strip("\n"),
                tuple(sorted(path_text(name[len(_TAG) :]) for name in names.split(b", ") if name.startswith(_TAG))),
                tuple(changes),
            )


def _change(header: bytes, fields: Iterator[bytes]) -> Change:
    """`:100644 100644 OLD NEW R086` is followed by two paths; `A`, `D`, `M` and `T` by one."""
    status, path = header.rpartition(b" ")[2][:1], path_text(next(fields))
    if status == b"R":
        return Change("renamed", path_text(next(fields)), path)
    if status == b"C":
        return Change("added", path_text(next(fields)))
    return Change("added" if status == b"A" else "deleted" if status == b"D" else "modified", path)


def _characters(raw: bytes) -> str:
    """Git recodes a commit that declares its encoding. The others are guessed as a file's would be."""
    return decode(raw).text.decode()


def _date(raw: bytes) -> datetime:
    """Reads `1700000000 -0130`. Old tools wrote impossible zones and times: those become UTC and 1970."""
    seconds, _, zone = raw.partition(b" ")
    try:
        moment = datetime.fromtimestamp(int(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(0, UTC)
    try:
        offset = timedelta(hours=int(zone[1:-2]), minutes=int(zone[-2:]))
        return moment.astimezone(timezone(-offset if zone.startswith(b"-") else offset))
    except (ValueError, OverflowError):
        return moment
