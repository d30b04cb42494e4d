"""Git, read through its own command line."""
