"""Slots: integers that rise with names, so that an engine can break ties in name order by comparing numbers.

Ordering hits by text costs tantivy 20 µs for each hit of each segment, and by an integer next to nothing. A name
keeps its slot for life and newcomers share the gaps. Once a gap is used up, neighbours share a slot; that only
loosens the order among equally relevant hits.
"""

from collections.abc import Iterable, Mapping

PROJECT_SLOT_BITS = 22
FILE_SLOT_BITS = 38


def new_slots(taken: Mapping[str, int], names: Iterable[str], bits: int) -> dict[str, int]:
    """A slot below `2**bits` for each of `names`, the same as before for those in `taken`."""
    slots = {name: taken.get(name, -1) for name in names}
    fresh = [name for name, slot in slots.items() if slot < 0]
    if not fresh:
        return slots
    low, waiting = 0, list[str]()
    for name in sorted([*taken, *fresh]):
        if name in taken:
            step = (taken[name] - low) // (len(waiting) + 1)
            slots.update((new, low + step * at) for at, new in enumerate(waiting, 1))
            low, waiting = taken[name], []
        else:
            waiting.append(name)
    # Names often arrive in order, one update at a time, so the open end is spent sparingly.
    step = min(((1 << bits) - 1 - low) // (len(waiting) + 1), 1 << bits // 2 + 1)
    slots.update((new, low + step * at) for at, new in enumerate(waiting, 1))
    return slots
