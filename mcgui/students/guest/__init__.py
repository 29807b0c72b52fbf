"""The code that runs inside a "guest": the child process in which a user's program runs.

With `--python` that is the user's own Python, which need not have mcgui. So this package imports only itself, numpy and
the standard library, runs on Python 3.8, and sends the host nothing but built-in types.
"""
