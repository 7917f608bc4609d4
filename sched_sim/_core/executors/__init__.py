"""What executors do: idle, move, run tasks, leave and fail."""
