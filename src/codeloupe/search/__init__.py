"""Plan, match, rank, page. The index narrows and the matcher decides."""
