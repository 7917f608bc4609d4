"""What a scheduler sees, and what it may answer."""
