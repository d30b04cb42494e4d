"""Java's rules, in layers: `types` relates types, `calls` infers and picks overloads, and `names` finds names."""

from codeloupe.navigation.rules.java.names import Rules

__all__ = ["Rules"]
