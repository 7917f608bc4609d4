"""The arithmetic of the compiled actor, on rows of float32."""

import numpy as np

from sched_sim._internal import Matrix, Vector, inlined, kernel

_ZERO, _ONE = np.float32(0), np.float32(1)


@inlined
def fill(out: Vector, value: float) -> None:
    for column in range(len(out)):
        out[column] = np.float32(value)


@inlined
def add(out: Vector, x: Vector) -> None:
    for column in range(len(out)):
        out[column] += x[column]


@inlined
def copy(out: Vector, x: Vector) -> None:
    for column in range(len(out)):
        out[column] = x[column]


@inlined
def relu(x: Vector) -> None:
    for column in range(len(x)):
        x[column] = max(x[column], _ZERO)


@inlined
def softsign(x: Vector) -> None:
    for column in range(len(x)):
        x[column] /= _ONE + abs(x[column])


@kernel
def accumulate(w: Matrix, first: int, x: Vector, out: Vector) -> None:
    """Add `x` times the rows of `w` from `first` on, and the bias row after them."""
    whole = len(x) - len(x) % 4
    for i in range(0, whole, 4):  # four rows a pass, as storing `out` is what takes the time
        a, b, c, d = w[first + i], w[first + i + 1], w[first + i + 2], w[first + i + 3]
        xa, xb, xc, xd = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(len(out)):
            out[j] += (xa * a[j] + xb * b[j]) + (xc * c[j] + xd * d[j])
    for i in range(whole, len(x)):
        for j in range(len(out)):
            out[j] += x[i] * w[first + i][j]
    add(out, w[first + len(x)])


@inlined
def divide(x: Vector, count: int) -> None:
    for column in range(len(x)):
        x[column] /= np.float32(count)
