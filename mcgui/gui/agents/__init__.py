"""A user's own agent in the window: opening it, following its file, checking it, and showing what it says."""
