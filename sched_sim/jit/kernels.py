"""Kernels: annotated functions that run as plain Python, or as machine code once compiled.

They work on `tables`, never allocate and never raise. docs/kernels.md says what one may hold.
"""

import dis
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from types import CodeType, FunctionType
from typing import Any, TypeVar, get_args

import numpy as np

from sched_sim.jit.tables import fields_of, flat, prefetch

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    function.is_inlined = False  # type: ignore[attr-defined]
    return function


def inlined(function: F) -> F:
    """Mark a kernel that is too small or too hot to be worth a call."""
    function.is_inlined = True  # type: ignore[attr-defined]
    return function


def is_kernel(value: object) -> bool:
    return isinstance(value, FunctionType) and hasattr(value, "is_inlined")


def globals_of(function: Any) -> dict[str, Any]:
    """The kernels, types and constants that a function names."""
    known = function.__globals__
    return {name: known[name] for name in function.__code__.co_names if name in known}


def check_globals(function: Any) -> None:
    """Refuse what `fingerprint` cannot follow, since the cache would keep its first value."""
    named = globals_of(function)
    for instruction in dis.get_instructions(function):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL" and not _is_fingerprinted(named.get(name)):
            raise TypeError(
                f"the kernel {function.__module__}.{function.__name__} reads `{name}`, and would "
                "miss a change to it. A kernel may name numbers, types, kernels, math and numpy: "
                "import a constant by its own name, and pass an array as a table."
            )


def _is_fingerprinted(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_fingerprinted, value))
    if value is None or isinstance(value, int | float | np.number | type):
        return True
    return is_kernel(value) or any(value is known for known in (math, np, flat, prefetch))


def reachable(entries: Iterable[Any]) -> list[Any]:
    """The entries, and then every kernel that they call."""
    found = list(dict.fromkeys(entries))
    for function in found:
        found += [v for v in globals_of(function).values() if is_kernel(v) and v not in found]
    return found


def fingerprint(entries: Iterable[Any]) -> str:
    """Hash all that the machine code follows from: bytecode, constants and memory layouts."""
    functions, seen = reachable(entries), set[type]()

    def describe(value: Any) -> Iterator[object]:
        if is_kernel(value):
            yield functions.index(value)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_consts, value.co_names
        elif isinstance(value, type) and issubclass(value, IntEnum):
            yield list(value)
        elif isinstance(value, type) and value not in seen:
            seen.add(value)
            yield value.__name__, list(fields_of(value))
            yield from describe(list(fields_of(value).values()))
        elif isinstance(value, list) or get_args(value):
            for part in value if isinstance(value, list) else get_args(value):
                yield from describe(part)
        else:
            yield getattr(value, "__name__", None) or value

    parts = [
        [f.is_inlined, f.__code__, *f.__annotations__.values(), *globals_of(f).values()]
        for f in functions
    ]
    return hashlib.sha256(repr(list(describe(parts))).encode()).hexdigest()
