"""Sweeps: many configurations trained on the same seeds, with their scheduler, files, statistics and plots."""
