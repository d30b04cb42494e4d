import pytest

from codeloupe.navigation.references import references

FILES = {
    "include/lib/list.h": """«list_h»#include <stddef.h>
struct «node»node { struct ‹node›node *«next»next; };
#define «container_of»container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
#define «each_entry»list_for_each_entry(pos, head, «member»member) \\
    for (pos = container_of((head)->‹?›next, typeof(*pos), member); &pos->‹member›member != (head);)
#define each_child(parent, child) for (child = parent; child;)
#define «first»first(l) ((l)->head)
#define READ_ONCE(x) _Generic((x), default: (x))
""",
    "include/lib/dev.h": """#include <‹list_h›lib/list.h>
#include <asm/regs.h>
#include <asm/ports.h>
struct secret;
typedef struct «device»device {
    int «flags»flags;
    struct node «link»link;
    struct device *«parent»parent, *child;
    union { long «raw»raw; struct { short «low»low; }; };
    struct { int «inner»flags; } «state»state;
    enum { «idle»IDLE, BUSY } mode;
} «device_t»device;
struct «ops»ops {
    int (*«open»open)(‹device_t›device *);
    struct ‹device›device *(*«find»find)(int);
};
struct queue { device *«head»head; int «other_flags»flags; };
#define «low_bits»low_bits low
int «start_prototype»start(device *d);
extern struct queue all;
device *running(void);
#define «current»current running()
#ifdef CONFIG_POWER
void suspend(void);
#else
static inline void suspend(void) {}
#endif
void flush(void);
""",
    "core/dev.c": """#include <lib/dev.h>
struct «secret»secret { int «key»key; };
struct queue «all»all;
int «start»start(device *d) { return d->‹flags›flags; }
void «suspend»suspend(void) { ‹start›start(0); }
static int helper(void);
static int «core_helper»helper(void) { return ‹core_helper›helper(); }
""",
    "drivers/disk.c": """#include <stdio.h>
#include <sys/stat.h>
#include <lib/dev.h>
static int «disk_open»disk_open(device *d) { return 0; }
static int «tape_open»tape_open(device *d) { return 0; }
static int «late_open»late_open(device *d) { return 0; }
static int «disk_helper»helper(void) { return 0; }
static const struct ‹ops›ops disk = { .‹open!›open = ‹disk_open›disk_open };
static struct ops table[] = { { tape_open, 0 }, [2] = { .‹find!›find = 0 } };
struct ‹secret›secret *hidden;

int probe(struct ops *ops, struct queue *q, struct node *link, int «err»err) {
    device *d, *«child»child, devices[2];
    struct ‹-›stat st;
    ops->‹open!›open = late_open;
    ops->‹find›find(1)->‹parent›parent->‹flags!›flags |= ‹idle›IDLE;
    (*ops->find)(1)->‹state›state.‹inner!›flags = devices[1].‹low›low + (*d).‹raw›raw + d->‹low_bits›low_bits;
    q->‹other_flags!›flags++;
    ‹all›all.‹head›head->‹flags!›flags = ‹current›current->‹flags›flags + ‹first›first(q)->‹flags›flags;
    ((struct queue *)d)->‹other_flags!›flags = READ_ONCE(d->parent)->‹flags›flags + (err ? NULL : d)->‹flags›flags;
    ‹container_of›container_of(link, struct device, ‹link›link)->‹flags!›flags = 0;
    ‹each_entry›list_for_each_entry(d, link, ‹link›link) { ‹start›start(d); }
    each_child(d, ‹child›child) { ‹suspend›suspend(); }
    if (‹-›strcasecmp("a", "b") || st.‹-›st_size || ‹-›localtime(0)->‹-›tm_year || made_by_macro->‹?›flags)
        goto ‹err_label›err;
    ‹-›printf("%d", ‹disk_helper›helper());
«err_label»err:
    return ‹err›err;
}

#define «first_size»SIZE 1
int one = ‹first_size›SIZE;
#undef SIZE
int «size_variable»SIZE;
int *two = &‹size_variable›SIZE;
""",
    "vendor/libc/stdio.h": "int printf(const char *, ...);\n",
    "vendor/libc/string.c": "int strcasecmp(char *a, char *b) { return 0; }\nstruct stat { int st_size; };\n",
    "tools/include/lib/dev.h": "struct device { int «tools_flags»flags; };\nint start(int);\n",
    "tools/run.c": """#include <lib/dev.h>
int «tools_start»start(int n) { return 0; }
int run(struct device *d) { return ‹tools_start›start(d->‹tools_flags›flags); }
""",
    "arch/arm/include/asm/regs.h": "struct regs { long «arm_pc»pc; };\n",
    "arch/x86/include/asm/regs.h": "struct regs { long «x86_pc»pc; };\n",
    "arch/x86/include/asm/ports.h": "#include <asm/regs.h>\n",
    "arch/arm/mm/flush.c": "#include <lib/dev.h>\nvoid «arm_flush»flush(void) {}\n",
    "arch/x86/mm/flush.c": "#include <lib/dev.h>\nvoid «x86_flush»flush(void) {}\n",
    "arch/x86/boot/trap.c": """#include <lib/dev.h>
long trap(struct regs *r) { ‹x86_flush›flush(); return r->‹x86_pc›pc; }
""",
    "core/trace.c": "#include <lib/dev.h>\nlong trace(struct regs *r) { «any_flush»flush(); return r->«any_pc»pc; }\n",
    "app/main.c": """#include "opcodes.h"
struct config { int «verbose»verbose; };
static struct config «settings»settings;
#include "inline.h"
int main(void) { return ‹linked›linked() + «add»ADD; }
""",
    "app/inline.h": "static int is_verbose(void) { return ‹settings›settings.‹verbose›verbose; }\n",
    "app/linked.c": "int «linked»linked(void) { return 1; }\n",
    "app/opcodes.h": '#define OP(code, name) name = code,\nenum opcode {\n#include "opcodes.def"\n};\n',
    "app/opcodes.def": "OP(1, «add_row»ADD)\n",
    "app/port.c": """#include <stdint.h>
#ifdef _WIN32
#define snprintf _snprintf
#define «windows_slash»SLASH '\\\\'
#else
#define «slash»SLASH '/'
#endif
#ifndef INT64_MAX
#define INT64_MAX 9223372036854775807
#endif
#ifndef HAVE_TIMEVAL
struct timeval { long tv_sec; };
#endif
long seconds(struct ‹-›timeval *t) { return t->‹-›tv_sec; }
#ifndef MIN
#define «min»MIN(a, b) (a < b ? a : b)
#endif
int port(void) { return ‹-›snprintf(0, ‹min›MIN(1, ‹-›INT64_MAX), "%c", «any_slash»SLASH); }
""",
    "app/setup.h": '#include <time.h>\n#ifdef __VMS\n#include "vms.h"\n#endif\n',
    "app/vms.h": "#define tls_close TLS_CLOSE\n",
    "app/tls.c": """#include "setup.h"
#ifdef TRACING
#define time(x) traced_time(x)
#endif
#define BIT(name) unsigned name : 1
struct link { BIT(«done»done); };
enum option { OPTION(«timeout»TIMEOUT, 1) };
int finish(struct link *l) { return ‹?›tls_close(‹?›time(0), l->‹done›done, ‹timeout›TIMEOUT); }
""",
    "core/annotated.c": """typedef unsigned __u32;
typedef __u32 __bitwise «be32»__be32;
struct mm { struct { ‹be32›__be32 «context»context; } __randomize_layout; struct mm *«peer»peer __guarded(lock); };
int f(struct mm *m) { return m->‹peer›peer->‹context›context; }
""",
    "loop/a.h": '#include "b.h"\ntypedef b_t a_t;\n#define A(x) B(x)\n#define ONE two\n#define two ONE\n',
    "loop/b.h": '#include "a.h"\ntypedef a_t b_t;\n#define B(x) A(x)\n',
    "loop/use.c": '#include "a.h"\nstruct chain { struct chain *n; int x; } *c;\n'
    "int f(a_t *a) { return a->‹?›x + A(a)->‹?›x + two()->‹?›x + c" + "->n" * 500 + "->‹?›x; }\n",
}


@pytest.fixture(scope="module")
def tree(marked_tree):
    return marked_tree(FILES)


def test_every_mark_holds(tree):
    assert tree.faults() == []


def test_a_prototype_leads_to_its_body(tree):
    assert tree.best("start_prototype") == ["start"]


def test_variants_tie_for_a_file_of_no_platform(tree):
    assert tree.best("any_pc") == ["arm_pc", "x86_pc"]
    assert tree.best("any_flush") == ["arm_flush", "x86_flush"]
    assert "any_flush" in map(tree.label, references(*tree.at("arm_flush")).locations)


def test_the_branches_of_a_conditional_tie_with_the_likeliest_first(tree):
    assert tree.best("any_slash") == ["slash", "windows_slash"]


def test_an_enumerator_from_an_included_list(tree):
    assert tree.best("add") == ["add_row"]


def test_a_field_of_a_source_file_is_looked_for_only_in_what_that_includes(tree):
    assert references(*tree.at("verbose")).files == 2
    assert references(*tree.at("tools_flags")).files == 2


def test_the_functions_in_a_field(tree):
    assert tree.implementations("open") == ["disk_open", "tape_open", "late_open"]
    assert tree.implementations("find") == []
    for function in ("disk_open", "tape_open", "late_open"):
        assert tree.implementations(function, up=True) == ["open"]


def test_calls_go_through_prototypes(tree):
    assert tree.calls("start", depth=2) == ["suspend-start", ">probe-suspend", "probe-start"]
