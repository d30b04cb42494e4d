"""Which records hold these terms? One small protocol, and the engines behind it."""

from codeloupe.engine.protocol import Engine


def open_engine(location: str) -> Engine:
    """The engine for an index at `location`. Nothing is created until something is written."""
    from codeloupe.engine.embedded import EmbeddedEngine

    return EmbeddedEngine(location)
