"""Reads a TOML table into a dataclass whose fields are declared with `setting`."""

import dataclasses
from typing import Any

from codeloupe.errors import UsageError
from codeloupe.settings import values
from codeloupe.settings.secret import Secret
from codeloupe.settings.values import Kind, Spot
from codeloupe.text.decoding import compose


def setting(kind: Kind, default: Any = dataclasses.MISSING) -> Any:
    """A key of the file. One without a default is required."""
    return dataclasses.field(default=default, metadata={"kind": kind})


def secret(default: Any = dataclasses.MISSING) -> Any:
    """Stands for three keys, of which one may be given: NAME, NAME_file and NAME_env."""
    return dataclasses.field(default=default, metadata={"is_secret": True})


def section(shape: type) -> Any:
    return dataclasses.field(default_factory=shape, metadata={"kind": table(shape)})


def named_sections(shape: type) -> Any:
    """`[KEY.NAME]`, any number of times."""

    def read(value: Any, spot: Spot) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise spot.must_be(f"tables with names, each under a heading such as [{spot.key}.NAME]")
        for name in value:
            if name.strip() in ("", ".", "..") or not name.isprintable() or "/" in name or "=" in name:
                raise UsageError(f"a name in {spot.key} is empty or dots, or holds /, = or a control character")
        return {compose(name): table(shape)(each, spot.below(name)) for name, each in value.items()}

    return dataclasses.field(default_factory=dict, metadata={"kind": read})


def keys_of(shape: Any) -> list[str]:
    return [key for field in dataclasses.fields(shape) for key in _keys(field)]


def table(shape: Any) -> Kind:
    def read(value: Any, spot: Spot) -> Any:
        if not isinstance(value, dict):
            raise spot.must_be(f"a table, with keys such as {keys_of(shape)[0]}")
        for key in value:
            if key not in keys_of(shape):
                raise _unknown(key, keys_of(shape), spot)
        given = {}
        for field in dataclasses.fields(shape):
            keys = [key for key in _keys(field) if key in value]
            if len(keys) > 1:
                raise UsageError(f"{spot.key} has both {keys[0]} and {keys[1]}", hint="Keep one.")
            if keys:
                given[field.name] = _read(field, keys[0], value[keys[0]], spot.below(keys[0]))
            elif field.default is field.default_factory is dataclasses.MISSING:
                raise UsageError(f"{spot.key} needs {' or '.join(_keys(field))}")
        return shape(**given)

    return read


def _keys(field: dataclasses.Field[Any]) -> list[str]:
    if field.metadata.get("is_secret"):
        return [field.name, f"{field.name}_file", f"{field.name}_env"]
    return [field.name]


def _read(field: dataclasses.Field[Any], key: str, value: Any, spot: Spot) -> Any:
    if not field.metadata.get("is_secret"):
        return field.metadata["kind"](value, spot)
    if key.endswith("_file"):
        return Secret(values.path(value, spot), "file", spot.key)
    return Secret(values.text(value, spot), "env" if key.endswith("_env") else "", spot.key)


def _unknown(key: str, known: list[str], spot: Spot) -> UsageError:
    from difflib import get_close_matches

    near = get_close_matches(key.lower(), known, 1)
    hint = f"Did you mean {near[0]}?" if near else f"The keys here are {', '.join(known)}."
    return UsageError(f"unknown key {spot.below(key).key}", hint=hint)
