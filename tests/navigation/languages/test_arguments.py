"""What a call's arguments and labels say, in the languages whose facts come from their queries."""

import pytest

FILES = {
    "a.cs": """class Base {
    public void «cs_two»Put(int a, int b) {}
    public virtual void «cs_grow»Grow(int a) {}
    public virtual int «cs_size»Length { get; set; }
}
class Box : Base {
    public «cs_empty»Box() {}
    public «cs_sized»Box(int «cs_label»size) {}
    public void «cs_int»Put(int a) {}
    public void «cs_text»Put(string a) {}
    public void «cs_base»Put(Base a) {}
    void «cs_many»Log(string format, params object[] rest) {}
    void «cs_default»Log(int a, int b = 1) {}
    public void Grow(long a) {}
    public override int «cs_own»Length { get; set; }
    void Use(Box box, Base other, string size) {
        ‹cs_int›Put(1); ‹cs_text›Put(size); ‹cs_base›Put(box); ‹cs_two›Put(1, 2);
        ‹cs_many›Log("a"); ‹cs_many›Log("a", 1, 2); ‹cs_default›Log(1);
        new Box(‹cs_label›size: "z".‹-›Length);
        (other.‹cs_size!›Length, size) = (1, "a");
        Read(out other.‹cs_size!›Length);
        if (other is Base { ‹cs_size›Length: 1 }) {}
    }
}
""",
    "a.kt": """fun «kt_int»go(x: Int) {}
fun «kt_block»go(x: Int, then: (y: Int) -> Unit) {}
fun «kt_many»fill(vararg x: Int) {}
fun «kt_text»fill(x: String, y: Int = 1) {}
fun String.«kt_shout»shout() {}
fun Int.shout() {}
class Person(«kt_name»name: String) {
    fun length() = "a".‹-›length
    fun println() {}
}
fun use(name: String) {
    ‹?›println()
    ‹kt_int›go(1)
    ‹kt_block›go(1) { }
    ‹kt_many›fill(1, 2, 3)
    ‹kt_text›fill("a")
    "a".‹kt_shout›shout()
    Person(‹kt_name›name = name)
}
""",
    "a.scala": """class Shelf {
  def «sc_int»put(x: Int)(implicit order: Int) = 1
  def «sc_text»put(x: String) = 1
  def «sc_two»put(x: Int, y: Int, z: Int) = 1
  def use() = { ‹sc_int›put(1); ‹sc_text›put("a"); ‹sc_two›put(1, 2, 3) }
}
""",
    "a.swift": """func «sw_bare»move(_ x: Int) {}
func «sw_to»move(to x: Int) {}
func «sw_on»move(by: Int = 1, at: Int = 2, on: Int, with: Int) {}
func use() {
    ‹sw_bare›move(1)
    ‹sw_to›move(to: 1)
    ‹sw_on›move(on: 1, with: 2)
}
protocol Runner { func «sw_run»run() }
struct Dog {}
extension Dog: Runner { func «sw_dog»run() {} }
""",
    "a.php": """<?php
class Pen { public $«php_ink»ink; function draw($«php_own»size) {} function strlen() {} }
function draw($«php_free»size) {}
function run(Pen $pen, $size) {
    draw(‹php_free›size: $size);
    $pen->draw(‹php_own›size: 1);
    ‹?›strlen("a");
    [$pen->‹php_ink!›ink] = [1];
}
""",
    "a.rb": """class String
  def «rb_shout»shout; end
end
class Pen
  def initialize(«rb_size»size:); end
  def self.«rb_static»make; end
  def «rb_make»make; end
  attr_accessor :ink, :«rb_tip»tip
  def length; ‹rb_make›make; end
  def width(make) = make + ‹rb_tip›tip
  class << self
    def other; ‹rb_static›make; end
  end
end
size = "a".‹-›length
"a".‹rb_shout›shout
Pen.‹rb_static›make
Pen.new(‹rb_size›size: size).‹rb_make›make
puts(‹?›size: 1)
""",
    "a.lua": """local M = {}
function M.insert() end
function M.print() end
table.‹-›insert({}, 1)
string.‹lua_trim›trim("a");
‹?›print(1)
""",
    "b.lua": "function string.«lua_trim»trim() end\n",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def test_names_lead_to_their_definitions_and_are_among_their_references(tree):
    assert tree.faults() == []


def test_an_overload_is_no_override(tree):
    assert (tree.implementations("cs_grow"), tree.implementations("cs_size")) == ([], ["cs_own"])


def test_new_calls_the_constructor_that_fits(tree):
    assert (tree.calls("cs_empty"), tree.calls("cs_sized")) == ([], ["Use-Box"])


def test_an_extension_implements_its_protocol(tree):
    assert tree.implementations("sw_run") == ["sw_dog"]


def test_ruby_calls_without_parentheses(tree):
    assert tree.calls("rb_make") == ["length-make", "None-make"]
