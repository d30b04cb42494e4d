import dataclasses
import inspect
import typing

import pytest

import codeloupe


def test_every_exported_name_loads():
    assert [getattr(codeloupe, name).__name__ for name in codeloupe.__all__] == codeloupe.__all__
    assert not hasattr(codeloupe, "Options")


def test_the_exports_are_the_errors_and_the_types_that_index_leads_to():
    exported = {name: getattr(codeloupe, name) for name in codeloupe.__all__}
    reached = {codeloupe.Index}

    def visit(hint):
        for part in hint if isinstance(hint, list) else typing.get_args(hint):
            visit(part)
        if inspect.isclass(hint) and hint.__module__.startswith("codeloupe") and hint not in reached:
            reached.add(hint)
            assert dataclasses.is_dataclass(hint)
            visit(list(typing.get_type_hints(hint).values()))

    for name, method in inspect.getmembers(codeloupe.Index, inspect.isfunction):
        if not name.startswith("_"):
            visit(list(typing.get_type_hints(method, localns=exported).values()))
    assert reached == {each for each in exported.values() if not issubclass(each, codeloupe.CodeloupeError)}


def test_a_negative_number_of_workers_is_refused(tmp_path):
    with pytest.raises(codeloupe.UsageError, match="negative"):
        codeloupe.Index(tmp_path / "index").update(workers=-1)
