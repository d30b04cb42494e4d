import pytest

from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.references import references
from pointing import places

# The importer, its text, and the files that the marked import leads to, best first.
CASES = [
    ("c/src/a.c", '#include "^util.h"', ["c/src/util.h"]),
    ("c/src/b.c", '#include "^../inc/my util.h"', ["c/inc/my util.h"]),
    ("c/src/c.c", "#include <^sys/io.h>", ["c/include/sys/io.h"]),
    ("c/tools/d.c", "#include <sys/^io.h>", ["c/tools/include/sys/io.h"]),
    ("c/src/e.c", "#include <^stdio.h>", []),
    ("py/app/a.py", "import ^app.models", ["py/app/models.py"]),
    ("py/app/sub/b.py", "from ^..models import X", ["py/app/models.py"]),
    ("py/app/c.py", "from ^. import X", ["py/app/__init__.py"]),
    ("js/a.ts", 'import x from "^./lib";', ["js/lib/index.ts"]),
    ("js/b.ts", 'import x from "^./view.js";', ["js/view.tsx"]),
    ("go/cmd/a.go", 'package a\nimport "^example.com/m/ring"', ["go/ring/one.go", "go/ring/two.go"]),
    ("java/A.java", "import ^org.demo.Box;", ["java/src/org/demo/Box.java"]),
    ("rs/src/main.rs", "use ^crate::net::tcp::Socket;", ["rs/src/net/tcp.rs"]),
    ("rs/src/lib.rs", "mod ^net;", ["rs/src/net/mod.rs"]),
    ("rb/a.rb", 'require_relative "^lib/tool"', ["rb/lib/tool.rb"]),
    ("lua/a.lua", 'require("^kit.text")', ["lua/kit/text.lua"]),
    ("php/a.php", "<?php use ^App\\Model\\User;", ["php/src/Model/User.php"]),
    ("sh/a.sh", 'source "^$HERE/common.sh"', ["sh/common.sh"]),
    ("td/a.td", 'include "^Target/Base.td"', ["td/include/Target/Base.td"]),
]
FILES = {
    **{path: "\n" for _, _, found in CASES for path in found},
    **{path: text.replace("^", "") + "\n" for path, text, _ in CASES},
    "c/other/util.h": "\n",
    "c/other/f.c": '#include "util.h"\n',
    "c/far/g.c": '// util.h\n#include "../src/util.h"\n',
    "c/include/notsys/io.h": "\n",
    "go/ring/one_test.go": "\n",
    "java/src/org/demo/Box.java": "package org.demo;\nclass Box {\n  Box() {}\n}\n",
}


@pytest.fixture(scope="module")
def tree(tree_of):
    return tree_of(FILES)


@pytest.mark.parametrize(("path", "marked", "expected"), CASES)
def test_an_import_leads_to_its_file(tree, path, marked, expected):
    reader, subject = tree.at(path, marked)
    assert [each.path for each in definitions(reader, subject).locations] == expected


def test_the_last_name_of_an_import_leads_to_its_definition(tree):
    assert places(definitions(*tree.at("java/A.java", "demo.^Box")).locations) == ["java/src/org/demo/Box.java:2"]


def test_the_references_of_an_include_are_those_of_the_same_file(tree):
    assert places(references(*tree.at("c/src/a.c", "^util")).locations) == ["c/src/a.c:1", "c/far/g.c:2"]
    assert places(references(*tree.at("py/app/a.py", "^app")).locations) == ["py/app/a.py:1", "py/app/sub/b.py:1"]
