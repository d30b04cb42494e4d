"""Trees whose names are marked with what they must mean. The marks are taken out before the files are indexed.

«a»area     the definition that is labelled `a`; a mark at the very start of a file can label the file
‹a›area     must lead there, as the one best answer, and be among its references
‹a!›size    the same, and it is a write
‹a+b›width  leads to `a`, and is among the references of `b` as well
‹-›append   comes from outside the index
‹?›area     cannot be resolved, and so must not be given an answer
"""

import re

from codeloupe import Index
from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.references import references
from codeloupe.navigation.subjects import subject_at
from codeloupe.navigation.trees import calls, implementations
from codeloupe.store.handle import Handle
from codeloupe.store.reader import Place
from trees import write_tree

_MARK = re.compile(r"«(\w+)»|‹([\w+?-]+!?)›")


class MarkedTree:
    def __init__(self, root, files):
        self.places, self.uses = {}, {}
        for path, text in files.items():
            for mark in _MARK.finditer(text):
                before = _MARK.sub("", text[: mark.start()])
                place = path, before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
                if mark[1]:
                    assert self.places.setdefault(mark[1], place) == place, f"{mark[0]} is there twice"
                else:
                    self.uses[place] = mark[2]
        plain = {path: _MARK.sub("", text) for path, text in files.items()}
        Index(root / "index").update(write_tree(root / "proj", plain), workers=0)
        self.reader = Handle(root / "index").reader()

    def at(self, place):
        """The first two arguments of a navigation call, for a label or a place."""
        path, line, column = self.places[place] if isinstance(place, str) else place
        return self.reader, subject_at(self.reader.file(Place("proj", path)), line, column)

    def label(self, location):
        place = location.path, location.line, location.column
        return next((label for label, each in self.places.items() if each == place), ":".join(map(str, place)))

    def faults(self):
        """A line for each mark that does not hold."""
        assert self.uses
        return [*self._wrong_definitions(), *self._wrong_references()]

    def _wrong_definitions(self):
        for place, mark in self.uses.items():
            found = definitions(*self.at(place))
            got = "-" if found.is_external else "?" if not found.best else self.label(found.locations[0])
            got += f" among {found.best}" * (found.best > 1)
            if got != mark.rstrip("!").partition("+")[0]:
                yield "{}:{}:{}".format(*place) + f" {found.name}: def gives {got}, not {mark}"

    def _wrong_references(self):
        for label in sorted({each for mark in self.uses.values() for each in re.findall(r"\w+", mark)}):
            if self.places[label][1:] == (1, 1):
                continue
            listed = {
                (each.path, each.line, each.column): each for each in references(*self.at(label), limit=None).locations
            }
            for place, mark in self.uses.items():
                found = listed.get(place)
                got = found and (found.basis, found.is_write)
                wanted = ("resolved", mark.endswith("!")) if label in re.findall(r"\w+", mark) else None
                if got != wanted and not (mark == "?" and got[0] == "name"):
                    yield "{}:{}:{}".format(*place) + f": refs of {label} give {got}, not {wanted}"

    def best(self, label):
        """The labels of the definitions that tie for first place."""
        found = definitions(*self.at(label))
        return [self.label(each) for each in found.locations[: found.best]]

    def implementations(self, label, up=False):
        """Labels, each with a `>` for every level below the first."""
        return [">" * (each.depth - 1) + self.label(each) for each in implementations(*self.at(label), up=up).locations]

    def calls(self, label, **options):
        """`CALLER-CALLEE`, with depths as for `implementations`."""
        found = calls(*self.at(label), **options).locations
        return [f"{'>' * (each.depth - 1)}{each.scope}-{each.callee}" for each in found]
