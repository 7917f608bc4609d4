"""Random draws that the generators share."""

from math import exp, log

from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return exp(rng.uniform(log(low), log(high)))


def between(rng: Generator, low: int, high: int) -> int:
    """Draw an integer from `low` to `high`, both included."""
    return int(rng.integers(low, high + 1))


def some_of(rng: Generator, choices: list[int], count: int) -> tuple[int, ...]:
    return tuple(sorted(choices[index] for index in rng.permutation(len(choices))[:count]))
