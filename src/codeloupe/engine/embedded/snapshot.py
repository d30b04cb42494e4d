"""One commit of the embedded index, which the kernel searches."""

from collections.abc import Collection, Sequence

from codeloupe._core import Snapshot
from codeloupe.engine.plan import Field, Plan
from codeloupe.engine.protocol import Hit, Hits, Order


class EmbeddedSnapshot:
    def __init__(self, native: Snapshot) -> None:
        self._native = native

    def find(self, plan: Plan, order: Order = "any", *, start: int = 0, expect: int | None = None) -> Hits:
        hits = self._native.find(plan, order, start, expect)
        return Hits(len(hits), hits)

    def count(self, plan: Plan) -> int:
        return self._native.count(plan)

    def get(self, key: str) -> Hit | None:
        return self._native.get(key)

    def terms(self, fields: Sequence[Field], letters: Sequence[str], within: Plan, limit: int) -> list[tuple[str, int]]:
        return self._native.terms(fields, list(letters), within, limit)

    def overlaid(self, top: "EmbeddedSnapshot", keys: Collection[str]) -> "EmbeddedSnapshot":
        """This snapshot without the records of `keys`, and with those of `top`."""
        return EmbeddedSnapshot(self._native.overlaid(top._native, list(keys)))
