"""Tables in Markdown, so that a run can be pasted into the docs."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    value: float
    bound: float
    is_floor: bool = False


def table(title, heading, rows):
    print(f"\n## {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def ms(seconds):
    return "" if seconds is None else f"{seconds * 1000:,.{int(seconds < 0.1)}f} ms"


def ratio(ours, theirs):
    """`1/50` if ours is a small part of theirs, and otherwise `1.25×`."""
    if ours is None or theirs is None:
        return ""
    return f"1/{theirs / ours:.{int(theirs / ours < 10)}f}" if theirs / ours >= 2 else f"{ours / theirs:.2f}×"


def print_targets(targets):
    rows = []
    for name, value, bound, is_floor in targets:
        is_met = value >= bound if is_floor else value <= bound
        goal = f"at {'least' if is_floor else 'most'} {bound:g}"
        rows.append([name, f"{value:.2f}", goal, "yes" if is_met else "**no**"])
    if rows:
        table("Targets", ["Ours over the peer's", "Measured", "Target", "Met"], rows)
