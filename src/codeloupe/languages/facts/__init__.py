"""What a file says about the meaning of its names: `model` is the vocabulary, and each language has a reader."""
