"""The actor as kernels, for rollouts and for use without torch."""
