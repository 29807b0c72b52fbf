"""Features of the car's state: a file per kind."""
