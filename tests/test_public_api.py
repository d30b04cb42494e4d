import codeloupe


def test_every_exported_name_loads():
    assert [getattr(codeloupe, name).__name__ for name in codeloupe.__all__] == codeloupe.__all__
    assert not hasattr(codeloupe, "Options")
