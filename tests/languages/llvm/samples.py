from pathlib import Path

DATA = Path(__file__).parent / "data"
MODERN = (DATA / "modern.ll").read_bytes()
OLD = (DATA / "old.ll").read_bytes()
FOLDS = (DATA / "folds.ll").read_bytes()


def line_at(text, offset):
    """The line around `offset`, stripped."""
    return text[text.rfind(b"\n", 0, offset) + 1 :].partition(b"\n")[0].strip().decode()


def line_number(text, offset):
    return text.count(b"\n", 0, offset) + 1
