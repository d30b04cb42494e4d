"""Names that are more than a word, or that are spelt in more than one way."""

import pytest

from codeloupe.highlighting import highlight
from codeloupe.languages import ctags_available, wants_ctags
from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.references import references
from codeloupe.navigation.subjects import subject_named
from codeloupe.store.files import Piece
from codeloupe.store.reader import Place

FILES = {
    "a.sh": "«sh»pkg.load() { :; }\n«sh2»load() { :; }\n«sh3»n=1\n‹sh›pkg.load\ntrap ‹sh›pkg.load 0\n‹sh2›load\n"
    "echo $‹sh3›n-x ${‹sh3›n:-x} $((‹sh3›n-1))\n",
    "Makefile": "«mk»build-docs:\n«mk2»docs:\nall: ‹mk›build-docs ‹mk2›docs\nobj-$(‹opt›CONFIG_FAST) += a.o\n",
    "a.ps1": "function «ps»Get-Thing { 1 }\n‹ps›get-thing\n",
    "a.lisp": "(defun «cl»make-thing () 1)\n(defun thing () (‹cl›MAKE-THING))\n",
    "a.scm": "(define («scm»list->set! a) 1)\n(‹scm›list->set! 1)\n",
    "a.clj": "(defn- «clj»ok? [] 1)\n(def «clj2»*out-file* 1)\n(a/‹clj›ok? ‹clj2›*out-file*)\n",
    "a.css": ":root { «css»--main-ink: red; }\n.«css2»a-b { color: var(‹css›--main-ink) }\np > .‹css2›a-b { }\n",
    "a.tcl": "proc «tcl»my-proc {} {}\n‹tcl›my-proc\n",
    "a.r": "«r»read.all <- function() 1\nall <- function() ‹r›read.all()\n",
    "a.rb": "def «rb»ok?; end\ndef «rb2»ok; end\n‹rb›ok?\n‹rb2›ok!=1\n",
    "a.cmake": "function(«cm»my-add)\nendfunction()\n‹cm›MY-ADD(${My-Add})\n",
    "a.cbl": "       PROCEDURE DIVISION.\n       «cob»100-Main.\n           PERFORM ‹cob›100-MAIN.\n",
    "a.f90": "subroutine «f»SolveAll()\nend subroutine\n",
    "b.f90": "program p\ncall ‹f›SOLVEall() ! solveall\nend program\n",
    "a.pas": "procedure TForm.«pas»Show;\nbegin { show } ‹pas›SHOW end;\n",
    "a.sql": "CREATE TABLE «sql»Orders (n int);\nSELECT 1 FROM ‹sql›ORDERS;\n",
    "a.php": "<?php function «php»Greet() {}\n$greet = 1;\n‹php›greet();\n",
    "a.S": "SYM_FUNC_START(«asm»enter)\n«asm2».Lloop.1: jmp ‹asm2›.Lloop.1\nSYM_FUNC_END(‹asm›enter)\n"
    "SYM_DATA(«asm3»table, .long 0)\n.macro «asm4»SAVE a\n.endm\nLEAF(«asm5»leaf)\n.equ «asm6»SIZE, 4\n/*\nleaf: */\n"
    " ‹asm4›SAVE ‹asm3›table, ‹asm5›leaf, $‹asm6›SIZE\n",
    "a.c": "#if IS_ENABLED(‹opt›CONFIG_FAST) || ‹opt›CONFIG_FAST_MODULE\nint FAST;\n#endif\n"
    "int f() { ‹asm›enter(); }\n",
    "Kconfig": 'config «opt»FAST\n\tbool "FAST"\n\thelp\n\t  It\'s FAST.\n\n\t  config FAST\n'
    "config B\n\tselect ‹opt›FAST\n",
    "configs/a_defconfig": "‹opt›CONFIG_FAST=y\n",
    "notes.txt": "CONFIG_FAST\n",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def uses(tree):
    for place, label in tree.uses.items():
        if ctags_available() or not wants_ctags(tree.reader.file(Place("proj", place[0])).info.language):
            yield place, label


def test_each_use_leads_to_its_definition(tree):
    found = {place: definitions(*tree.at(place)) for place, _ in uses(tree)}
    assert {place: each.best and tree.label(each.locations[0]) for place, each in found.items()} == dict(uses(tree))


def test_references_are_those_of_the_whole_name(tree):
    for label in {label for _, label in uses(tree)}:
        found = {(each.path, each.line, each.column) for each in references(*tree.at(label)).locations}
        assert found == {tree.places[label], *(place for place, each in tree.uses.items() if each == label)}


def test_any_part_of_a_name_stands_for_it(tree):
    assert {tree.at(("a.sh", 5, column))[1].name for column in range(6, 14)} == {"pkg.load"}


@pytest.mark.parametrize(("name", "label"), [("pkg.load", "sh"), ("GREET", "php"), ("CONFIG_FAST", "opt")])
def test_a_typed_name(tree, name, label):
    found = definitions(tree.reader, subject_named(tree.reader, name))
    assert (found.best, tree.label(found.locations[0])) == (1, label)


@pytest.mark.parametrize(("path", "name"), [("a.sh", "pkg.load"), ("b.f90", "SOLVEall"), ("a.c", "CONFIG_FAST")])
def test_a_page_links_the_whole_name_by_its_position(tree, path, name):
    file = tree.reader.file(Place("proj", path))
    assert any(each.text == name and each.needs_position for each in highlight(file, Piece(0, 1, file.text())).tokens)
