"""Regexes and exact text: read in ripgrep's syntax, decided by RE2, and summed up as what a match must contain."""

from codeloupe.patterns.need import AllOf, AnyOf, Bounded, Need, Streak
from codeloupe.patterns.pattern import Pattern, check_regex, compile_pattern, has_capital

__all__ = ["AllOf", "AnyOf", "Bounded", "Need", "Pattern", "Streak", "check_regex", "compile_pattern", "has_capital"]
