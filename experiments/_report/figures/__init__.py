"""Figures, drawn with matplotlib's objects and none of pyplot's global state."""
