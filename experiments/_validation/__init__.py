"""The simulator's error on a user's own logs."""
