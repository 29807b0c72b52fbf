"""Learning methods: a file per method. What they share is in `parts`."""
