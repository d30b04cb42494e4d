"""Namesakes that only an import, a package or an `impl` tells apart."""

import pytest

from codeloupe.navigation.definitions import definitions
from pointing import places

FILES = {
    "app/__init__.py": "from .store import save as keep\n",
    "app/store.py": "class User:\n    def greet(self): pass\n    def load(self): pass\n"
    "def load(): pass\ndef save(): pass\n",
    "app/cache.py": "class User:\n    def greet(self): pass\ndef load(): pass\ndef save(): pass\ndef join(): pass\n",
    "app/typing.py": "Any = 1\n",
    "main.py": """import os.path, typing
import app.cache as disk
from app import keep, store
from app.store import (
    User,  # (not load)
    load as fetch,
)
from app.cache import load
def save(): pass
def run(user: User, disk2):
    load(1); fetch(2); keep(3); store.load(4); disk.save(5); user.greet(); User.load(6)
    return os.path.join(typing.Any)
def shadow(store: User): store.load(7)
""",
    "web/a.js": "export function load() {}\nexport function parse() {}\n",
    "web/b.js": "export function load() {}\nexport function parse() {}\nexport function useState() {}\n",
    "packages/cart/src/total.js": "export function total() {}\n",
    "packages/cart/package.json": '{"name": "@shop/cart", "main": "src/total.js"}',
    "web/main.ts": """import { load, type X, parse as read } from './a';
import * as b from "./b";
import { useState } from 'react';
import { total } from '@shop/cart';
const { parse } = require('./b');
load(1); read(2); b.load(3); parse(4); useState(5); total(6);
""",
    "go/store/s.go": "package store\nfunc New() {}\nfunc helper() {}\n",
    "go/cache/c.go": "package cache\nfunc New() {}\n",
    "go/util.go": "package main\nfunc helper() {}\n",
    "go/main.go": """package main
import (
    "errors"
    "example.com/go/store"
    memo "example.com/go/cache"
)
func main() { store.New(1); memo.New(2); errors.New(3); helper() }
""",
    "j/a/Util.java": "class Util { static int max() {} }\n",
    "j/a/Other.java": "import a.Util;\nclass Other {}\n",
    "j/b/Util.java": "class Util { static int max() {} }\n",
    "j/b/Same.java": "import a.Other;\nclass Same { int n = Util.max(); }\n",
    "j/b/Named.java": "import a.Util;\nclass Named { int n = Util.max(); }\n",
    "rs/lib.rs": "pub fn root() {}\n",
    "rs/disk.rs": "pub fn open() {}\npub fn shut() {}\npub fn root() {}\n",
    "rs/net.rs": """pub fn open() {}
pub fn shut() {}
impl<T: Into<u8>> Conn<T> {
    fn new() { Self::make() }
    fn make() {}
}
impl Make for Port where Port: Sized {
    fn new() { self.make() }
    fn make() {}
}
pub struct Port;
""",
    "rs/user.rs": """use crate::{net::{self, open}, disk::shut as close};
use crate::{net::Port, root};
fn f() { open(1); close(2); net::shut(3); Port::new(4); root(5) }
""",
    "a.swift": "struct A { func wave() {} }\nextension B { func wave() {} }\nfunc f(b: B) { b.wave() }\n",
    "a.php": "<?php class A { const N = 1; }\nclass B { const N = 2; function f() { return self::N; } }\n",
    "one.lua": "function M.load() end\n",
    "two.lua": "function M.load() end\n",
    "main.lua": 'local a = require("one")\nlocal b = require "two"\nb.load()\n',
    "only.c": "int in_c(void) {}\n",
    "foreign.py": "in_c()\n",
}


@pytest.fixture(scope="module")
def tree(tree_of):
    return tree_of(FILES)


@pytest.mark.parametrize(
    ("path", "marked", "expected"),
    [
        ("main.py", "^load(1)", "app/cache.py:3"),
        ("main.py", "^fetch(2)", "app/store.py:4"),
        ("main.py", "^load as", "app/store.py:4"),
        ("main.py", "^keep(3)", "app/store.py:5"),
        ("main.py", "^store.load(4)", "app/store.py:1"),
        ("main.py", "^load(4)", "app/store.py:4"),
        ("main.py", "^save(5)", "app/cache.py:4"),
        ("main.py", "^greet", "app/store.py:2"),
        ("main.py", "^load(6)", "app/store.py:3"),
        ("main.py", "^load(7)", "app/store.py:3"),
        ("web/main.ts", "^load(1)", "web/a.js:1"),
        ("web/main.ts", "^read(2)", "web/a.js:2"),
        ("web/main.ts", "^load(3)", "web/b.js:1"),
        ("web/main.ts", "^parse(4)", "web/b.js:2"),
        ("web/main.ts", "^total(6)", "packages/cart/src/total.js:1"),
        ("go/main.go", "^New(1)", "go/store/s.go:2"),
        ("go/main.go", "^New(2)", "go/cache/c.go:2"),
        ("go/main.go", "^helper", "go/util.go:2"),
        ("j/b/Same.java", "^max", "j/b/Util.java:1"),
        ("j/b/Named.java", "^max", "j/a/Util.java:1"),
        ("rs/user.rs", "^open(1)", "rs/net.rs:1"),
        ("rs/user.rs", "^close(2)", "rs/disk.rs:2"),
        ("rs/user.rs", "^shut(3)", "rs/net.rs:2"),
        ("rs/user.rs", "^new(4)", "rs/net.rs:8"),
        ("rs/user.rs", "^root(5)", "rs/lib.rs:1"),
        ("rs/net.rs", "Self::^make", "rs/net.rs:5"),
        ("rs/net.rs", "self.^make", "rs/net.rs:9"),
        ("a.swift", "b.^wave", "a.swift:2"),
        ("a.php", "self::^N", "a.php:2"),
        ("main.lua", "^load", "two.lua:1"),
    ],
)
@pytest.mark.parametrize("limit", [1, None])
def test_the_one_that_is_meant(tree, path, marked, expected, limit):
    found = definitions(*tree.at(path, marked), limit=limit)
    assert (places(found.locations)[0], found.best) == (expected, 1)


@pytest.mark.parametrize(
    ("path", "marked", "why"),
    [
        ("main.py", "^join", "os.path"),
        ("web/main.ts", "^useState(5)", "react"),
        ("go/main.go", "^New(3)", "errors"),
        ("foreign.py", "^in_c", "other languages"),
    ],
)
def test_mere_namesakes_are_listed_as_such(tree, path, marked, why):
    found = definitions(*tree.at(path, marked))
    assert found.locations
    assert found.best == 0
    assert why in found.notes[0]


def test_a_standard_module_is_not_its_namesake_in_a_package(tree):
    assert definitions(*tree.at("main.py", ", ^typing")).locations == []
