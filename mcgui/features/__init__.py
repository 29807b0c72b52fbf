"""Features of a state: a file per kind."""
