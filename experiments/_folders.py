"""Run folders. A run is never overwritten unasked, nor before its successor is whole."""

import os
import re
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from workloads import InputError
from workloads.io.errors import located
from workloads.io.files import exclusive

_RUN_FILE, SWEEP_FILE, SIZE_FILE = "run.json", "sweep.json", "size.json"
VALIDATION_FILE, TRAINING_FILE = "validation.json", "training.json"
EXPLANATION_FILE, DIAGNOSIS_FILE = "explanation.json", "diagnosis.json"
CHALLENGE_FILE = "challenge.json"
_MARKERS = (_RUN_FILE, SWEEP_FILE, SIZE_FILE, VALIDATION_FILE, EXPLANATION_FILE, CHALLENGE_FILE)
_FIGURES = (
    r"(mean-jct|jct-distribution|jct-by-size|over-time|cluster-size|gantt-[\w-]+|sweep(-\d+)?"
    r"|trade-off-\d+|dag|sizes|size|validation|parallelism|decision|diagnosis)"
)
_OURS = re.compile(
    rf"{_FIGURES}\.(png|svg|pdf)|(run|results|sweep|size|validation|explanation|diagnosis)\.json"
    r"|(results|sequences|metrics|per-job|groups|applications|size|validation|parallelism)\.csv"
    r"|challenge\.json|(case-\d+|mix)\.toml"
    r"|jobs\.npz|config\.toml|report\.html|size-spark\.conf|size-pools\.xml|size-submit\.sh"
)


def our_files(folder: Path) -> list[Path]:
    """Return the files that saving a run here would replace or make stale, its marker first."""
    with located(folder):
        found = folder.iterdir() if folder.exists() else ()
        ours = [path for path in found if _OURS.fullmatch(path.name)]
    return sorted(ours, key=lambda path: (path.name not in _MARKERS, path))


def check_free(folder: Path, overwrite: bool) -> None:
    taken = our_files(folder)
    if (folder / TRAINING_FILE).exists():
        raise InputError(f"{folder}: holds a training run; choose another folder")
    if taken and not overwrite:
        what = "a run" if taken[0].name in _MARKERS else taken[0].name
        raise InputError(f"{folder}: already holds {what}; choose another folder, or --overwrite")


def clear_run(folder: Path) -> None:
    """Remove a saved run's files. Anything else in the folder stays."""
    old = our_files(folder)
    with located(folder):
        for path in old if old and old[0].name in _MARKERS else ():
            path.unlink()


@contextmanager
def replacing_run(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files replace the saved run if the block succeeds.

    The marker goes first and comes last, so a folder that has one holds one whole run.
    """
    draft = folder / f".run.{os.getpid()}.partial"
    try:
        yield draft
        new = our_files(draft)
        with _undisturbed():
            if new and new[0].name in _MARKERS:
                clear_run(folder)
            with located(folder):
                for path in reversed(new):
                    path.replace(folder / path.name)
    except InputError as error:
        raise InputError(str(error).replace(str(draft), str(folder))) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block has ended."""
    received: list[int] = []
    handlers = {}
    with suppress(ValueError):  # only the main thread gets signals
        for number in (signal.SIGINT, signal.SIGTERM):
            handlers[number] = signal.signal(number, lambda came, _: received.append(came))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for came in received:
            signal.raise_signal(came)


@contextmanager
def run_folder(out: Path | None, kind: str, overwrite: bool) -> Iterator[Path]:
    """Check and hold the folder, or a fresh one under `runs`, before the slow work starts."""
    folder = out or _fresh_folder(kind)
    try:
        check_free(folder, overwrite)
        with exclusive(folder):
            yield folder
    finally:
        if out is None:
            with suppress(OSError):  # succeeds only if nothing was written
                folder.rmdir()
                folder.parent.rmdir()


def _fresh_folder(kind: str) -> Path:
    stem = f"runs/{kind}-{datetime.now():%Y%m%d-%H%M%S}"
    with located("runs"):
        Path("runs").mkdir(exist_ok=True)
        for attempt in count(1):
            with suppress(FileExistsError):
                (folder := Path(stem if attempt == 1 else f"{stem}-{attempt}")).mkdir()
                break
    return folder
