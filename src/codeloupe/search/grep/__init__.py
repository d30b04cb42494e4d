"""Every matching line, unranked, by the rules of ripgrep."""
