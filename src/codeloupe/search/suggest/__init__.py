"""What could the user mean? Completion, spelling corrections and the file finder."""
