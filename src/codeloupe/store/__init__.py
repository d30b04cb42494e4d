"""How projects, files and their text are laid out in an engine's records. `indexing` writes them; the rest reads."""
