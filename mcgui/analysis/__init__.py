"""Making sense of runs: the optimum, stability on chains, and diagnoses of failure."""
