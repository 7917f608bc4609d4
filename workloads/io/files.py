"""Writing files so that a crash leaves the old content or the new, and one writer at a time."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workloads.io.errors import InputError

LOCK_FILE = ".sched-sim.lock"
_SCRATCH = re.compile(r"\..*\.\d+\.partial(\.\w+)?")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` when the block succeeds."""
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():  # its mode may be private, so the new content is too until it has that
            scratch.touch(0o600)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        replace_file(scratch, path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def replace_file(source: Path, target: Path) -> None:
    """Rename `source`. It takes the mode of the file that it replaces."""
    with suppress(FileNotFoundError):
        shutil.copymode(target, source)
    source.replace(target)
    _sync_names(target.parent)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be written: {error.strerror or error}")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold the folder against other processes. If it is new and stays empty, it goes again."""
    from filelock import FileLock, Timeout  # slow to import, and readers do without it

    lock = FileLock(folder / LOCK_FILE)
    try:
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another process is writing to this folder") from None
    except OSError as error:
        raise cannot_write(folder, error) from None
    try:
        _remove_scratch_files(folder)
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _remove_scratch_files(folder: Path) -> None:
    """Clear up after a writer that was killed."""
    with suppress(OSError):
        for path in folder.iterdir():
            if _SCRATCH.fullmatch(path.name):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _sync_names(folder: Path) -> None:
    """After a power cut, a later file must not be there without an earlier one."""
    with suppress(OSError):  # not every system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))
