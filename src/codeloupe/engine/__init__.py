"""Which records hold these terms? One small protocol, and the engines behind it."""

from typing import TYPE_CHECKING

from codeloupe.engine.protocol import Engine

if TYPE_CHECKING:
    from codeloupe.settings import Cluster


def is_address(location: str) -> bool:
    """Whether `location` names an index on a cluster, and not a folder."""
    return location[:8].lower().startswith(("http://", "https://"))


def open_engine(location: str, cluster: "Cluster | None" = None) -> Engine:
    """The engine for an index at `location`. Nothing is created until something is written."""
    if is_address(location):
        from codeloupe.engine.opensearch import OpenSearchEngine

        return OpenSearchEngine(location, cluster)
    from codeloupe.engine.embedded import EmbeddedEngine

    return EmbeddedEngine(location)
