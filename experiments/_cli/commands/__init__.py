"""A thin file per command: it reads its flags, computes a value and publishes it."""
