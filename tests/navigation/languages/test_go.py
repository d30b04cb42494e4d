"""Go's names lead where go/types says."""

import pytest

from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.references import references

FILES = {
    "go.mod": "module example.com/app\n\nreplace (\n\tother.org/lib v1.0.0 => ./third/lib // ours\n)\n",
    "third/lib/go.mod": "module renamed.org/lib\n",
    "third/lib/lib.go": "package lib\nfunc «replaced»New() {}\n",
    "vendor/far.org/kit/kit.go": "package kit\nfunc «vendored»New() {}\n",
    "tools/go.mod": "module example.com/tools/v2\n",
    "tools/gen/gen.go": "package gen\nfunc «nested»New() {}\n",
    "errors/errors.go": "package errors\nfunc New() {}\nfunc append() {}\n",
    "go-units/units.go": "package measure\nfunc «measure»New() {}\n",
    "dot/dot.go": "package dot\nfunc «dotted»Dotted() {}\n",
    "imports.go": """package app
import (
    "errors"
    "example.com/app/go-units"
    . "example.com/app/dot"
    g "example.com/tools/v2/gen"
    "far.org/kit"
    "far.org/absent"
    "other.org/lib"
)
func imports(«shadow»errors int) errors.‹-›New {
    measure.‹measure›New(); g.‹nested›New(); kit.‹vendored›New(); lib.‹replaced›New(); ‹dotted›Dotted()
    absent.‹-›New().‹-›Area(); _ = ‹-›append(nil, ‹shadow›errors)
}
""",
    "work/go.work": "use (\n\t./a\n\t./z\n)\n",
    "work/a/go.mod": "module w/a\n",
    "work/a/a.go": 'package a\nimport "w/z"\nvar _ = z.‹used›Z\n',
    "work/a/copy/go.mod": "module w/z\n",
    "work/a/copy/z.go": "package z\nvar Z int\n",
    "work/z/go.mod": "module w/z\n",
    "work/z/z.go": "package z\nvar «used»Z int\n",
    "geo/types.go": """package geo
import ("io"; "sync")
type «Shape»Shape interface { «shape_area»Area() float64 }
type «Solid»Solid interface { Shape; io.Closer }
type «Box»Box struct { «width»Width int; «next»Next *Box; Inner struct{ «inner»Width int } }
type «Crate»Crate struct { *Box; sync.Mutex }
type «Deep»Deep struct { Crate; Label }
type Label struct { «label_width»Width int }
type «Copy»Copy Box
type Same = Box
type «Aliased»Aliased struct{ *Same }
type «Wrong»Wrong struct{}
type Level int
const ( Low Level = iota; High )
type Table map[Level]*Box
type List[T any] struct { «items»items []T }
""",
    "geo/methods.go": """package geo
func (b *Box) «area»Area() float64 { b.‹width!›Width++; return 0 }
func (c Crate) «close»Close() error { return nil }
func (Wrong) Area() int { return 0 }
func (l Level) «level_name»Name() string { return "" }
func (l *List[«E»E]) «first»First() ‹E›E { return l.‹items›items[0] }
func Two() (*Box, Label) { return nil, Label{} }
func Last[S ~[]E, E any](s S) E { return s[0] }
func Map[A, B any](a []A, f func(A) B) []B { return nil }
func Sum[T Shape](t T) { t.‹shape_area›Area() }
""",
    "geo/export_test.go": "package geo\nvar «exported»Exported = 1\n",
    "geo/geo_test.go": """package geo_test
import "example.com/app/geo"
func «own_two»Two() { _ = geo.‹exported›Exported; ‹own_two›Two() }
""",
    "use/use.go": """package use
import ("example.com/app/geo"; "far.org/absent"; "maps"; "slices"; "sync/atomic")
func selectors(d geo.Deep, c geo.Copy, s geo.Same, solid geo.Solid) {
    d.‹label_width!›Width = 1
    d.‹area›Area(); d.Crate.Box.‹next›Next.Inner.‹inner!›Width = 2; d.‹-›Lock()
    _ = c.‹width›Width; c.‹?›Area(); s.‹area›Area(); solid.‹shape_area›Area(); solid.‹-›Close()
    geo.High.‹level_name›Name(); (geo.High + 1).‹level_name›Name(); geo.Level(1).‹level_name›Name()
    (*geo.Box).‹area›Area(nil); (*geo.Box)(nil).‹area›Area(); new(geo.Box).‹area›Area()
}
func literals(«key»Width geo.Level) {
    _ = geo.Box{‹width!›Width: 1}
    _ = []*geo.Label{{‹label_width!›Width: 1}}
    _ = map[geo.Label][]geo.Box{{‹label_width!›Width: 1}: {{‹width!›Width: 2}}}
    _ = map[geo.Level]int{‹key›Width: 1}
    _ = []map[geo.Level]int{{‹key›Width: 1}}
    _ = geo.Table{geo.Low: {‹width!›Width: 1}}
    _ = absent.Options{‹-›Next: 1}
    for _, each := range []struct{ «anonymous»name string }{{‹anonymous!›name: ""}} { _ = each.‹anonymous›name }
}
func flow(any interface{}, boxes chan *geo.Box, table geo.Table) («result»err error) {
    box, label := geo.Two()
    _, _ = box.‹width›Width, label.‹label_width›Width
    n, ‹result!›err := 1, nil
    for level, each := range table { level.‹level_name›Name(); each.‹area›Area() }
    for each := range boxes { each.‹area›Area() }
    select { case got, ok := <-boxes: got.‹area›Area() }
    if found, ok := any.(geo.Shape); ok { found.‹shape_area›Area() }
    switch «v»v := any.(type) {
    case *geo.Box: ‹v›v.‹area›Area()
    case geo.Shape: v.‹shape_area›Area()
    }
    append(make([]geo.Box, 0), *box)[1:][0].‹area›Area()
    func() geo.Shape { return nil }().‹shape_area›Area()
«outer»outer:
    for { continue ‹outer›outer }
    { type args struct{ a int } }
    { type args struct{ «second»a int }; _ = args{‹second!›a: 1} }
}
func generics(list geo.List[geo.Box], boxes []*geo.Box, table geo.Table, p atomic.Pointer[geo.Box]) {
    list.‹first›First().‹area›Area(); geo.Last(boxes).‹area›Area(); p.Load().‹area›Area()
    geo.Map(boxes, func(*geo.Box) geo.Level { return 0 })[0].‹level_name›Name()
    geo.Map[int, geo.Level](nil, nil)[0].‹level_name›Name()
    for _, each := range slices.Sorted(maps.Keys(table)) { each.‹level_name›Name() }
    absent.Must(boxes[0]).‹?›Area(); absent.New[geo.Box]().Get().‹?›Area()
}
type Loop Loop2
type Loop2 Loop
type Ring struct{ *Ring }
func cycles(a Loop, r Ring) { a.‹?›x(); r.‹?›x() }
""",
    "os/open_linux.go": "package os\nfunc «linux»open() {}\n",
    "os/open_other.go": "//go:build !linux && (windows || darwin)\n\npackage os\nfunc «other»open() {}\n",
    "os/use_windows.go": "package os\nfunc a() { «from_windows»open() }\n",
    "os/use.go": "package os\nfunc b() { «from_any»open() }\n",
    "os/gen.go": "//go:build ignore\n\npackage os\nfunc open() {}\n",
    "embed/embed.go": """package embed
type «Base»Base struct{}
type Outer struct{ *«embedded»Base }
var _ = Outer{«embedded_key»Base: nil}.«embedded_use»Base
""",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def test_names_lead_to_their_definitions_and_are_among_their_references(tree):
    assert tree.faults() == []


def leads_to(tree, label):
    found = definitions(*tree.at(label))
    return [tree.label(each) for each in found.locations[: found.best]]


def test_a_file_sees_its_own_platform_and_one_for_all_sees_each(tree):
    assert leads_to(tree, "from_windows") == ["other"]
    assert leads_to(tree, "from_any") == ["linux", "other"]


def test_an_embedded_type_names_a_field_as_well(tree):
    assert leads_to(tree, "embedded") == ["Base"]
    assert leads_to(tree, "embedded_use") == ["embedded"]
    found = references(*tree.at("embedded_use")).locations
    assert [tree.label(each) for each in found] == ["embedded", "embedded_key", "embedded_use"]


def test_interfaces_are_implemented_by_method_sets(tree):
    assert sorted(tree.implementations("Shape")) == ["Aliased", "Box", "Crate", "Deep", "Solid"]
    assert sorted(tree.implementations("Solid")) == ["Crate", "Deep"]
    assert sorted(tree.implementations("Deep", up=True)) == ["Shape", "Solid"]
    assert tree.implementations("Wrong", up=True) == tree.implementations("Copy", up=True) == []
    assert tree.implementations("shape_area") == ["area"]
    assert tree.implementations("area", up=True) == ["shape_area"]
