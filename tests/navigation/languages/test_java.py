"""Java's names lead where javac says."""

import pytest

from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.references import references

FILES = {
    "core/src/geo/Shape.java": """package geo;
public interface «Shape»Shape {
    double «shape_area»area();
    default Shape «scaled»scaled(int by) { return this; }
    enum «Kind»Kind { «ROUND»ROUND, FLAT «flat»{ int «flat_sides»sides() { return 1; } };
        int «sides»sides() { return 0; } }
}
""",
    "core/src/geo/Box.java": """package geo;
public class «Box»Box implements Shape {
    public int «count»count;
    private int hidden;
    public Box «next»next;
    public «box_0»Box() { «this_call»this(1); }
    public «box_int»Box(int n) { ‹count!›count = n; (this.‹count!›count)++; }
    public «box_text»Box(String s) {}
    public int «count_method»count() { return ‹count›count + ‹count_method›count(); }
    public double «area»area() { ‹Kind›Kind kind = Kind.‹ROUND›ROUND;
        return Shape.super.‹scaled›scaled(1).‹shape_area›area(); }
    public static Box «of»of() { return null; }
    public static final int «MAX»MAX = 1;
    public static class «Inner»Inner { public int «inner_count»count; }
}
class «Helper»Helper { static class «dollar»$A$B {} ‹dollar›$A$B field; }
""",
    "core/src/geo/List.java": "package geo;\npublic class «List»List { ‹Helper›Helper helper; }\n",
    "copy/src/geo/List.java": "package geo;\npublic class «copy»List {}\n",
    "copy/src/geo/Near.java": "package geo;\nclass Near { ‹copy›List list; }\n",
    "core/groovy/Script.groovy": "package tools\nclass Script {}\n",
    "core/kotlin/Tools.kt": "package tools\nclass «Tool»Tool {\n  fun «use»use() {}\n}\nfun «top»top() {}\n",
    "core/src/app/Imports.java": """package app;
import geo.*;
import java.util.List;
import tools.Tool;
import static geo.Box.‹of›of;
import static geo.Box.*;
import static org.junit.Assert.*;
class Imports {
    ‹-›List<Box> boxes; tools.«script»Script script;
    geo.‹List›List own; ‹Inner›Inner inner; Box.‹Inner›Inner same;
    void run(«Tool_use»Tool tool, Box[] array, org.far.‹-›Box far) {
        ‹of›of().‹area›area(); geo.Box.‹of›of(); int n = ‹MAX›MAX + array.‹-›length + "".‹-›length();
        ‹-›assertTrue(true); far.‹-›next.‹-›area(); far.‹-›of().‹-›area(); array[0].‹-›hashCode();
        tool.«use_call»use(); tools.ToolsKt.«top_call»top();
        fake(Box.class).‹?›area(); org.mockito.Mockito.mock(Box.class).‹area›area();
    }
}
""",
    "core/src/app/Scopes.java": """package app;
import geo.Box;
import geo.Shape;
import static geo.Shape.Kind.*;
class «Scopes»Scopes {
    int «hidden»hidden, «count_outer»count;
    Box «field_box»box, «obscuring»Shape;
    class «Sub»Sub extends Box {
        int run() { return ‹hidden›hidden + ‹count›count + Scopes.this.‹count_outer›count + (int) super.‹area›area(); }
        public double «sub_area»area() { return 0; }
        double area(int other) { return ‹sub_area›area(); }
    }
    static class Builder { static class «nested»Scopes {} ‹nested›Scopes made; }
    void run(Object any, Shape.Kind kind) {
        ‹obscuring›Shape.‹next!›next = null;
        var anonymous = new Shape() «anonymous»{
            int «own»own; public double «anonymous_area»area() { return ‹own›own; } };
        anonymous.‹own!›own = 1;
        { class Local {} }
        { class «Local»Local {} ‹Local›Local local; }
        if (any instanceof Box.Inner «bound»box) { ‹bound›box.‹inner_count!›count = 1; }
        else { ‹field_box›box.‹area›area(); }
        ‹field_box›box.‹area›area();
        switch (kind) { case ‹ROUND›ROUND: break; }
        switch (any.toString().far().kind) { case ‹-›ROUND: break; }
        switch (1) { case Box.‹MAX›MAX: break; }
        geo.Shape.Kind.valueOf("").‹sides›sides();
        «label»outer: for (;;) { break ‹label›outer; }
        if (!(any instanceof Box «after»box)) return;
        ‹after›box.‹area›area();
    }
    record Pair<T>(T «left»left, Box «right»right) {
        Pair { ‹right›right.‹area›area(); }
        public Box «accessor»right() { return null; }
    }
    @interface Note { int «element»count(); }
    @Note(‹element›count = 1) void records(Pair<Box> pair, Object any) {
        pair.‹left›left().‹area›area(); pair.‹accessor›right();
        switch (any) { case Pair(var a, var b) -> b.‹area›area(); case Shape s -> s.‹shape_area›area(); }
    }
    class A extends B {} class B extends A { void f() { this.‹?›g(); } }
}
""",
    "core/src/app/Overloads.java": """package app;
import geo.*;
import java.io.*;
import java.util.function.*;
class Overloads extends Base<Box> {
    void «f_long»f(long a) {} void «f_boxed»f(Integer a) {} void «f_object»f(Object a) {} void «f_many»f(int... a) {}
    void «f_text»f(CharSequence a) {} void «f_shape»f(Shape a) {} void «f_box»f(Box a) {} void «f_reader»f(Reader a) {}
    void «g_0»g(Supplier<Box> a) {} void «g_1»g(Consumer<Box> a) {} void «g_text»g(String a) {}
    void «put»put(Box box) {}
    private void «pick»pick(Box box) {} private void pick(int n) {}
    void run(Box box, Integer boxed, char c, StringReader reader) {
        ‹f_long›f(1); ‹f_long›f(c + 1); ‹f_boxed›f(boxed); ‹f_object›f(1.0); ‹f_many›f(); ‹f_many›f(1, 2);
        ‹f_many›f(new int[0]); ‹f_text›f("" + 1); ‹f_box›f(box); ‹f_shape›f((Shape) box); ‹f_reader›f(reader);
        ‹f_shape›f(c > 0 ? box : box.scaled(1)); ‹inherited›f(true); ‹put›put(box); ‹put_text›put("");
        ‹g_0›g(() -> box); ‹g_1›g(each -> each.‹area›area()); ‹g_text›g(box.toString().trim());
        Consumer<Box> consumer = this::‹pick›pick;
        new «new_int»Box(1); new «new_text»Box(""); Supplier<Box> maker = ‹Box›Box::«new_reference»new;
    }
}
interface Sink<T> { void «sink_put»put(T t); }
class Joined extends Base<Box> implements Sink<String> {}
class Base<T> { void «inherited»f(boolean a) {} void «base_put»put(T t) {} void «put_text»put(String s) {} }
""",
    "core/src/app/Generics.java": """package app;
import geo.Box;
import geo.Shape;
import java.util.*;
import java.util.stream.*;
class Generics<«S»S extends Shape & Comparable<S>> extends ArrayList<Box> {
    interface Visitor<A, R> { R visit(A a); boolean equals(Object o); }
    static class Cell<T> { Cell(T t) {} T «get»get() { return null; } <R> R with(Visitor<T, R> v) { return null; } }
    static <T> T first(List<? extends T> list) { return null; }
    static <T> T make(Class<T> type) { return null; }
    void «remove»remove(Box box) {}
    Visitor<Box, Visitor<Shape, String>> curried() { return a -> b -> a.‹area›area() + "" + b.‹shape_area›area(); }
    void run(‹S›S s, List<Box> boxes, Map<String, ? extends Shape> map, Generics<?> any) {
        s.‹shape_area›area(); get(0).‹area›area(); ‹-›remove(0); ‹remove›remove(get(0));
        first(boxes).‹area›area(); make(Box.class).‹area›area(); Generics.<Shape>first(null).‹shape_area›area();
        new Cell<>(Box.of()).‹get›get().‹area›area(); new Cell<Box>(null).with(b -> b.next).‹area›area();
        for (var entry : map.entrySet()) entry.getValue().‹shape_area›area();
        map.forEach((key, value) -> value.‹shape_area›area());
        boxes.stream().filter(b -> b.‹count›count > 0).map(b -> b.scaled(1)).findFirst().get().‹shape_area›area();
        boxes.stream().map(Box::‹scaled›scaled).collect(Collectors.toList()).get(0).‹shape_area›area();
        map.entrySet().stream().map(Map.Entry::getValue).forEach(each -> each.‹shape_area›area());
        boxes.sort(Comparator.comparing(b -> b.‹count_method›count()));
        boxes.stream().collect(Collectors.toMap(b -> b.‹next›next, b -> b.‹count›count));
        Arrays.asList(new Box[0]).get(0).‹area›area(); Optional.of(s).map(x -> x.scaled(1)).get().‹shape_area›area();
    }
}
""",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def test_names_lead_to_their_definitions_and_are_among_their_references(tree):
    assert tree.faults() == []


@pytest.mark.parametrize(("use", "wanted"), [("new_int", "box_int"), ("new_text", "box_text")])
def test_a_creation_leads_to_its_constructor_and_refers_to_the_class_too(tree, use, wanted):
    found = definitions(*tree.at(use))
    assert (found.best, tree.label(found.locations[0])) == (1, wanted)
    for symbol in (wanted, "Box"):
        assert use in [tree.label(each) for each in references(*tree.at(symbol)).locations]


@pytest.mark.parametrize(("use", "wanted"), [("this_call", "box_int"), ("new_reference", "box_0")])
def test_a_keyword_refers_to_a_constructor(tree, use, wanted):
    assert tree.label(definitions(*tree.at(use)).locations[0]) == wanted
    assert use in [tree.label(each) for each in references(*tree.at(wanted)).locations]


@pytest.mark.parametrize(("use", "wanted"), [("Tool_use", "Tool"), ("use_call", "use"), ("top_call", "top")])
def test_kotlin_defines_what_java_uses(tree, use, wanted):
    found = definitions(*tree.at(use))
    assert (found.best, tree.label(found.locations[0])) == (1, wanted)


def test_a_groovy_class_is_found_by_its_file(tree):
    assert [each.path for each in definitions(*tree.at("script")).locations] == ["core/groovy/Script.groovy"]


def test_the_hierarchy_has_anonymous_classes_and_no_overloads(tree):
    assert sorted(tree.implementations("Shape")) == [">Sub", "Box", "anonymous"]
    assert tree.implementations("Kind") == ["flat"]
    assert sorted(tree.implementations("shape_area")) == [">sub_area", "anonymous_area", "area"]
    assert tree.implementations("sub_area", up=True) == ["area", ">shape_area"]
    assert tree.implementations("sides") == ["flat_sides"]
    assert tree.implementations("base_put") == ["put"]
    assert tree.implementations("sink_put") == ["put_text"]
