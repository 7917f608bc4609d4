"""List schedulers that plan each task's executor and time in advance."""
