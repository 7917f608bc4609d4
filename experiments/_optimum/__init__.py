"""Lower bounds, exact optima, and the schedulers' gaps to them."""
