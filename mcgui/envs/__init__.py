"""The problems: the car and Baird's counterexample."""
