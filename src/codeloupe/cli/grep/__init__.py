"""`codeloupe grep`: ripgrep's flags and output, answered from the index."""

from codeloupe.cli.grep.command import main

__all__ = ["main"]
