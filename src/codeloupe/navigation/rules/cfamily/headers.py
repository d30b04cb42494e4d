"""Which file an `#include` names, for want of the build's `-I` flags."""

import posixpath
from collections import Counter
from collections.abc import Sequence

from codeloupe.engine.plan import Plan, every
from codeloupe.indexing.pipeline.ranks import Category, category_of
from codeloupe.navigation.imports import shared_depth
from codeloupe.store.files import FileInfo
from codeloupe.store.terms import plan_words, tag
from codeloupe.text.decoding import compose
from codeloupe.text.paths import path_words
from codeloupe.text.words import fold

_STANDARD_NAMES = """
    aio alloca assert byteswap complex cpio ctype dirent dlfcn elf endian err errno execinfo fcntl features fenv
    float fmtmsg fnmatch ftw getopt glob grp iconv ifaddrs intrin inttypes io iso646 langinfo libgen libintl limits link
    locale malloc math memory mqueue netdb paths poll process pthread pty pwd regex resolv sched search semaphore setjmp
    signal spawn stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string strings syscall
    sysexits syslog termios tgmath threads time uchar ucontext unistd utime utmp wchar wctype windows wordexp
"""
_STANDARD_STEMS = frozenset(_STANDARD_NAMES.split())
_STANDARD_FOLDERS = frozenset({"arpa", "bits", "mach", "machine", "net", "netinet", "sys"})
_INCLUDE_FOLDERS = frozenset({"include", "includes", "inc"})


def is_standard(target: str) -> bool:
    """Whether it is named as a header of C, C++ or POSIX is."""
    folder, _, name = target.rpartition("/")
    if folder:
        return folder in _STANDARD_FOLDERS
    return "." not in name or name.removesuffix(".h") in _STANDARD_STEMS


def ending_of(target: str) -> str:
    """What the path of the file must end with: `b/c.h` for `../b/c.h`."""
    return "/".join(name for name in posixpath.normpath(compose(target)).split("/") if name not in ("", ".", ".."))


def plan_ending(ending: str) -> Plan:
    """The files whose paths may end so. It asks for no positions, which are slow to read."""
    *folders, name = fold(ending).split("/")
    words = [word for word in path_words("/".join([*folders[-1:], name.rpartition(".")[2]])) if word != "."]
    stem = tag("stem", name.lstrip(".").partition(".")[0].replace("-", "_"))
    return every([stem, *(plan_words("path", [word]) for word in words)])


class File:
    """A file in the graph of includes. There is one for each path, and it holds none of the file's contents."""

    __slots__ = ("aliases", "folders", "includes", "info", "is_open", "path", "variants")

    def __init__(self, info: FileInfo) -> None:
        self.info, self.path = info, compose(f"{info.project}/{info.path}")
        self.folders = self.path.split("/")[:-1]
        self.includes: frozenset[File] | None = None
        """`None` until the file has been read, as the rest is empty."""
        self.variants: tuple[tuple[File, ...], ...] = ()
        """For each include that fits several files equally well, such as `<asm/io.h>`, those files."""
        self.is_open = False
        """One of its includes leads out of the index."""
        self.aliases: frozenset[str] = frozenset()
        """The names of its `using`s and forward declarations."""

    def included(self) -> frozenset["File"]:
        """All that it may include directly."""
        return (self.includes or frozenset()).union(*self.variants)


def nearest(importer: File, target: str, candidates: Sequence[File], *, is_relative: bool) -> tuple[File, ...]:
    """Of the files whose paths end as `target` does, those that tie for likeliest.

    A file's *root* is the `-I` that would find it, and its *home* is what that root serves: for `<linux/io.h>`,
    `tools/include/linux/io.h` has the root `tools/include` and the home `tools`. Homes around the importer come first.
    """
    beside = posixpath.normpath("/".join([*importer.folders, compose(target)]))
    if is_relative and (found := [each for each in candidates if each.path == beside]):
        return tuple(found)
    depth = ending_of(target).count("/")
    ranks: dict[File, tuple[int, ...]] = {}
    for each in candidates:
        root = each.folders[: len(each.folders) - depth]
        home = next((root[:at] for at in reversed(range(len(root))) if root[at] in _INCLUDE_FOLDERS), root)
        shared = shared_depth(importer.folders, home)
        if (is_standard(target) and (shared < len(home) or home is root)) or (
            each.path == beside and home is root and not depth
        ):
            continue
        if shared == len(home):
            ranks[each] = 0, bool(depth) and home is root, -shared, len(root)
        else:
            category = category_of("/".join([*root[shared:], ""]), b"")
            if category != Category.TEST or depth or shared > 1:
                ranks[each] = 1, not shared, category, -shared
    best = min(ranks.values(), default=None)
    return _largest_family([each for each in ranks if ranks[each] == best])


def _largest_family(files: list[File]) -> tuple[File, ...]:
    """Twenty files under `arch` are variants of one header, and the one under `tools` is a stranger's copy."""
    if len(files) < 3:
        return tuple(files)
    depth = min(shared_depth(files[0].folders, each.folders) for each in files)
    sizes = Counter(tuple(each.folders[: depth + 1]) for each in files)
    largest, size = sizes.most_common(1)[0]
    is_family = 2 * size > len(files) and len({tuple(each.folders[: depth + 2]) for each in files}) > len(sizes)
    return tuple(each for each in files if not is_family or tuple(each.folders[: depth + 1]) == largest)
