"""Keeps the index in step with its sources while a server runs, and tells questions when it has caught up."""
