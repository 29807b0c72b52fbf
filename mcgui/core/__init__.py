"""Parameter declarations, the state of a run, and random numbers."""
