"""Works out TableGen's stored values (`languages.llvm.records`), as far as names need them, and only on demand."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, TypeAlias

from codeloupe.cancellation import check_cancelled
from codeloupe.languages.llvm.records import Entry, Value

GAP = "\0"
"""In a pasted string, a part that is not known."""

_DEEPEST = 100
_LONGEST = 5000

Result: TypeAlias = Any
"""A number, a string, a list, a `Record`, or `None` if it is not known."""
Scope: TypeAlias = dict[str, "Lazy"]


class ExhaustedError(Exception):
    """The steps allowed have been taken."""


class Lazy:
    """A value in its scope or, without one, a result."""

    def __init__(self, value: Value, scope: Scope | None = None) -> None:
        self.value, self.scope = value, scope


class Record:
    def __init__(self, name: str | None) -> None:
        self.name = name
        self.fields: Scope = {}


_ON_NUMBERS: dict[str, Callable[[int, int], int]] = {
    "!add": operator.add,
    "!sub": operator.sub,
    "!mul": operator.mul,
    "!div": lambda a, b: int(a / b),
    "!and": operator.and_,
    "!or": operator.or_,
    "!xor": operator.xor,
    "!shl": lambda a, b: a << (b & 63),
    "!sra": lambda a, b: a >> (b & 63),
    "!srl": lambda a, b: a % 2**64 >> (b & 63),
}
_ON_ANY: dict[str, Callable[..., Result]] = {
    "!eq": operator.eq,
    "!ne": operator.ne,
    "!lt": operator.lt,
    "!le": operator.le,
    "!gt": operator.gt,
    "!ge": operator.ge,
    "!not": operator.not_,
    "!empty": operator.not_,
    "!size": len,
    "!logtwo": lambda number: number.bit_length() - 1,
    "!head": lambda items: items[0],
    "!tail": lambda items: items[1:],
    "!listconcat": lambda *lists: [item for items in lists for item in items],
    "!listremove": lambda items, others: None if None in (*items, *others) else [a for a in items if a not in others],
    "!range": lambda *ends: _numbers(range(len(ends[0])) if isinstance(ends[0], list) else range(*ends)),
    "!toupper": str.upper,
    "!tolower": str.lower,
    "!subst": lambda old, new, text: text.replace(old, new),
    "!substr": lambda text, start, length=_LONGEST: text[start : start + length],
    "!find": str.find,
    "!interleave": lambda items, between: between.join(map(as_text, items)),
    "item": lambda items, at: [items[each] for each in at] if isinstance(at, list) else items[at],
    "range": lambda first, last: _numbers(range(first, last + 1) if first <= last else range(first, last - 1, -1)),
}


def _numbers(numbers: range) -> list[int] | None:
    return list(numbers) if len(numbers) <= _LONGEST else None


def as_text(result: Result) -> str:
    if isinstance(result, Record):
        return result.name or GAP
    return str(result) if isinstance(result, int | str) else GAP


class Evaluator:
    def __init__(self, entry_of: Callable[[str, tuple[str, ...]], Entry | None], steps: int) -> None:
        """`entry_of` gives what a name means outside any scope, if that is of one of some sorts."""
        self._entry_of, self._steps, self._depth = entry_of, steps, 0
        self._globals: Scope = {}

    def step(self) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise ExhaustedError
        if not self._steps % 4096:
            check_cancelled()

    def evaluate(self, value: Value, scope: Scope) -> Result:
        if not isinstance(value, list):
            return value
        self.step()
        if self._depth > _DEEPEST:
            return None
        self._depth += 1
        try:
            result = self._evaluate(value[0], value[1:], scope)
        finally:
            self._depth -= 1
        if isinstance(result, int):
            return int(result) if abs(result) < 2**64 else None
        return None if isinstance(result, str | list) and len(result) > _LONGEST else result

    def arguments(self, parameters: Sequence[list[Any]], instance: Value, outer: Scope, own: Scope) -> Scope:
        """`own`, to which the parameters of a class or a multiclass are added."""
        _, _, ordered, named = instance
        for at, (name, default) in enumerate(parameters):
            is_given = at < len(ordered) or name in named
            own[name] = Lazy(ordered[at] if at < len(ordered) else named.get(name, default), outer if is_given else own)
        return own

    def _force(self, lazy: Lazy | None) -> Result:
        if lazy and lazy.scope is not None:
            value, scope, lazy.value, lazy.scope = lazy.value, lazy.scope, None, None  # So a cycle gives `None`.
            lazy.value = self.evaluate(value, scope)
        return lazy and lazy.value

    def _evaluate(self, sort: str, parts: list[Value], scope: Scope) -> Result:
        match sort, parts:
            case "name" | "word", [name]:
                # The empty name is that of the record whose field is being worked out.
                if lazy := scope.get(name) or ("" in scope and scope[""].value.fields.get(name)):
                    return self._force(lazy)
                return name if sort == "word" else self._global(name)
            case "field", [owner, name]:
                record = self.evaluate(owner, scope)
                return self._force(record.fields.get(name)) if isinstance(record, Record) else None
            case "new", _:
                return self._record(None, [[sort, *parts]], [], scope)
            case "list", _:
                items = [(part, self.evaluate(part, scope)) for part in parts]
                groups = [item if isinstance(part, list) and part[0] == "range" else [item] for part, item in items]
                return None if None in groups else [item for group in groups for item in group]
            case "#" | "!strconcat" | "!cast<string>", [first, *others]:
                if isinstance(head := self.evaluate(first, scope), list):
                    # After a list, a word is a name again.
                    lists = [
                        ["name", each[1]] if isinstance(each, list) and each[0] == "word" else each for each in others
                    ]
                    return self._apply("!listconcat", [head, *(self.evaluate(each, scope) for each in lists)])
                return as_text(head) + "".join(as_text(self.evaluate(each, scope)) for each in others)
            case "!if", [condition, then, otherwise]:
                return self._first_that_holds([condition, then, 1, otherwise], scope)
            case "!cond", _:
                return self._first_that_holds(parts, scope)
            case "!cast", [name]:
                result = self.evaluate(name, scope)
                return self._global(result) if isinstance(result, str) and GAP not in result else result
            case "!foreach" | "!filter", [["name", name], items, body]:
                if not isinstance(items := self.evaluate(items, scope), list):
                    return None
                results = [self.evaluate(body, {**scope, name: Lazy(item)}) for item in items]
                kept = [item for item, result in zip(items, results, strict=True) if result != 0]
                return results if sort == "!foreach" else kept
            case "!foldl", [first, items, ["name", total], ["name", name], body]:
                result, items = self.evaluate(first, scope), self.evaluate(items, scope)
                for item in items if isinstance(items, list) else ():
                    result = self.evaluate(body, {**scope, total: Lazy(result), name: Lazy(item)})
                return result if isinstance(items, list) else None
        return self._apply(sort, [self.evaluate(part, scope) for part in parts])

    def _apply(self, sort: str, operands: list[Result]) -> Result:
        if any(each is None or (isinstance(each, str) and GAP in each) for each in operands):
            return None
        with suppress(ArithmeticError, AttributeError, LookupError, TypeError, ValueError):  # Operands of a wrong type.
            if sort in _ON_NUMBERS and all(isinstance(each, int) for each in operands):
                return reduce(_ON_NUMBERS[sort], operands)
            return _ON_ANY[sort](*operands)
        return None

    def _first_that_holds(self, pairs: list[Value], scope: Scope) -> Result:
        for condition, value in zip(pairs[::2], pairs[1::2], strict=False):
            if (holds := self.evaluate(condition, scope)) != 0:
                return self.evaluate(value, scope) if isinstance(holds, int) else None
        return None

    def _global(self, name: str) -> Result:
        if name not in self._globals:
            self._globals[name] = Lazy(None)
            match self._entry_of(name, ("def", "defvar")):
                case ["defvar", value]:
                    self._globals[name] = Lazy(value, {})
                case ["def", _, bases, fields]:
                    self._globals[name] = Lazy(self._record(name, bases, fields, {}))
                case ["def"]:
                    self._globals[name] = Lazy(Record(name))
        return self._force(self._globals[name])

    def _record(self, name: str | None, bases: list[Value], fields: list[list[Any]], scope: Scope) -> Record:
        record = Record(name)
        own = {"": Lazy(record), "NAME": Lazy(name)}

        def inherit(bases: list[Value], scope: Scope, depth: int) -> None:
            for base in bases if depth < _DEEPEST else ():
                self.step()
                if entry := self._entry_of(base[1], ("class",)):
                    inner = self.arguments(entry[1], base, scope, {**own})
                    inherit(entry[2], inner, depth + 1)
                    record.fields.update((field, Lazy(value, inner)) for field, value in entry[3])

        inherit(bases, scope if name is None else own, self._depth)
        record.fields.update((field, Lazy(value, own)) for field, value in fields)
        return record
