"""Lecturing: the controls of a presentation, and a rival beside the run."""
