"""Orders and places the items of a layered drawing. It knows nothing of IR.

Items are numbered from 0. Each lies in one row, and a link joins two items in neighbouring rows.
"""

from bisect import bisect_right, insort
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import pairwise

_EFFORT = 60_000
"""Items times sweeps that ordering may spend: small graphs get every try, and huge ones stay near a second."""
_SWEEPS = 8


class Layers:
    def __init__(self, row_count: int) -> None:
        self.rows: list[list[int]] = [[] for _ in range(row_count)]
        self._room: list[float] = []
        self._is_wire: list[bool] = []
        self._above: list[list[int]] = []
        self._below: list[list[int]] = []
        self._companions: dict[int, list[int]] = {}

    def add(self, row: int, room: float, *, is_wire: bool = False, beside: int | None = None) -> int:
        """An item that takes `room` across. Runs of wires are kept straight; one `beside` another never leaves it."""
        item = len(self._room)
        self._room.append(room)
        self._is_wire.append(is_wire)
        self._above.append([])
        self._below.append([])
        (self.rows[row] if beside is None else self._companions.setdefault(beside, [])).append(item)
        return item

    def link(self, upper: int, lower: int) -> None:
        self._below[upper].append(lower)
        self._above[lower].append(upper)

    def place(self) -> list[float]:
        """Each item's centre. The leftmost edge is at 0, and no two items in a row overlap."""
        self.rows = self._ordered()
        if not self._room:
            return []
        # Brandes and Köpf: line items up with their median neighbours in four directions, and take the middle.
        tries = [self._aligned(downward, leftward) for downward in (True, False) for leftward in (True, False)]
        narrowest = min(tries, key=lambda xs: max(xs) - min(xs))
        shifts = [edge(narrowest) - edge(xs) for xs, edge in zip(tries, (min, max, min, max), strict=True)]
        shifted = ([x + shift for x in xs] for xs, shift in zip(tries, shifts, strict=True))
        centres = [sum(sorted(four)[1:3]) / 2 for four in zip(*shifted, strict=True)]
        left = min(x - room / 2 for x, room in zip(centres, self._room, strict=True))
        return [x - left for x in centres]

    def _ordered(self) -> list[list[int]]:
        """The order with the fewest crossings that sweeps of the barycentre rule meet."""
        best: tuple[int, list[list[int]]] | None = None
        for _, rows in zip(range(max(2, _EFFORT // (len(self._room) + 1))), self._orders(), strict=False):
            crossings = self._crossings(rows)
            if best is None or crossings < best[0]:
                best = crossings, rows
            if not crossings:
                break
        return best[1] if best else []

    def _orders(self) -> Iterator[list[list[int]]]:
        for side in (1, -1):
            rows = [[[item, *self._companions.get(item, ())][::side] for item in row] for row in self.rows]
            position = [0] * len(self._room)
            for sweep in range(_SWEEPS):
                neighbours = self._below if sweep % 2 else self._above
                for groups in reversed(rows) if sweep % 2 else rows:
                    pulls = [[position[each] for item in group for each in neighbours[item]] for group in groups]
                    slots = [slot for slot, pull in enumerate(pulls) if pull]
                    # Ties are turned round in every other pair of sweeps, to get out of a rut.
                    turn = -1 if sweep % 4 > 1 else 1
                    ranked = sorted((sum(pulls[slot]) / len(pulls[slot]), turn * slot, groups[slot]) for slot in slots)
                    for slot, (_, _, group) in zip(slots, ranked, strict=True):
                        groups[slot] = group
                    for at, item in enumerate(item for group in groups for item in group):
                        position[item] = at
                yield [[item for group in groups for item in group] for groups in rows]

    def _crossings(self, rows: list[list[int]]) -> int:
        position = {item: at for row in rows for at, item in enumerate(row)}
        count = 0
        for row in rows:
            seen: list[int] = []
            for item in row:
                for at in sorted(position[each] for each in self._below[item]):
                    count += len(seen) - bisect_right(seen, at)
                    insort(seen, at)
        return count

    def _aligned(self, downward: bool, leftward: bool) -> list[float]:
        rows = [row if leftward else row[::-1] for row in (self.rows if downward else self.rows[::-1])]
        before = self._above if downward else self._below
        position = {item: at for row in rows for at, item in enumerate(row)}
        root = list(range(len(self._room)))
        for row in rows:
            # An item may not line up across a run of wires, so each learns where the next such run comes from.
            limit, limits = len(root), []
            for item in reversed(row):
                wires = [each for each in before[item] if self._is_wire[each]] if self._is_wire[item] else []
                limits.append((wires, limit))
                limit = position[wires[0]] if wires else limit
            taken = -1
            for item, (wires, limit) in zip(row, reversed(limits), strict=True):
                near = wires or sorted(before[item], key=position.__getitem__)
                for median in near[(len(near) - 1) // 2 : len(near) // 2 + 1]:
                    if taken < position[median] and (wires or position[median] < limit):
                        root[item], taken = root[median], position[median]
                        break
        xs = self._compacted(rows, root)
        return [xs[each] if leftward else -xs[each] for each in root]

    def _compacted(self, rows: list[list[int]], root: list[int]) -> dict[int, float]:
        """The place of each column of lined-up items: as far left as it can go, then up to its right neighbour."""
        to_right: dict[int, dict[int, float]] = {each: {} for each in root}
        for row in rows:
            for left, right in pairwise(row):
                gaps = to_right[root[left]]
                gaps[root[right]] = max(gaps.get(root[right], 0), (self._room[left] + self._room[right]) / 2)
        from_right = list(TopologicalSorter(to_right).static_order())
        xs = dict.fromkeys(from_right, 0.0)
        for column in reversed(from_right):
            for right, gap in to_right[column].items():
                xs[right] = max(xs[right], xs[column] + gap)
        for column in from_right:
            xs[column] = min((xs[right] - gap for right, gap in to_right[column].items()), default=xs[column])
        return xs
