"""The facts of JavaScript and TypeScript. Each of `terms`, `guards`, `uses` and `declarations` extends the one before.

What has no name keeps its fact on a token, its *anchor*. A function's is its `(`: `function f(a: A): R` gives `f` the
value `("closure", anchor)`, and the anchor has `parameters` and `type`. An anchor with the mark `term` stands for its
`value`, such as that of a callee which is no name. These words are added to those of `facts.model`:

    '"get'                      the string "get", as a value or a type; `'"@120'` is the symbol made at offset 120
    ("closure", anchor)         a function, a conditional type or a mapped type
    ("this", class)             the class is the offset of its name, or a block
    ("import", "./a", "b")      the name may also be "default", or "*" for the whole module
    ("new", callee)  ("await", t)  ("static", class)  ("keyof", t)  ("both", *terms)  ("first", *terms)
    ("is", "0", t)              the result of a type guard for its first parameter
    ("extends", t)  ("implements", t)  ("result", function)  ("declared", name)  ("bound", block)
    ("parameter", anchor, "0")  ("output", anchor)  ("context", block)  ("props", tag)   what the context calls for
    ("documented", name, *arguments)   a type in a comment: see `jsdoc`
    ("intrinsic", "div")        an element that JSX builds in

Some fields have a second use. On a closure or a block, `type_arguments` are the type parameters around it, and
`receiver` is the type that its context calls for. On a class, an interface or a type literal, `parameters` are its
call, construct and index signatures, and `("computed", key, member)`. `bases` are a use's `guards`, a
function's returned values, and what a literal spreads. A call's `type` is what its context calls for.

Marks: `export`, `global`, `ambient` (in `declare module "a"`) and `nested` (an `Alias` says where it is visible) on
declarations; `unset` on a variable with no type and no first value; `either` on a name that may be a type or a value;
`literal` and `exports` on an object literal's block.
"""

from codeloupe.languages.facts.ecmascript.declarations import Reader

__all__ = ["Reader"]
