"""Run folders, which are never overwritten unasked."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from workloads import InputError
from workloads._internal import exclusive, located, unknown_name

FIGURE_FORMATS = ("png", "svg", "pdf")
RUN_FILE, SWEEP_FILE, SIZE_FILE = "run.json", "sweep.json", "size.json"
VALIDATION_FILE, TRAINING_FILE = "validation.json", "training.json"
_MARKERS = (RUN_FILE, SWEEP_FILE, SIZE_FILE, VALIDATION_FILE)
_FIGURES = (
    r"(mean-jct|jct-distribution|jct-by-size|over-time|cluster-size|gantt-[\w-]+|sweep(-\d+)?"
    r"|dag|sizes|size|validation)"
)
_OURS = re.compile(
    rf"{_FIGURES}\.(png|svg|pdf)|(run|results|sweep|size|validation)\.json"
    r"|(results|sequences|per-job|groups|applications|size|validation)\.csv"
    r"|jobs\.npz|config\.toml|report\.html|size-spark\.conf|size-pools\.xml"
)


def check_formats(formats: Sequence[str]) -> None:
    for name in set(formats) - set(FIGURE_FORMATS):
        raise InputError(unknown_name("figure format", name, FIGURE_FORMATS))


def our_files(folder: Path) -> list[Path]:
    """Return the files that saving a run here would replace or make stale."""
    with located(folder):
        found = folder.iterdir() if folder.exists() else ()
        return sorted(path for path in found if _OURS.fullmatch(path.name))


def check_free(folder: Path, overwrite: bool) -> None:
    taken = our_files(folder)
    if (folder / TRAINING_FILE).exists():
        raise InputError(f"{folder}: holds a training run; choose another folder")
    if taken and not overwrite:
        what = "a run" if any(path.name in _MARKERS for path in taken) else taken[0].name
        raise InputError(f"{folder}: already holds {what}; choose another folder, or --overwrite")


def clear_run(folder: Path, keep: str | None = None) -> None:
    """Remove a saved run's files, its marker first. Anything else in the folder stays."""
    markers = [folder / name for name in _MARKERS if (folder / name).exists()]
    with located(folder):
        for path in [*markers, *our_files(folder)] if markers else ():
            if path.name != keep:
                path.unlink(missing_ok=True)


@contextmanager
def run_folder(out: Path | None, kind: str, overwrite: bool) -> Iterator[Path]:
    """Check and hold the folder, or a fresh one under `runs`, before the slow work starts."""
    if out is not None:
        check_free(out, overwrite)
    with located(out or "runs"):
        is_new = out is None or not out.exists()
        folder = out or _fresh_folder(kind)
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    try:
        with exclusive(folder):
            yield folder
    finally:
        if is_new:
            with suppress(OSError):  # succeeds only if nothing was written
                folder.rmdir()
                if out is None:
                    folder.parent.rmdir()


def _fresh_folder(kind: str) -> Path:
    stem = f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"
    Path("runs").mkdir(exist_ok=True)
    attempts = count(1)
    while True:
        attempt = next(attempts)
        folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
