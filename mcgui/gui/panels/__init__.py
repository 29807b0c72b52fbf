"""Widgets that show a run: plots, scenes and the inspector."""
