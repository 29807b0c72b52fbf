"""The command line: a file per command. Each imports what it needs only when it runs."""
