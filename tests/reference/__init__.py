"""Naive, literal versions of what mcgui computes: dense numpy, written from the equations, sharing no code with it."""
