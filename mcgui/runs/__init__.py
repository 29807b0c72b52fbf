"""Starting a run of any kind, built in or a user's, and moving along it: its timeline, checkpoints and rival."""
