"""A chain's diagram: `layouts` places the states and arrows, and `picture` adds a moment of a run."""
