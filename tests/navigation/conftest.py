import pytest

from codeloupe import Index
from codeloupe.navigation.subjects import subject_at
from codeloupe.store.handle import Handle
from codeloupe.store.reader import Place
from marked import MarkedTree
from pointing import position
from trees import write_tree


class Tree:
    def __init__(self, root, files, others):
        self.files = files
        projects = {"proj": files, **others}
        Index(root / "index").update(*(write_tree(root / name, tree) for name, tree in projects.items()), workers=0)
        self.reader = Handle(root / "index").reader()

    def at(self, path, marked):
        """The first two arguments of a navigation call."""
        return self.reader, subject_at(self.reader.file(Place("proj", path)), *position(self.files[path], marked))


@pytest.fixture(scope="session")
def tree_of(tmp_path_factory):
    """`tree_of({path: text})` indexes the project `proj`; keywords add other projects."""
    return lambda files, **others: Tree(tmp_path_factory.mktemp("tree"), files, others)


@pytest.fixture(scope="session")
def marked_tree(tmp_path_factory):
    """`marked_tree({path: text})` indexes a tree whose names are marked: see `marked`."""
    return lambda files: MarkedTree(tmp_path_factory.mktemp("tree"), files)
