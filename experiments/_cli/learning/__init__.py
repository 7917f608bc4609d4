"""The commands that fit schedulers and look into them."""
