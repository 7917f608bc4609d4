"""What a scheduler does, and why."""
