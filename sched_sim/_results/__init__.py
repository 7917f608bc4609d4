"""What a run produced, and the checks on it."""
