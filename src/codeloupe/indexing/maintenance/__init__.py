"""Work on a whole index: checking and repairing it, copying it, and migrating it to a new format."""
