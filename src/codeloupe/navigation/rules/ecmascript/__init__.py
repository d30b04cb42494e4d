"""The rules of JavaScript and TypeScript. Each layer is a class that extends the one before.

types       values of types, and how aliases, unions and computed types are taken apart
members     what `value.name` means
calls       overloads, inference, and the types that a context calls for
narrowing   which types fit which, and what guards leave of a union
scopes      names, imports and exports; `modules` finds the files
relations   which declarations are one symbol, and who may use it
"""

from codeloupe.navigation.rules.ecmascript.relations import Rules

__all__ = ["Rules"]
