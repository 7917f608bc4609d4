"""The search for scenarios in which one scheduler loses to others."""
