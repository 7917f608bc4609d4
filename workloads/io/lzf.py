"""LZF decompression, compiled, because a loop over bytes is too slow in Python."""

import numba
import numpy as np


def expand(block: bytes, size: int) -> bytes | None:
    """Unpack one raw LZF block of `size` bytes, or return None if it is damaged."""
    target = np.empty(size, np.uint8)
    return target.tobytes() if _expand_into(np.frombuffer(block, np.uint8), target) else None


@numba.njit  # type: ignore[untyped-decorator]
def _expand_into(source: np.ndarray, target: np.ndarray) -> bool:
    # numba's int() would keep the bytes unsigned, so the indices are all made int64.
    read = written = np.int64(0)
    while read < len(source):
        control = np.int64(source[read])
        read += 1
        if control < 32:  # literal bytes follow
            count = control + 1
            if read + count > len(source) or written + count > len(target):
                return False
            for offset in range(count):
                target[written + offset] = source[read + offset]
            read += count
        else:  # a copy of earlier output, which may overlap what it writes
            count = (control >> 5) + 2
            if count == 9 and read < len(source):
                count += np.int64(source[read])
                read += 1
            if read == len(source):
                return False
            start = written - ((control & 31) << 8) - np.int64(source[read]) - 1
            read += 1
            if start < 0 or written + count > len(target):
                return False
            for offset in range(count):
                target[written + offset] = target[start + offset]
        written += count
    return bool(written == len(target))
