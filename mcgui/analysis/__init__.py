"""Making sense of runs: the optimum, the working of an update, diagnoses and statistics."""
