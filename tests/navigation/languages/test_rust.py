import pytest

from codeloupe.languages import Analyser, load_symbols
from codeloupe.navigation.definitions import definitions

WORKSPACE = {
    "Cargo.toml": """[workspace]
members = ["app", "geo", "kit"]
[workspace.dependencies]
geo-shapes = { path = "geo" }
""",
    "app/Cargo.toml": """[package]
name = "my-app"
[dependencies]
geo-shapes.workspace = true
tools = { package = "kit", path = "../kit" }
serde = "1"
""",
    "geo/Cargo.toml": '[package]\nname = "geo-shapes"\n',
    "kit/Cargo.toml": '[package]\nname = "kit"\n[lib]\npath = "root.rs"\n',
    "kit/root.rs": """«kit»pub extern crate core as base;
mod inner { #[macro_export] macro_rules! «shout»shout { () => { $crate::‹help›help() } } }
pub fn «help»help() {}
#[proc_macro_derive(Show)] pub fn «show»derive_show() {}
""",
    "geo/src/lib.rs": """«geo»#[macro_use] mod macros;
mod circle;
#[path = "odd/place.rs"] pub mod moved;
pub mod prelude { pub use crate::circle::*; pub use super::‹Area›Area as _; }
pub use circle::{‹Circle›Circle as Round, ‹circle›circle};
pub trait «Area»Area {
    type «Unit»Unit;
    fn «area»area(&self) -> Self::‹Unit›Unit;
    fn «twice»twice(&self) -> Self::Unit { self.‹area›area() }
}
pub trait «Solid»Solid: Area {}
fn «secret»secret() {}
""",
    "geo/src/macros.rs": "macro_rules! «square»square { ($x:expr) => { $x * $x } }\n",
    "geo/src/odd/place.rs": "«place»pub fn «moved»moved() { super::‹secret›secret() }\n",
    "geo/src/circle.rs": """use crate::Area;
pub struct «Circle»Circle { pub «radius»radius: u32 }
pub struct Metres(pub u32);
impl Metres { pub fn «round»round(&self) {} }
«circle_area»impl Area for Circle {
    type Unit = Metres;
    fn «circle_area_fn»area(&self) -> Metres { Metres(‹square›square!(self.‹radius›radius)) }
}
pub fn «circle»circle() -> Circle { todo!() }
fn hidden() {}
mod deep;
""",
    "geo/src/circle/deep.rs": """use super::*;
impl Circle { pub fn «grow»grow(&mut self) { self.‹radius!›radius += 1; } }
""",
    "app/src/lib.rs": "pub fn «run»run() {}\n",
    "app/tests/common/mod.rs": "pub fn «setup»setup() { crate::‹fixture›fixture() }\n",
    "app/tests/smoke.rs": "mod common;\nfn «fixture»fixture() { common::‹setup›setup(); my_app::‹run›run() }\n",
    "app/src/main.rs": """use geo_shapes::{prelude::*, ‹circle›circle, moved::{self, ‹moved›moved as go}};
use serde::‹-›Circle as Other;
use std::io::{self, ‹-›Read};
use tools::{‹shout›shout, Show};
#[‹-›derive(‹-›Clone, Show)]
struct Unit;
fn main() {
    let mut round: geo_shapes::‹Circle›Round = ‹circle›circle();
    round.‹grow›grow();
    round.‹circle_area_fn›area().‹round›round();
    round.‹twice›twice().‹round›round();
    geo_shapes::Area::‹circle_area_fn›area(&round);
    <‹Circle›Circle as geo_shapes::Area>::‹circle_area_fn›area(&round);
    ‹moved›go();
    ‹place›moved::‹moved›moved();
    ‹kit›tools::‹help›help();
    ‹shout›shout!();
    ‹?›hidden();
    io::‹-›stdin().‹-›lock().‹-›grow();
}
""",
}

TYPES = """use std::{collections::HashMap, fmt, ops::Deref, rc::Rc, sync::{Arc, Mutex}};
#[derive(Clone)]
struct «Item»Item { «name»name: String }
impl Item {
    fn «new»new() -> Self { Self { ‹name!›name: String::‹-›new() } }
    fn «get_name»name(&self) -> &str { &self.‹name›name }
    fn «len»len(&self) -> usize { self.name.‹-›len() }
    async fn load() -> std::io::Result<Item> { ‹-›Ok(Self::‹new›new()) }
}
impl From<u8> for Item { fn «from_byte»from(_: u8) -> Self { todo!() } }
impl From<Pair<u8>> for Item { fn «from_pair»from(_: Pair<u8>) -> Self { todo!() } }
impl fmt::Debug for Item { fn «debug»fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.‹-›len() } }
struct Pair<T>(u8, T);
impl<«T»T> Pair<‹T›T> { fn of(a: T) -> Self { Pair(0, a) } fn second(&self) -> &T { &self.1 } }
struct Wrapper(Item);
impl Deref for Wrapper { type Target = Item; fn deref(&self) -> &Item { &self.0 } }
struct Items;
impl Iterator for Items { type Item = Item; fn «next»next(&mut self) -> Option<Self::‹-›Item> { ‹-›None } }
enum Event { «Made»Made(Item), Moved { «to»to: Item }, Lost { to: u8 }, «Idle»Idle }
trait Source { fn «fetch»fetch(&self) -> Item; }
trait Trim { fn «trim»tidy(&self) {} fn «own»own(&self); }
impl Trim for str { fn «own_str»own(&self) {} }
trait Loud { fn «loud»loud(&self) {} }
impl<S: Source> Loud for S {}
type Shared = Arc<Mutex<Vec<Item>>>;

async fn chains(shared: Shared, map: &HashMap<u8, Rc<Item>>, wrapper: Wrapper, maybe: Option<Box<Item>>, byte: u8) {
    shared.lock().unwrap()[0].‹get_name›name().‹-›len();
    shared.lock().unwrap().‹-›len();
    map[&1].‹len›len(); map.get(&1)?.‹-›clone().‹len›len();
    for (_, item) in map { item.‹len›len(); }
    map.values().filter(|item| item.‹len›len() > 0).map(|item| Pair::of(item)).next()?.second().‹len›len();
    let all: Vec<_> = Items.collect(); all.first().map(|item| item.‹len›len());
    Items.‹next›next().unwrap().‹-›clone().‹len›len();
    for (_, item) in Items.enumerate() { item.‹len›len(); }
    wrapper.‹len›len(); wrapper.0.‹name›name; Pair(1, Item::new()).1.‹len›len();
    maybe.as_ref().map_or(0, |item| item.‹len›len());
    Item::load().await?.‹len›len();
    Item::‹from_byte›from(byte); Item::‹from_pair›from(Pair(1, byte));
    "a".‹trim›tidy(); "a".‹own_str›own();
    unknown().‹?›len();
}
fn bounds<A, B: Iterator<Item = Item>>(a: A, mut b: B, c: &dyn Source, d: impl Fn() -> Item) where A: Source {
    a.‹fetch›fetch().‹len›len(); b.‹-›next()?.‹len›len(); c.‹fetch›fetch(); d().‹len›len(); a.‹loud›loud();
    visit(|item| item.‹len›len());
}
impl Default for Item { fn «default»default() -> Self { todo!() } }
trait Keyed { type «Key»Key; fn key(&self) -> Self::‹Key›Key; }
impl Keyed for Items { type Key = Item; fn key(&self) -> Self::‹Key›Key { todo!() } }
trait Other { type Key; }
impl Other for (u8, u8) { type Key = u8; }
impl Keyed for (u8, u8) { type Key = Item; fn key(&self) -> Self::‹Key›Key { todo!() } }
impl Clone for Box<dyn Source> { fn «boxed»clone(&self) -> Self { self.‹boxed›clone() } }
impl Trim for u8 { fn «own_byte»own(&self) { 1u8.‹own_byte›own(); 1u16.‹-›own(); 1.‹?›own() } }
fn inferred(a: impl Into<Item>, «raw»r#type: Item) {
    let mut list = Vec::new(); list.push(Item::new()); list[0].‹len›len();
    let mut best = None; best = Some(Items.key()); best?.‹len›len();
    let item: Item = Default::‹default›default(); a.into().‹len›len(); ‹raw›r#type.‹len›len();
    { const «near»N: u8 = 1; ‹near›N; } { const «far»N: u8 = 2; ‹far›N; }
}
fn visit<F>(f: F) where F: FnMut(&Item) -> usize {}
fn patterns(event: Event, «label»name: String, items: &[Item]) {
    use Event::*;
    match event {
        ‹Made›Made(«made»item) if ‹made›item.‹len›len() > 0 => {}
        Event::Moved { ‹to›to: ref item } => item.‹len›len(),
        Moved { to } => to.‹len›len(),
        ‹Idle›Idle => {}
    }
    if let [first, ..] = items { first.‹len›len(); }
    let Some((_, .., last)) = Some((1, 2, Item { ‹label+name›name })) else { return };
    last.‹len›len();
}
"""

MACROS = """struct Point { «x»x: u8 }
enum Side { «Left»Left(Point), Right }
const «LIMIT»LIMIT: u8 = 1;
pinned! { pub struct «Ticket»Ticket { «slot»slot: u32 } }
cfg_if::cfg_if! { if #[cfg(unix)] { fn «open»open() -> Point {} } else { fn «shut»shut() {} } }
lazy_static! { static ref «ORIGIN»ORIGIN: Point = ‹open›open(); }
thread_local! { static «DEPTH»DEPTH: u32 = 0; }
bitflags! { struct «Access»Access: u8 { const «READ»READ = 1; const ALL = Self::‹READ›READ.bits(); } }
macro_rules! twice { () => {} }
macro_rules! «twice»twice { ($x:expr) => { let «inner»inner = $x; ‹inner›inner + ‹LIMIT›LIMIT } }
fn twice() {}
proptest! { fn holds(«drawn»a in ‹open›open(), b in 0..‹LIMIT›LIMIT) { ‹drawn›a.‹?›x; } }
fn f(«point»point: Point, «width»width: usize, side: Side, ticket: ‹Ticket›Ticket) {
    ‹-›assert_eq!(‹point›point.‹x›x, ‹twice›twice!(ticket.‹slot›slot), "{‹point›point:>‹width›width$} {‹LIMIT›LIMIT}");
    vec![‹open›open(); 2][0].‹x›x;
    assert!(matches!(side, Side::‹Left›Left(«left»it) if ‹left›it.‹x›x > 0));
    ‹ORIGIN›ORIGIN.‹x›x; ‹DEPTH›DEPTH; ‹shut›shut(); ‹Access›Access::‹READ›READ;
    odd!(a => ‹point›point.‹x›x, b @ Side::‹Left›Left => { let «own»own = ‹open›open(); ‹own›own.‹x›x });
    quote! { #‹point›point ‹?›open() };
}
"""

CYCLES = """mod a { pub use super::b::*; pub use super::b::X; }
mod b { pub use super::a::*; pub use super::a::X; }
type A = B; type B = A;
trait C: D {} trait D: C {}
struct E; impl std::ops::Deref for E { type Target = E; }
fn f(x: a::‹?›X, y: b::‹?›Y, z: A, c: &dyn C, e: E) { z.‹?›go(); c.‹-›go(); e.‹?›go; }
"""


@pytest.fixture(scope="module")
def workspace(marked_tree):
    return marked_tree(WORKSPACE)


def test_names_lead_through_modules_and_crates(workspace):
    assert workspace.faults() == []


@pytest.mark.parametrize("text", [TYPES, MACROS, CYCLES], ids=["types", "macros", "cycles"])
def test_names_in_a_lone_file(marked_tree, text):
    assert marked_tree({"a.rs": "\n" + text}).faults() == []


def test_a_long_chain_is_followed_and_an_absurd_one_is_given_up(marked_tree):
    text = "struct A; impl A { fn go(self) -> A { A } fn «end»end(self) {} }\nfn f() { A%s.‹end›end(); A%s.‹?›end() }"
    assert marked_tree({"a.rs": text % (".go()" * 100, ".go()" * 1000)}).faults() == []


def test_a_trait_leads_to_its_implementations_and_back(workspace):
    assert workspace.implementations("Area") == ["circle_area", "Solid"]
    assert workspace.implementations("area") == ["circle_area_fn"]
    assert workspace.implementations("circle_area_fn", up=True) == ["area"]
    assert workspace.implementations("Circle", up=True) == ["Area"]
    assert workspace.implementations("Solid", up=True) == ["Area"]


def test_items_under_two_conditions_tie_with_the_usual_one_first(marked_tree):
    text = """
        #[cfg(not(any(unix, target_os = "wasi")))] fn «other»open() {}
        #[cfg(unix)] /* usual */ fn «unix»open() {}
        #[cfg(feature = "slow")] fn «slow»shut() {}
        #[cfg(not(feature = "fast"))] fn «plain»shut() {}
        #[cfg(feature = "fast")] fn «fast»shut() {}
        fn main() { «call»open(); «second»shut() }"""
    manifest = '[package]\nname = "a"\n[features]\ndefault = ["all"]\nall = ["fast"]\n'
    tree = marked_tree({"src/main.rs": text, "Cargo.toml": manifest})
    assert tree.label(definitions(*tree.at("second")).locations[0]) == "fast"
    found = definitions(*tree.at("call"))
    assert ([tree.label(each) for each in found.locations], found.best) == (["unix", "other"], 2)


def test_an_outside_name_says_where_it_comes_from(workspace):
    found = (definitions(*workspace.at(place)) for place, mark in workspace.uses.items() if mark == "-")
    origins = {each.name: each.origin for each in found}
    assert (origins["Read"], origins["serde::Circle"]) == ("std::io", "serde")


@pytest.mark.parametrize(
    ("code", "names"),
    [
        (b'println!("{a} {{b}} {0} {c:?} \\u{d}", c = 1)', [b"a", b"c"]),
        (b'assert_eq!(x, "{a}", "{b:.c$}")', [b"b", b"c"]),
        (b'let a = 1; log!("{a} {b}")', [b"a", b"a"]),
    ],
)
def test_only_captured_names_in_a_format_string_are_code(code, names):
    text = b"fn f() { %b }" % code
    with Analyser() as analyser:
        symbols = load_symbols("rust", analyser.analyse("rust", "a.rs", text).packed)
    spans = dict.fromkeys(filter(None, (symbols.name_at(text, at) for at in range(len(text)))))
    assert [text[start:end] for start, end in spans if text[start:end] in b"abcd"] == names
