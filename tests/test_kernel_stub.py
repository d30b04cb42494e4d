"""mypy trusts `_core.pyi`, so the stub is held to the compiled module: the same names, with the same parameters."""

import ast
import inspect
from pathlib import Path

from codeloupe import _core

STUB = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text("utf-8"))


def declared(node):
    for child in node.body:
        if isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield child.name, child
        elif isinstance(child, ast.AnnAssign):
            yield child.target.id, child


def stub_parameters(function):
    """The name of each, and whether it has a default. A `*` comes before one that must be named."""
    arguments = function.args
    plain = [*arguments.posonlyargs, *arguments.args]
    found = [(each.arg, at >= len(plain) - len(arguments.defaults)) for at, each in enumerate(plain)]
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    found += [(f"*{each.arg}", default is not None) for each, default in named]
    return [each for each in found if each[0] not in ("self", "cls")]


def real_parameters(function):
    return [
        ("*" * (each.kind is each.KEYWORD_ONLY) + name, each.default is not each.empty)
        for name, each in inspect.signature(function).parameters.items()
        if name != "self" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def differences(node, real, prefix=""):
    names = dict(declared(node))
    yield from (f"{prefix}{name} is not in the stub" for name in vars(real) if name[0] != "_" and name not in names)
    for name, child in names.items():
        is_constructor = name in ("__init__", "__new__")
        member = real if is_constructor else getattr(real, name, None)
        if name[0] == "_" and not name.endswith("__"):
            continue  # It only describes types.
        if member is None:
            yield f"{prefix}{name} is not in the module"
        elif isinstance(child, ast.ClassDef):
            yield from differences(child, member, f"{name}.")
        elif isinstance(child, ast.FunctionDef) and (is_constructor or name[0] != "_"):
            if any(ast.unparse(each) == "property" for each in child.decorator_list) == callable(member):
                yield f"{prefix}{name} is a property in only one of them"
            elif callable(member) and stub_parameters(child) != real_parameters(member):
                yield f"{prefix}{name} takes {real_parameters(member)}, not {stub_parameters(child)}"


def test_the_stub_agrees_with_the_module():
    assert list(differences(STUB, _core)) == []


def test_a_wrong_stub_is_found_out():
    found = list(differences(ast.parse("def fold(text, more=1): ...\ndef absent(): ..."), _core))
    assert "absent is not in the module" in found
    assert "word_spans is not in the stub" in found
    assert any(each.startswith("fold takes") for each in found)
