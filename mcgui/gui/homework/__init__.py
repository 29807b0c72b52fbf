"""The lecturer's two dialogs: Set an exercise, and Mark a class."""
