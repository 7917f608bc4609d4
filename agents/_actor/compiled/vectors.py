"""The arithmetic of the compiled actor, on rows of float32 that are padded to whole Lanes."""

import numpy as np

from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import LANES, Lanes, Table, Vector, flat

Padded = Table[Lanes]
_ZERO, _ONE = np.float32(0), np.float32(1)


def padded(rows: int, width: int) -> np.ndarray:
    """Zeros, with no Lanes across two lines of the processor's cache."""
    shape = rows, -(-width // LANES), LANES
    memory = np.zeros(np.prod(shape) + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start - LANES].reshape(shape)


@inlined
def fill(out: Padded, value: float) -> None:
    for block in range(len(out)):
        for lane in range(LANES):
            flat(out)[block * LANES + lane] = np.float32(value)


@inlined
def add(out: Padded, x: Padded) -> None:
    for block in range(len(out)):
        out[block] += x[block]


@inlined
def copy(out: Padded, x: Padded) -> None:
    for block in range(len(out)):
        out[block] = x[block]


@inlined
def relu(x: Padded) -> None:
    for block in range(len(x)):
        x[block] = np.maximum(x[block], _ZERO)


@inlined
def softsign(x: Padded) -> None:
    for block in range(len(x)):
        x[block] /= _ONE + abs(x[block])


@inlined
def divide(x: Padded, count: int) -> None:
    for block in range(len(x)):
        x[block] /= np.float32(count)


@kernel
def accumulate(w: Table[Padded], first: int, x: Vector, out: Padded) -> None:
    """Add `x` times the rows of `w` from `first` on, and the bias row after them."""
    whole = len(x) - len(x) % 4
    for block in range(len(out)):
        total = out[block]
        for i in range(0, whole, 4):  # four rows a step, since additions to `total` go in turn
            a, b, c, d = w[first + i], w[first + i + 1], w[first + i + 2], w[first + i + 3]
            pair = x[i] * a[block] + x[i + 1] * b[block]
            total += pair + (x[i + 2] * c[block] + x[i + 3] * d[block])
        for i in range(whole, len(x)):
            total += x[i] * w[first + i][block]
        out[block] = total + w[first + len(x)][block]
