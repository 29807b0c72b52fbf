"""Each plot described once, as data, and the matplotlib renderer that exports it."""
