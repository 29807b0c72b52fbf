"""Running an agent that a student wrote, in plain Python."""
