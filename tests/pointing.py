"""Positions in test trees, given by the text that stands there."""


def position(text, marked):
    """The line and column of the `^` in `marked`, which without it occurs once in `text`."""
    plain = marked.replace("^", "")
    assert text.count(plain) == 1, f"{plain!r} occurs {text.count(plain)} times"
    before = text[: text.index(plain) + marked.index("^")]
    return before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1


def places(locations):
    return [f"{each.path}:{each.line}" for each in locations]
