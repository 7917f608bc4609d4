"""The largest inputs that are accepted."""

MAX_SECONDS = 1e9  # about 32 years, which keeps sums of int64 microseconds far from overflow
MAX_ARRIVAL_S = 4e9  # float seconds are still exact to the microsecond
MAX_JOBS_PER_SEQUENCE = 100_000_000
MAX_HOLDS = 7  # limits that one task holds
MAX_CAPACITY = 1_000_000_000
