"""Several schedulers on the same job sequences."""
