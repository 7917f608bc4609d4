"""The checks that come before any file is written, and before the slow work."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

from experiments._outputs.listing import Digests, digests_of, finish_swap, list_path, listed_files
from experiments._outputs.older_runs import unlisted_files
from experiments._report.training import TrainingReport
from workloads import InputError
from workloads.io.errors import located


def own_files(folder: Path, owner: str = "run") -> Digests:
    """Return the files that a command wrote in the folder, and that nobody has changed since."""
    finish_swap(folder)
    with located(folder):
        if list_path(folder, owner).exists():
            return listed_files(list_path(folder, owner))
        return digests_of(folder, unlisted_files(folder, owner))


def is_input(path: Path, inputs: Iterable[Path]) -> bool:
    """Links and other spellings of a path do not hide it."""
    return path.exists() and any(each.exists() and path.samefile(each) for each in inputs)


def check_folder(
    folder: Path, overwrite: bool, inputs: Iterable[Path] = (), owner: str = "run"
) -> None:
    with located(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError("Not a directory")
        if is_input(folder, inputs):
            raise InputError("this command reads that folder; choose another one")
        if owner == "run" and (folder / TrainingReport.marker).exists():
            raise InputError("holds a training run; choose another folder")
        if not overwrite and (taken := own_files(folder, owner)):
            what = "a run" if owner == "run" else min(taken)
            raise InputError(f"already holds {what}; choose another folder, or --overwrite")


def check_replaceable(path: Path, is_own: bool, inputs: Iterable[Path]) -> None:
    """For a file inside a command's folder, where not even --overwrite reaches a user's own."""
    if is_input(path, inputs):
        raise InputError(f"{path}: this command reads that file; choose another folder")
    if os.path.lexists(path) and not is_own:
        cause = "sched-sim did not write this file, or it has changed since"
        raise InputError(f"{path}: {cause}; move it, or choose another folder")


def check_file(file: Path, overwrite: bool, inputs: Iterable[Path]) -> None:
    """For a single file that the user names."""
    with located(file):
        if file.exists() and not file.is_file():
            raise InputError("is a folder or a device; name a file")
        for source in inputs:
            if any(is_input(parent, [source]) for parent in file.resolve().parents):
                raise InputError(
                    f"is inside {source}, which this command reads; choose another place"
                )
            if file.exists() and is_input(file, source.rglob("*") if source.is_dir() else [source]):
                raise InputError("this command reads that file; choose another name")
        if not overwrite and file.exists() and file.stat().st_size:
            raise InputError("already exists; choose another name, or --overwrite")
        TemporaryFile(dir=next(p for p in file.absolute().parents if p.exists())).close()
