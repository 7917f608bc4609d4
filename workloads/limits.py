"""The largest inputs that are accepted."""

MAX_SECONDS = 1e9  # about 32 years, which keeps sums of int64 microseconds far from overflow
MAX_ARRIVAL_S = 4e9  # float seconds are still exact to the microsecond
MAX_JOBS_PER_SEQUENCE = 100_000_000
