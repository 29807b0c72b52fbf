"""Configurations and training runs, which the window, the command line and the Python API all use."""
