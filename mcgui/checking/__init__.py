"""Whether a student's agent is a given method, and if not, what is wrong with it."""
