"""What every part of the window shares: jobs, documents, the theme and small widgets."""
