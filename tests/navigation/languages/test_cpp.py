import pytest

from codeloupe.navigation.references import references

FILES = {
    "include/ir/Support.h": """#include <memory>
#include <string>
namespace ir {
struct Text { Text(const char *); int «text_size»size() const; };
template <class T> struct «vec»Vec {
  using iterator = T *;
  struct Cursor { T &operator*(); };
  iterator begin();
  Cursor cursor();
  T &operator[](int);
  void «push_copy»push(const T &);
  void «push_move»push(T &&);
};
template <class T> struct Handle { T *operator->() const; T &operator*() const; };
template <class Derived> struct Fluent { Derived &self(); };
template <class T> struct Traits { static void «any_hash»hash(); };
template <class T> struct Traits<T *> { static void «pointer_hash»hash(); using Target = T; };
template <class T> typename Traits<T>::Target target(T);
template <class C> typename C::iterator start(C &);
template <class... All> struct Last;
template <class T, class... Rest> struct Last<T, Rest...> : Last<Rest...> {};
template <class... All> struct Last {};
template <class To, class From> decltype(auto) dyn_cast(From *);
inline namespace v1 { int «version»version(); }
namespace detail { struct «token»Token {}; void «swap»swap(Token &); }
namespace d = detail;
namespace Intrinsic {
#include "ir/Generated.inc"
}
}
""",
    "include/ir/Value.h": """#include "ir/Support.h"
#define OPERANDS(Class) Class *operand(unsigned) const;
namespace ir {
class Module;
class «value»Value {
public:
  enum «kind»Kind { «constant»Constant, Other };
  enum class Flag { «dead»Dead };
  enum Opcode {
#include "ir/Opcodes.def"
  };
  «make_empty»Value();
  «make_kind»Value(Kind kind, int width);
  virtual ~Value();
  virtual void «print»print(int depth) const;
  void «print_all»print();
  Value *«parent»parent();
  const Value *«const_parent»parent() const;
  Value *operand(unsigned) const;
  ‹module›Module *module();
  int ctpop();
  static int count;
protected:
  int «width»width;
};
class «call»Call : public ‹value›Value, public Fluent<Call> {
public:
  using Value::print;
  void «call_print»print(int depth) const override;
  Text «callee»callee();
  «operands»OPERANDS(Call)
};
namespace reloc { enum {
#include "ir/Relocations.def"
}; }
void «take_value»take(Value *);
void «take_call»take(Call *);
void «take_text»take(Text);
void «take_int»take(int);
void «take_double»take(double);
void «take_two»take(int, int, int = 0);
void «take_kind»take(Value::Kind);
}
""",
    "include/ir/Opcodes.def": "OPCODE(1, «add_row»Add)\n",
    "include/ir/Relocations.def": "RELOC(«abs_row»R_ABS, 1)\n",
    "include/ir/Module.h": "namespace ir { class «module»Module { class Impl; Impl *impl; void run(); }; }\n",
    "include/other/Module.h": "namespace other { class Module {}; struct Value { void print(int) const; }; }\n",
    "include/api.h": "#include <stddef.h>\nint api_run(int);\n",
    "include/tool/Names.h": '#include "ir/Value.h"\nnamespace tool { using ir::Text; using namespace ir::detail; }\n',
    "lib/Module.cpp": """#include "ir/Module.h"
using namespace ir;
class «impl_owner»Module::«impl»Impl { public: int «depth»depth; };
void Module::run() { impl->‹depth!›depth = 1; }
""",
    "lib/Value.cpp": """#include "api.h"
#include "ir/Value.h"
using namespace ir;
int Value::«count»count = 0;
Value::«make_kind_body»Value(‹kind›Kind kind, int «argument»width) : ‹width!›width(‹argument›width) { ‹count!›count++; }
void Value::«print_body»print(int) const { ‹const_parent›parent(); this->‹const_parent›parent(); }
void Call::«call_print_body»print(const int depth) const { Value::‹print_body›print(‹width›width); }
extern "C" int «api_run»api_run(int) { return 0; }
namespace { struct Local { int «one_local»n; }; int «one_helper»helper(Local l) { return l.‹one_local›n; } }
int one() { return ‹one_helper›helper({}); }
""",
    "lib/plain.c": '#include "api.h"\nint f(void) { return ‹api_run›api_run(1); }\n',
    "lib/Use.cpp": """#include <map>
#include <vector>
#include "tool/Names.h"
namespace { struct Local { int «two_local»n; }; int «two_helper»helper(Local l) { return l.‹two_local›n; } }
namespace tool { int size(Text t, ‹token›Token) { return t.‹text_size›size() + ‹two_helper›helper({}); } }
void qualified(ir::d::‹token›Token token) { ‹swap›swap(token); ::ir::‹version›version(); std::‹-›swap(token, token); }
using namespace ir;
struct «tail»Tail : Call { void «tail_print»print(int) const; void print(char) const; };
struct Deep : Tail {};
struct Deeper : Deep { void «deeper_print»print(int) const; };

void receivers(Value *v, Vec<Call *> calls, Handle<Call> handle, std::unique_ptr<Call> owned, Call &call) {
  dyn_cast<Call>(v)->‹callee›callee().‹text_size›size();
  if (auto *found = dyn_cast<Call>(v->‹parent›parent())) found->‹callee›callee();
  for (auto *each : calls) each->‹callee›callee();
  calls[0]->‹callee›callee();
  (*calls.cursor())->‹callee›callee();
  (*start(calls))->‹callee›callee();
  handle->‹callee›callee();
  (*handle).self().‹callee›callee();
  owned->‹callee›callee();
  owned.‹-›get()->‹callee›callee();
  std::make_unique<Call>()->‹callee›callee();
  target(&call).‹callee›callee();
  std::map<int, std::vector<Call>> table;
  table[1].‹-›back().‹callee›callee();
  for (auto &[key, row] : table) row[0].‹callee›callee();
  table.find(1)->‹-›second.front().‹callee›callee();
  std::get<1>(std::tuple<int, Call>()).‹callee›callee();
  auto make = [&]() -> Call * { return nullptr; };
  make()->‹callee›callee();
  call.«made»operand(0)->‹callee›callee();
  std::string("a").‹-›size();
  Traits<int>::‹any_hash›hash();
  Traits<Call *>::‹pointer_hash›hash();
  Intrinsic::‹-›ctpop;
  Value::«add»Add + reloc::«abs»R_ABS;
  Value::Flag::‹dead›Dead;
}

template <class T> void dependent(T t) { t.‹?›callee(); «unsure»take(t); }

void overloads(Value *v, const Value &fixed, Tail *tail, Call &call, Vec<Text> texts, Text text, short small) {
  ‹take_value›take(v);
  ‹take_call›take(tail);
  ‹take_text›take("a");
  ‹take_int›take(small);
  ‹take_double›take(small * 1.5);
  ‹take_two›take(1, 2);
  ‹take_kind›take(Value::‹constant›Constant);
  fixed.‹const_parent›parent()->‹const_parent›parent();
  call.‹print_all›print();
  call.‹call_print_body›print(1);
  texts.‹push_copy›push(text);
  texts.‹push_move›push(call.callee());
  new «built»Value(Value::Other, 1);
  «declared»Value local(Value::Other, 2);
}
""",
    "test/Test.cpp": """#include <gtest/gtest.h>
#include "ir/Value.h"
struct CallTest : testing::Test { ir::Call *«fixture_call»call(); };
TEST_F(CallTest, Callee) { ‹-›EXPECT_TRUE(‹fixture_call›call()->‹callee›callee()); ‹-›SetUp(); }
""",
    "lib/Wrapped.cpp": """#include <cstddef>
struct Base {};
class ALIGNED(64) Shard final : public Base { public: int «usage»usage; };
FUNCTION(int, used, (Shard *«shard»shard)) { return ‹shard›shard->‹usage›usage; }
""",
    "lib/Loops.cpp": """struct B;
struct A : B {};
struct B : A {};
namespace p {} namespace q { using namespace p; } namespace p { using namespace q; }
template <class T> struct Grow : Grow<Grow<T>> { Grow<Grow<T>> operator->(); using Next = typename Grow<T *>::Next; };
void f(A a, Grow<int> g, Grow<int>::Next n) { a.‹?›callee(); p::‹?›callee(); g->‹?›callee(); n.‹?›callee(); }
""",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def test_every_mark_holds(tree):
    assert tree.faults() == []


def test_a_declaration_leads_to_its_body(tree):
    assert tree.best("print") == ["print_body"]


def test_overloads_tie_if_an_argument_has_no_known_type(tree):
    assert tree.best("unsure") == ["take_value", "take_call", "take_text", "take_int", "take_double", "take_kind"]


def test_names_that_macros_declare(tree):
    assert tree.best("made") == ["operands"]
    assert tree.best("add") == ["add_row"]
    assert tree.best("abs") == ["abs_row"]


def test_constructors(tree):
    assert tree.best("built") == ["value", "make_kind_body"]
    uses = {tree.label(each) for each in references(*tree.at("make_kind")).locations}
    assert uses == {"make_kind", "make_kind_body", "built", "declared"}
    assert [tree.label(each) for each in references(*tree.at("make_empty")).locations] == ["make_empty"]


def test_overrides_and_subclasses(tree):
    assert tree.implementations("print") == ["call_print_body", ">tail_print", ">>deeper_print"]
    assert tree.implementations("deeper_print", up=True) == ["tail_print", ">call_print_body", ">>print_body"]
    assert tree.implementations("print_all") == []
    assert tree.implementations("value")[:2] == ["call", ">tail"]
