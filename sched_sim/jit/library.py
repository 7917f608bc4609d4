"""Calling kernels from Python. Calls pass pointers, and numba is not even imported."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, cast, get_type_hints

import llvmlite.binding as llvm
import numpy as np

from sched_sim.jit import cache as disk
from sched_sim.jit.kernels import F

_AT_ONCE = ["-m", "sched_sim.jit.compiler"]
# Compilers in the background take turns, which leaves a core to the run that goes on meanwhile.
_IN_TURN = """
import io, pathlib, runpy, sys
sys.stdin = io.TextIOWrapper(io.BytesIO(sys.stdin.buffer.read()))
import filelock
with filelock.FileLock((path := pathlib.Path(sys.argv[1])).with_name("queue.lock")):
    if not path.exists():
        runpy.run_module("sched_sim.jit.compiler", run_name="__main__")
"""

Waiting = Callable[[bool], None]
_on_waiting: ContextVar[Waiting | None] = ContextVar("on_waiting", default=None)


@contextmanager
def on_compiling(tell: Waiting) -> Iterator[None]:
    """Within the block, call `tell(True)` before each wait for the compiler, and False after it."""
    token = _on_waiting.set(tell)
    try:
        yield
    finally:
        _on_waiting.reset(token)


class Library:
    """Kernels that are compiled together on first use, and can then be called from Python."""

    def __init__(self, *entries: Any) -> None:
        self._entries = entries
        self._addresses: dict[Any, int] = {}
        self._calls: dict[Any, Any] = {}
        self._compiler: subprocess.Popen[bytes] | None = None
        self._hurried: subprocess.Popen[bytes] | None = None

    def __getitem__(self, function: F) -> F:
        """Return the compiled form of an entry, once there is one."""
        if function not in self._calls:
            if not self.is_ready(wait=True):
                return interpreted(function)
            *arguments, result = map(_c_type, get_type_hints(function).values())
            self._calls[function] = ctypes.CFUNCTYPE(result, *arguments)(self.address(function))
        return cast(F, self._calls[function])

    def address(self, function: Any) -> int:
        return self._addresses[function]

    def link(self, tables: Any, name: str, function: Any) -> None:
        """Put an entry into a field of a Tables, for Python and compiled code alike."""
        setattr(tables, name, function)
        if self.is_ready(wait=True):
            tables.link(name, self.address(function))

    def is_ready(self, *, wait: bool) -> bool:
        """Load the machine code, or else start to compile it in the background."""
        if self._addresses or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            return bool(self._addresses)
        path = _path_for(self._entries)
        if code := disk.read(path):
            self._load(code)
        elif wait:
            self._load(self._compile_now(path))
        elif not self._compiler:
            self._compiler = self._start_compiler(subprocess.DEVNULL, ["-c", _IN_TURN, str(path)])
            _queued().append(self._hurry)
        return bool(self._addresses)

    def _start_compiler(self, output: int, arguments: list[str]) -> "subprocess.Popen[bytes]":
        import cloudpickle  # features are lambdas

        # In a session of its own it outlives Ctrl-C and a short command, whose next run gains.
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as its_input:
            compiler = subprocess.Popen(
                [sys.executable, *arguments],
                stdin=its_input,
                stdout=output,
                stderr=output,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_OPT": "0"},
                start_new_session=True,
            )
        with os.fdopen(writing, "wb") as pipe:
            cloudpickle.dump((_path_for(self._entries), self._entries), pipe)
        return compiler

    def _hurry(self) -> None:
        if not _path_for(self._entries).exists():
            self._hurried = self._start_compiler(subprocess.DEVNULL, _AT_ONCE)

    def _compile_now(self, path: Path) -> bytes:
        """With nothing else to do, compile all that is queued too, on every core."""
        tell = _on_waiting.get() or (lambda _: None)
        tell(True)
        while _queued():
            _queued().pop()()
        if self._hurried and not self._hurried.wait() and (code := disk.read(path)):
            tell(False)
            return code
        compiler = self._start_compiler(subprocess.PIPE, _AT_ONCE)
        code, errors = compiler.communicate()
        tell(False)
        if compiler.returncode:
            raise RuntimeError(f"the kernels did not compile:\n{errors.decode(errors='replace')}")
        return code

    def _load(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), disk.target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        found = map(self._engine.get_function_address, map(disk.symbol, range(len(self._entries))))
        self._addresses = dict(zip(self._entries, found, strict=True))


@cache
def library_of(*entries: Any) -> Library:
    """Machine code lasts as long as its Library, and this one lasts as long as the process."""
    return Library(*entries)


@cache
def _queued() -> list[Callable[[], None]]:
    return []


_path_for = cache(disk.path_for)


def interpreted(function: F) -> F:
    return np.errstate(all="ignore")(function)  # hashes overflow on purpose


def _c_type(hint: Any) -> Any:
    if hint is type(None):
        return None
    if issubclass(hint, int | float):
        return {bool: ctypes.c_bool, float: ctypes.c_double}.get(hint, ctypes.c_int64)
    return ctypes.POINTER(hint) if issubclass(hint, ctypes.Structure) else ctypes.c_void_p
