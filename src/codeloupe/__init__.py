"""Code search and cross-reference for large source trees."""
