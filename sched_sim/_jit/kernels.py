"""How kernels are compiled and cached."""

import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counts, which would otherwise cost two
# atomic operations per array of the state on every call. Callers rule out division by zero.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Mark a function that other kernels call. Python calls it through `compiled`."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Mark a kernel that is too small or too hot to be worth a call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def compiled(function: F) -> F:
    """Return a kernel in a form that Python can call, compiled on first use and cached on disk."""
    return cast(F, _entry_point(function))


def compiled_once(function: F) -> F:
    """Like `compiled`, for a kernel whose arguments always have the same types.

    Only the first call looks at them, which otherwise takes longer than the rest of a call.
    """
    return cast(F, _single_version(function))


@cache
def _single_version(function: Any) -> Any:
    dispatcher, version = _entry_point(function), None

    def call(*arguments: Any) -> Any:
        nonlocal version
        version = version or dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return version(*arguments)

    return function if numba.config.DISABLE_JIT else call


@cache
def _entry_point(function: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(**_OPTIONS)(function.py_func)
    # numba notices changes to the function's own file only, so the folder's name covers the rest.
    previous = numba.config.CACHE_DIR
    base = previous or platformdirs.user_cache_path("dag-sched-sim")
    numba.config.CACHE_DIR = os.fspath(Path(base, _fingerprint(function.py_func)))
    try:
        if _is_writable(Path(numba.config.CACHE_DIR)):
            dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = previous
    return dispatcher


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _fingerprint(function: Any) -> str:
    """Hash the files of the kernels that this one can reach, and of the rows that they share."""
    reached, frontier = {function}, [function]
    while frontier:
        named = {
            getattr(value, "py_func", function) for value in frontier.pop().__globals__.values()
        }
        frontier += named - reached
        reached |= named
    files = {Path(inspect.getfile(each)) for each in reached}
    root = Path(__file__).parents[2]
    files |= {*root.glob("sched_sim/_core/**/*.py"), *root.glob("agents/_actor/compiled/*.py")}
    sources = sorted(path.read_bytes() for path in {*files, root / "workloads/_model/packed.py"})
    sources.append(repr(numba.config.BOUNDSCHECK).encode())
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]
