"""Calling kernels from Python. Calls pass pointers, and numba is not even imported."""

import ctypes
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, cast, get_type_hints

import llvmlite.binding as llvm
import numpy as np

from sched_sim.jit import cache
from sched_sim.jit.kernels import F

_AT_ONCE = ["-m", "sched_sim.jit.compiler"]
# Compilers in the background wait for each other, which leaves a core to the run that goes on in
# the meantime. This is a script, so that one that waits has not yet loaded numpy and numba.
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
        self._queued_compiler: subprocess.Popen[bytes] | None = None
        self._urgent_compiler: subprocess.Popen[bytes] | None = None
        # Loading twice would free the first machine code under a thread that runs it.
        self._loading = threading.Lock()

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
        """Load the machine code. If there is none yet, compile it now or in the background."""
        if self._addresses or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            return bool(self._addresses)
        with self._loading:
            if self._addresses:
                return True
            if code := cache.read(self._path):
                self._load(code)
            elif wait:
                self._load(self._compile_now())
            elif not self._queued_compiler:
                self._queued_compiler = self._start_compiler(["-c", _IN_TURN, str(self._path)])
        return bool(self._addresses)

    def skip_the_queue(self) -> None:
        """If this library waits for its turn in the background, compile it at once."""
        if self._queued_compiler and not self._urgent_compiler and not self._path.exists():
            self._urgent_compiler = self._start_compiler(_AT_ONCE)

    @cached_property
    def _path(self) -> Path:
        return cache.path_for(self._entries)

    def _start_compiler(
        self, arguments: list[str], output: int = subprocess.DEVNULL
    ) -> "subprocess.Popen[bytes]":
        import cloudpickle  # features are lambdas

        # A user's `workloads.py` must not stand in for our package: -P keeps the working folder
        # from the front of the path, and the folder of our packages goes there.
        import_path = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as its_input:
            compiler = subprocess.Popen(
                [sys.executable, "-P", *arguments],
                stdin=its_input,
                stdout=output,
                stderr=output,
                env=os.environ | {"PYTHONPATH": import_path, "NUMBA_OPT": "0"},
                start_new_session=True,  # it outlives Ctrl-C and a short command, for the next run
            )
        with os.fdopen(writing, "wb") as pipe:
            cloudpickle.dump((self._path, self._entries), pipe)
        return compiler

    def _compile_now(self) -> bytes:
        """No run needs a core while this process waits, so all queued libraries compile too."""
        tell = _on_waiting.get() or (lambda _: None)
        tell(True)
        for library in list(_libraries.values()):
            library.skip_the_queue()
        if self._urgent_compiler:
            self._urgent_compiler.wait()
        try:
            if code := cache.read(self._path):
                return code
            compiler = self._start_compiler(_AT_ONCE, output=subprocess.PIPE)
            code, errors = compiler.communicate()
        finally:
            tell(False)
        if compiler.returncode:
            raise RuntimeError(f"the kernels did not compile:\n{errors.decode(errors='replace')}")
        return code

    def _load(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), cache.target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._addresses = {
            entry: self._engine.get_function_address(cache.symbol(index))
            for index, entry in enumerate(self._entries)
        }


# Machine code lasts as long as its Library, so each is kept until the process ends.
_libraries: dict[tuple[Any, ...], Library] = {}


def library_of(*entries: Any) -> Library:
    # Unlike `functools.cache`, `setdefault` gives two threads the same one.
    return _libraries.get(entries) or _libraries.setdefault(entries, Library(*entries))


def interpreted(function: F) -> F:
    return np.errstate(all="ignore")(function)  # hashes overflow on purpose


def _c_type(hint: Any) -> Any:
    if hint is type(None):
        return None
    if issubclass(hint, int | float):
        return {bool: ctypes.c_bool, float: ctypes.c_double}.get(hint, ctypes.c_int64)
    return ctypes.POINTER(hint) if issubclass(hint, ctypes.Structure) else ctypes.c_void_p
