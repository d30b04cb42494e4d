"""Bounds on what a result repeats. A tree's author chooses how long its names are, and how many it has."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def leading(items: Iterable[T], most: int, size_of: Callable[[T], int], most_size: int) -> list[T]:
    """The first `most` items, or fewer if their sizes add up to over `most_size`. Never none of some."""
    taken: list[T] = []
    for item in islice(items, most):
        most_size -= size_of(item)
        if taken and most_size < 0:
            break
        taken.append(item)
    return taken
