"""What the actor is told about a decision."""
