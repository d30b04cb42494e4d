"""What OpenGrok's bookmarks, scripts and clients expect."""
