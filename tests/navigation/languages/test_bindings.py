"""Names that are bound somewhere other than where they seem to be."""

from types import SimpleNamespace

import pytest

from codeloupe.navigation.positions import is_write
from codeloupe.navigation.subjects import subject_named
from codeloupe.navigation.trees import calls

FILES = {
    "a.py": """«outer»size = 1
class Box:
    «inner»size = 2
    sizes = [‹outer›size for _ in range(‹inner›size)]
    later = lambda n=‹inner›size: ‹outer›size
def flatten(«given»item):
    return [item for row in ‹given›item for item in row]
def first(): flatten([])
def second(): first()
""",
    "parts.js": "export default class «class»Klass {}\nexport function «named»named() {}\n",
    "barrel.js": "export { default as Thing, named as renamed } from './parts';\nexport { default } from './parts';\n",
    "outer.js": "import { renamed as again } from './barrel';\nexport { again as last };\n",
    "other.js": "export function renamed() {}\n",
    "use.js": "import { Thing, renamed } from './barrel';\nnew ‹class›Thing(); ‹named›renamed();\n",
    "far/use.js": "import Any from '../barrel';\nimport { last } from '../outer';\nnew ‹class›Any(); ‹named›last();\n",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def test_names_lead_to_their_definitions_and_are_among_their_references(tree):
    assert tree.faults() == []


def test_the_callers_of_a_bare_name_are_followed(tree):
    found = calls(tree.reader, subject_named(tree.reader, "flatten"), depth=3).locations
    assert [(each.scope, each.depth) for each in found] == [("first", 1), ("second", 2)]


def test_writes_are_found_in_a_file_that_was_stored_without_facts():
    info, stored = SimpleNamespace(language="c", path="a.c"), SimpleNamespace(has_facts=lambda: False)
    text = b"void f(int n) { n = n + 1; }\n"
    file = SimpleNamespace(info=info, symbols=lambda: stored, text=lambda: text)
    assert (is_write(file, text.index(b"n =")), is_write(file, text.index(b"n +"))) == (True, False)
