"""The commands that run schedulers and show the results."""
