"""codeloupe's speed beside ripgrep, codesearch and Zoekt. Run it with `python -m benchmarks.speed TREE`."""
