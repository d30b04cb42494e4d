"""Seeded random trees and query trees, drawn from one small vocabulary so that queries have hits."""

import os

from codeloupe.query import tree

WORDS = [
    *["stack", "Stack", "STACK", "stack_size", "stak", "satck", "us", "us11", "a", "b", "ab", "ab_ab", "0x1F", "12"],
    *[
        "int",
        "return",
        "node",
        "left",
        "größe",
        "GRÖẞE",
        "λογος",
        "ΛΟΓΟΣ",
        "İx",
        "ix",
        "\u212aelvin",
        "kelvin",
        "ſtack",
    ],
    *["数", "量", "नमस्ते", "w" * 199, "w" * 230, "w" * 230 + "x", "é" * 120],
]
GAPS = [
    " ",
    " ",
    " ",
    "\n",
    "\n",
    "",
    "->",
    " -> ",
    ".",
    "(",
    ");\n",
    "::",
    " << ",
    "\t",
    "→",
    "\u00a0",
    "\x0c",
    "\n\n",
]
SNIPPETS = [
    "\nint {0}(int {1}) {{ return {2}({1}); }}\n",
    "\n#define {0} {1}\n",
    " /* {0} {1} */ ",
    ' "{0} {1}" ',
    "\nstruct {0} {{ int {1}; }};\n",
    "\ndefine void @{0}(i32 %{1}.{2}) {{\n  %us.1 = add i32 %{1}.{2}, 2 ; {0}\n  ret void\n}}\n",
    "\n; RUN: opt -{0} %s | FileCheck %s\n; CHECK: {1} {2}\n",
]
FOLDERS = ["", "src/", "src/Main/", "test/", "a b/", "größe.d/", "vendor/stack/"]
NAMES = ["main.c", "Stack.c", "us.h", "a.b.txt", "stack_size.txt", ".hidden", "node.ll", "left.py", "libc.so"]
PATH_WORDS = ["src", "main", "Main", ".", "c", "stack", "a", "b", "größe", "proj", "txt", ".hidden"]
GLOBS = ["*.c", "*.C", "*.d", "src/*", "src/**/*.c", "/src/*.c", "m*", "*ai*", "lib*so", "a b/*", "*.b.txt", "?", "*"]
REGEXES = [r"st[a-z]+k", r"^int", r"left$", r"node\s*->\s*\w+", r"(ab_){1,}ab", r"^$", r"\bus\b", "ß|ς", "k.lvin", "x*"]


def random_text(rng):
    pieces = []
    for _ in range(rng.choice([0, 3, 20, 20, 120])):
        if rng.random() < 0.12:
            pieces.append(rng.choice(SNIPPETS).format(*rng.choices(WORDS[:18], k=3)))
        else:
            pieces += [rng.choice(WORDS[:18] if rng.random() < 0.93 else WORDS), rng.choice(GAPS)]
    text = "".join(pieces)
    return text.encode("ascii", "ignore").decode() if rng.random() < 0.5 else text


def random_content(rng):
    text = random_text(rng)
    forms = [text.encode()] * 6 + [text.replace("\n", "\r\n").encode(), text.encode("utf-16"), b"\0" + text.encode()]
    return rng.choice([*forms, text.encode("cp1252", "ignore")])


def random_path(rng):
    return rng.choice(FOLDERS) + rng.choice(NAMES)


def random_files(rng, count):
    return {random_path(rng): random_content(rng) for _ in range(count)}


def random_leaf(rng):
    field = rng.choice(["full", "full", "full", "refs", "defs", "calls"])
    word, other, third = (rng.choice(WORDS[:18] if rng.random() < 0.7 else WORDS) for _ in range(3))
    cut = rng.randint(1, len(word))
    path_words = tuple(rng.choices(PATH_WORDS, k=2))
    low, high = rng.choice([(word, other), (None, word), (word, None), ("a.", word)])
    regex = rng.choice(["st.*", "[a-c]+", "us[0-9]*", "(node|left)", ".*ς", "w{200,}x?"])
    return rng.choice(
        [
            tree.Word(field, word),
            tree.Word(field, word),
            tree.Phrase(field, (word, other), rng.choice([0, 0, 1, 3])),
            tree.Phrase("full", (word, other, third), rng.choice([0, 2, 9])),
            tree.Code(field, word + rng.choice(["->", ".", "::", " << ", "→"]) + other),
            tree.Code("full", rng.choice(["->", "数量", f"({word}", f"{word});"])),
            tree.Name(rng.choice(["refs", "defs"]), rng.choice([f"@{word}", "%us.1", f"{word}.{other}"])),
            tree.Wildcard(field, rng.choice([word[:cut] + "*", "*" + word[-cut:], f"{word[:cut]}?*", "*a?k*", "*"])),
            tree.Wildcard(field, rng.choice([f"{word}->*", "%us.*"])),
            tree.Fuzzy(field, word, rng.randint(0, 2)),
            tree.WordRegex(field, regex, regex),
            tree.WordRange(field, low, high, rng.random() < 0.5, rng.random() < 0.5),
            tree.Text((word + rng.choice(GAPS) + other + rng.choice(GAPS) + third)[cut - 1 :][: rng.randint(1, 16)]),
            tree.Regex(rng.choice(REGEXES)),
            tree.Word("path", path_words[0]),
            tree.Phrase("path", path_words, rng.choice([0, 0, 2])),
            rng.choice([tree.Wildcard("path", rng.choice(GLOBS)), tree.Fuzzy("path", path_words[0], 1)]),
            rng.choice([tree.Filter("lang", "c"), tree.Filter("kind", "function"), tree.Filter("project", "pr*")]),
            tree.Everything(),
        ]
    )


def random_node(rng, depth):
    if depth == 0 or rng.random() < 0.4:
        return random_leaf(rng)
    if rng.random() < 0.1:
        return tree.Boost(random_node(rng, depth - 1), rng.choice([0.0, 4.0]))
    if rng.random() < 0.15:
        return tree.InFunction(random_node(rng, depth))
    if rng.random() < 0.05:
        return tree.InTestLines(rng.choice(["run", "check"]), tree.Word("full", rng.choice(WORDS[:18])))
    occurs = rng.choices(["must", "should", "must_not"], [3, 3, 2], k=rng.randint(1, 3))
    return tree.Boolean(tuple(tree.Clause(occur, random_node(rng, depth - 1)) for occur in occurs))


def random_query(rng):
    case = rng.choice([None, None, None, "yes", "no", "auto"])
    return tree.Query(random_node(rng, 2), case, rng.choice([None] * 9 + ["code", "comment", "string"]))


def change_something(rng, root):
    path = rng.choice(sorted(path for path in root.rglob("*") if path.is_file()))
    target = root / random_path(rng)
    target.parent.mkdir(parents=True, exist_ok=True)
    rng.choice(
        [
            lambda: target.write_bytes(random_content(rng)),
            lambda: path.write_bytes(path.read_bytes()[::-1]),
            lambda: os.utime(path, (5, rng.randrange(10**9))),
            lambda: path.rename(target),
            path.unlink,
        ]
    )()
