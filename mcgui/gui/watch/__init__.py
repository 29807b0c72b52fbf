"""The Watch workspace: one run, live."""
