"""Definitions and references beside a compiler's. Run `python -m benchmarks.navigation --help`."""
