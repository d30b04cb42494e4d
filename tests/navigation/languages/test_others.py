"""The languages whose facts come from their queries. Each tree has a namesake for whatever it asks about."""

import pytest

from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.subjects import subject_named

KOTLIN = {
    "k/cart.kt": """package shop.cart
open class «base»Base {
    fun «save»save() {}
}
class «cart»Cart(var «size»size: Int) : ‹base›Base() {
    fun «add»add(): Cart { ‹save›save(); ‹size!›size += 1; return this }
    fun «count»size() = ‹size›size
    companion object {
        fun «make»make(): Cart = Cart(‹size›size = 0)
    }
}
fun «total»total() {}
""",
    "k/other.kt": "package shop.other\nclass Cart {\n fun add() {}\n fun save() {}\n fun make() {}\n}\n"
    "fun total() {}\n",
    "k/near.kt": "package shop.cart\nfun Cart.«wrap»wrap() = ‹add›add()\nfun near() = ‹total›total()\n",
    "k/use.kt": """package app
import shop.cart.‹cart›Cart as Basket
import shop.cart.*
import java.util.Stack
fun use(given: ‹cart›Basket?, stack: ‹-›Stack) {
    given?.‹add›add()!!.‹save›save()
    val made = Basket.‹make›make()
    made.‹wrap›wrap()
    made.‹size!›size = made.‹count›size()
    ‹total›total()
    shop.cart.‹total›total()
    stack.‹-›add()
    unknown().‹?›add()
}
""",
}
CSHARP = {
    "c/Bill.cs": """namespace Acme.Billing;
public partial class «bill»Bill {
    public «new»Bill() {}
    public ‹tax›Tax «rate»Tax { get; set; }
    public void «pay»Pay() { ‹send›Send(); ‹rate›Tax.‹due›Due(); }
}
public class «tax»Tax { public void «due»Due() {} }
""",
    "c/Part.cs": "namespace Acme.Billing { partial class Bill { void «send»Send() { this.‹pay›Pay(); } } }\n",
    "c/Other.cs": "namespace Acme.Other { class Bill { int Tax; void Pay() {} void Send() {} void Due() {} } }\n",
    "c/Use.cs": """using Acme.Billing;
using Levy = Acme.Billing.‹tax›Tax;
class Use {
    void F(‹tax›Levy levy, object any) {
        var bill = new Bill { ‹rate!›Tax = levy };
        bill?.‹pay›Pay();
        ((Tax)any).‹due›Due();
    }
}
""",
}
SCALA = {
    "s/Job.scala": """package work.jobs
trait Task { def «run»run(): Unit = () }
class «job»Job(var «tries»tries: Int) extends Task { def «again»again(): Job = { ‹run›run(); this } }
object «jobs»Job { def «first»first(): ‹job›Job = new ‹job›Job(0) }
""",
    "s/Other.scala": "package work.other\nclass Job { def run() = 1; def again() = 1; def first() = 1 }\n",
    "s/Use.scala": """import work.jobs.{Job => Work}
object Use {
  def f(work: ‹job›Work) = { work.‹again›again().‹run›run(); ‹jobs›Work.‹first›first().‹tries!›tries = 1 }
}
""",
}
SWIFT = {
    "w/Door.swift": """class Frame { func «paint»paint() {} }
class Door: Frame {
    var «width»width = 0
    func «shut»shut() -> Door { ‹lock›lock(); return self }
}
struct Lid { var width = 0
    func shut() {}
    func lock() {}
    func paint() {} }
""",
    "w/More.swift": "extension Door { func «lock»lock() { self.‹width!›width = 1; ‹paint›paint() } }\n"
    "func f(door: Door?) { door?.‹shut›shut().‹lock›lock(); let made = Door(); made.‹paint›paint() }\n",
}
PHP = {
    "p/User.php": r"""<?php namespace App\Model;
trait Saves { function «store»store() {} }
class «user»User {
    use Saves;
    const «most»MOST = 1;
    public $«name»name;
    function «getName»name(): static { $this->‹name!›name = self::‹most›MOST; return $this; }
}
""",
    "p/Other.php": "<?php namespace App\\Other;\nclass User { const MOST = 2; public $name; function name() {} "
    "function store() {} }\n",
    "p/use.php": r"""<?php
use App\Model\{‹user›User as Person};
function f(‹user›Person $given) {
    $made = new \App\Model\‹user›USER();
    $made->‹getName›NAME()->‹store›store();
    return $given->‹name›name . Person::‹most›MOST;
}
""",
}
RUBY = {
    "r/shelf.rb": """module Store
  module Sorts
    def «sort»sort!; end
  end
  class «shelf»Shelf
    include Sorts
    «limit»LIMIT = 1
    def «full»full?; ‹sort›sort!; ‹dust›dust; end
  end
end
""",
    "r/more.rb": "class Store::Shelf\n  def «dust»dust; ‹limit›LIMIT; end\nend\n",
    "r/other.rb": "class Shelf\n  LIMIT = 2\n  def full?; end\n  def sort!; end\n  def dust; end\nend\n",
    "r/use.rb": "shelf = Store::Shelf.new\nshelf.‹full›full?\nStore::Shelf::‹limit›LIMIT\n",
}
LUA = {
    "l/text.lua": "local M, N = {}, {}\nfunction M.«trim»trim() end\nfunction M:«pad»pad() self.‹trim›trim() end\n"
    "function N.pad() M:‹pad›pad() end\nreturn M\n",
    "l/other.lua": "local M = {}\nfunction M.trim() end\nreturn M\n",
    "l/use.lua": 'local text = require("l.text")\ntext.‹trim›trim()\nlocal json = require("json")\njson.‹-›trim()\n',
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(KOTLIN | CSHARP | SCALA | SWIFT | PHP | RUBY | LUA)


def test_names_lead_to_their_definitions_and_are_among_their_references(tree):
    assert tree.faults() == []


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("shop.cart.Cart", "cart"),
        ("Acme.Billing.Tax.Due", "due"),
        ("work.jobs.Job.again", "again"),
        ("App\\Model\\User::store", "store"),
        ("Store::Shelf#full?", "full"),
        ("Door.lock", "lock"),
    ],
)
def test_qualified_names(tree, name, label):
    found = definitions(tree.reader, subject_named(tree.reader, name))
    assert (found.best, tree.label(found.locations[0])) == (1, label)


def test_a_constructor_is_called_by_new(tree):
    assert tree.calls("new") == ["F-Bill"]


def test_the_hierarchy(tree):
    assert tree.implementations("base") == ["cart"]
