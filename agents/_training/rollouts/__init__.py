"""Playing episodes, in workers."""
