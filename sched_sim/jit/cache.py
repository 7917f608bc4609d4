"""Object files on disk. A damaged or unwritable cache only costs a compilation."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from sched_sim.jit.kernels import fingerprint
from workloads import InputError
from workloads.io.files import write_atomically

_CHECKSUM_BYTES = 32


def symbol(index: int) -> str:
    return f"sched_sim_kernel_{index}"


def _processor() -> dict[str, str]:
    return {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(**_processor(), opt=3, jit=True)


def path_for(entries: Sequence[Any]) -> Path:
    compiler = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    # Each minor version of numba has its own of llvmlite, which is quicker to import.
    tools = sys.version, llvmlite.__version__, _processor(), os.environ.get("NUMBA_BOUNDSCHECK")
    key = repr((fingerprint(entries), len(entries), compiler, tools))
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("dag-sched-sim")
    return Path(folder, f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.o")


def read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def write(path: Path, code: bytes) -> None:
    with suppress(InputError):
        write_atomically(path, hashlib.sha256(code).digest() + code)


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Wait for any other process that compiles the same file."""
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield
