"""The problems: a file for each. What they share is in `base` and `chain`."""
