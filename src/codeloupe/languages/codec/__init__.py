"""The stored form of a file's symbols. `reader` describes the format, and only `writer` needs NumPy."""
