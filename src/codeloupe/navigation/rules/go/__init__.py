"""Go's rules, in layers: `types` evaluates terms, `names` finds names, and `interfaces` says what implements what."""

from codeloupe.navigation.rules.go.interfaces import Rules

__all__ = ["Rules"]
