"""A comparison at each value of some settings."""
