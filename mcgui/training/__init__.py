"""Configurations, and the runs that carry them out. Every interface drives these same objects."""
