import pytest

from codeloupe.errors import NotFoundError, UsageError
from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.outline import outline
from codeloupe.navigation.subjects import subject_at, subject_named
from codeloupe.store.reader import Place
from pointing import places

C = {
    "app/main.c": """#include "api.h"
#include <lib/io.h>
int count;
static int here(void) { return 0; }
int first(int count) { return count + 1; }
int second(struct ring *r, struct disk *d) {
    /* the count */
    { int count = 2; use(count); }
    count += here() + ordered() + linked() + stubbed() + deep() + io() + hidden() + unknown();
    return r->size + d->size + d->cache->size + ring(1);
}
struct disk disks[] = { { .cache = 0, .size = 1 } };
""",
    "app/api.h": """#include "../base/deep.h"
int linked(void);
#ifdef FEATURE
int stubbed(void);
#else
static inline int stubbed(void) { return 0; }
#endif
static inline int ordered(void) { return 1; }
struct ring { int size; };
struct disk {
    struct ring *cache;
    int size;
};
int ring(int n);
""",
    "base/deep.h": "#define deep() 1\n",
    "app/beside.c": "int here(void) {}\nint ordered(void) {}\nstatic int hidden(void) {}\nint deep(void) {}\n",
    "far/away.c": "int ordered(void) {}\nint linked(void) {}\nint stubbed(void) {}\nint hidden(void) {}\n",
    "app/script.py": "def linked(): pass\n",
    "include/lib/io.h": "#define io() 1\n",
    "tools/include/lib/io.h": "#define io() 2\n",
    "logo.png": b"\x89PNG\0",
}
OTHERS = {
    "shape.h": """namespace geo {
class Base { public: int area(); int name(); };
class Shape : public Base {
public:
    Shape(int n) {}
    int area();
};
class Other { public: int area() { return 0; } int name() { return 0; } };
int scale(int);
}
namespace json { class Shape {}; }
""",
    "shape.cpp": """#include "shape.h"
int geo::Base::name() { return 1; }
int geo::Shape::area() { return name(); }
int geo::scale(int n) { return n; }
""",
    "user.cpp": """#include "shape.h"
using namespace geo;
int f(Shape &s) { return s.area() + s.name() + scale(2) + Other::area(); }
""",
    "box.h": "struct T {};\ntemplate <class T, int N = (1, 2)> struct Box { T item; };\nvoid put(int count);\n",
    "body.c": "for (int i = 0; i < 4; i++)\n  for (int j = 0; j < i; j++)\n    f(j);\n",
    "shape_test.cpp": "TEST(Geo, scale) { scale(1); }\n",
    "pkg/__init__.py": "from .core import run\n",
    "pkg/core.py": "def run(): pass\nclass A:\n    def go(self): self.stop()\n    def stop(self): pass\n"
    "class B:\n    def stop(self): pass\n",
    "other.py": "def run(): pass\n",
    "main.py": "from pkg import run\nété = 1\nprint('é', été, run())\n",
}


@pytest.fixture(scope="module")
def tree(tree_of):
    return tree_of(C | OTHERS, library={"ordered.c": "int ordered(void) {}\n"})


@pytest.mark.parametrize(
    ("path", "marked", "expected"),
    [
        ("app/main.c", "return ^count", "app/main.c:5"),
        ("app/main.c", "use(^count", "app/main.c:8"),
        ("app/main.c", "^count +=", "app/main.c:3"),
        ("app/main.c", "count^ +=", "app/main.c:3"),
        ("app/main.c", "^here() +", "app/main.c:4"),
        ("app/main.c", "^linked", "far/away.c:2"),
        ("app/main.c", "^stubbed", "far/away.c:3"),
        ("app/main.c", "^deep", "base/deep.h:1"),
        ("app/main.c", "^io()", "include/lib/io.h:1"),
        ("app/main.c", "^hidden", "far/away.c:4"),
        ("app/main.c", "r->^size", "app/api.h:9"),
        ("app/main.c", "d->^size", "app/api.h:12"),
        ("app/main.c", "cache->^size", "app/api.h:9"),
        ("app/main.c", ".^size = 1", "app/api.h:12"),
        ("app/main.c", "struct ^ring", "app/api.h:9"),
        ("app/main.c", "^ring(1)", "app/api.h:14"),
        ("app/api.h", "^linked", "far/away.c:2"),
        ("far/away.c", "^ordered", "far/away.c:1"),
        ("user.cpp", "^Shape &", "shape.h:3"),
        ("user.cpp", "s.^area", "shape.cpp:3"),
        ("user.cpp", "s.^name", "shape.cpp:2"),
        ("user.cpp", "^scale", "shape.cpp:4"),
        ("user.cpp", "Other::^area", "shape.h:8"),
        ("shape.cpp", "return ^name", "shape.cpp:2"),
        ("box.h", "^T item", "box.h:2"),
        ("box.h", "int ^count", "box.h:3"),
        ("body.c", "j < ^i", "body.c:1"),
        ("body.c", "f(^j", "body.c:2"),
        ("pkg/core.py", "self.^stop", "pkg/core.py:4"),
        ("main.py", "^run()", "pkg/core.py:1"),
        ("main.py", "ét^é, ", "main.py:2"),
    ],
)
@pytest.mark.parametrize("limit", [1, None])
def test_the_one_best_definition(tree, path, marked, expected, limit):
    found = definitions(*tree.at(path, marked), limit=limit)
    assert (places(found.locations)[0], found.best) == (expected, 1)


def test_the_order_of_the_rest(tree):
    assert places(definitions(*tree.at("app/main.c", "^ordered")).locations) == ["app/api.h:8"]
    stubbed = definitions(*tree.at("app/main.c", "^stubbed")).locations
    assert [(each.line, each.role) for each in stubbed] == [(3, "definition"), (6, "definition"), (4, "declaration")]


def test_a_local_has_no_namesakes_and_a_global_no_locals(tree):
    assert places(definitions(*tree.at("app/main.c", "return ^count")).locations) == ["app/main.c:5"]
    assert places(definitions(*tree.at("app/main.c", "^count +=")).locations) == ["app/main.c:3"]
    assert definitions(*tree.at("app/main.c", "^unknown")).locations == []


def test_what_a_definition_carries(tree):
    (disk,) = definitions(*tree.at("app/main.c", "struct ^disk *")).locations
    assert (disk.kind, disk.signature, disk.column, disk.end_column) == ("struct", "struct disk", 8, 12)
    assert (disk.preview_line, disk.last_line, disk.preview) == (10, 13, C["app/api.h"].split("\n")[9:13])


def test_by_name(tree):
    def best(name, project=None):
        return places(definitions(tree.reader, subject_named(tree.reader, name, project)).locations)[0]

    assert best("Shape::area") == "shape.cpp:3"
    assert best("B.stop") == "pkg/core.py:6"
    assert best("ordered()", "library") == "ordered.c:1"
    with pytest.raises(UsageError):
        subject_named(tree.reader, " ")


def test_access_is_that_of_the_reader(tree):
    _, subject = tree.at("app/main.c", "^ordered")
    found = definitions(tree.reader.limited_to(["proj"]), subject)
    assert ({each.project for each in found.locations}, found.unread_files) == ({"proj"}, 0)


def test_a_common_name_is_found_among_many_locals_and_the_rest_is_owned_up_to(tree_of):
    files = {f"a/{n}.c": "void f(int dev) {}\n" for n in range(200)}
    fields = {"z/dev.h": "struct a { int dev; };\n", "z/two.h": "struct b { int dev; };\n"}
    tree = tree_of(files | fields | {"a/use.c": "int g(void) { return any->dev; }\n"})
    found = definitions(*tree.at("a/use.c", "^dev"), limit=1)
    assert (places(found.locations), found.best, found.omitted) == (["z/dev.h:1"], 0, 0)
    assert found.unread_files > 0
    assert f"{found.unread_files} more files" in found.notes[-1]
    whole = definitions(*tree.at("a/use.c", "^dev"), limit=None)
    assert (len(whole.locations), whole.unread_files, whole.notes[1:]) == (2, 0, [])


@pytest.mark.parametrize(
    ("path", "line", "column", "message"),
    [
        ("app/main.c", 7, 14, "in a comment"),
        ("app/main.c", 3, 1, "no name at proj/app/main.c:3:1"),
        ("app/main.c", 13, 1, "the last is 12"),
        ("app/main.c", 3, 40, "no column 40"),
        ("logo.png", 1, 1, "has no text"),
    ],
)
def test_positions_without_a_name(tree, path, line, column, message):
    with pytest.raises(NotFoundError, match=message):
        subject_at(tree.reader.file(Place("proj", path)), line, column)


def test_outline(tree):
    entries = outline(tree.reader.file(Place("proj", "pkg/core.py")))
    assert [(each.name, each.depth, each.line, each.last_line) for each in entries] == [
        ("run", 0, 1, 1),
        ("A", 0, 2, 4),
        ("go", 1, 3, 3),
        ("stop", 1, 4, 4),
        ("B", 0, 5, 6),
        ("stop", 1, 6, 6),
    ]
    assert outline(tree.reader.file(Place("proj", "logo.png"))) == []
