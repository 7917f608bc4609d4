"""The built-in heuristics: a file for each one or family."""
