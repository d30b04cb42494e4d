"""codeloupe's speed beside Zoekt, ripgrep and tgrep. Run it with `python -m benchmarks.speed TREE`."""
