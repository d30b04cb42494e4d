"""What happened to a project's files: logs, commits, diffs and blame."""
