"""What are this file's characters, lines and words? One definition, used by everything."""
