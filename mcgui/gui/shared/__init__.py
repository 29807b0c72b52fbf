"""What every part of the window shares: jobs, documents, exports, dialogs, the theme and small widgets."""
