"""Reads a file's stored symbols. `kernel/src/symbols` describes the format."""
