"""Java's rules, in layers: `types`, then `calls` (overloads and inference), `names` and `relations`."""

from codeloupe.navigation.rules.java.relations import Rules

__all__ = ["Rules"]
