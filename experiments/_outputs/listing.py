"""A folder lists the files that a command wrote there, and swaps them as a whole.

New files are written into a draft, with their list. Renaming the draft to `PENDING` decides the
swap. From then on, whoever opens the folder next can finish it, so a crash loses neither run.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from agents.stored import parse_stored, read_bytes
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located
from workloads.io.files import replace_file, write_atomically

PENDING = ".sched-sim-pending"

Digests = dict[str, str]  # the SHA-256 of each file, by its path inside the folder


class _FileList(Settings):
    format: str = "dag-sched-sim file list"
    version: int = 1
    files: Digests


def list_path(folder: Path, owner: str) -> Path:
    """A folder may have several owners, such as a run and a deployment, each with its list."""
    return folder / f".sched-sim-{owner}.json"


def digests_of(folder: Path, names: Iterable[str]) -> Digests:
    """Links, and names that lead out of the folder, are left out like missing files."""
    digests = {}
    for name in names:
        path = folder / name
        if path.is_file() and path.resolve() == folder.resolve().joinpath(name):
            with located(path), path.open("rb") as file:
                digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return {name: digest for name, digest in digests.items() if not Path(name).is_absolute()}


def write_list(path: Path, files: Digests) -> None:
    write_atomically(path, _FileList(files=files).model_dump_json(indent=2) + "\n")


def _read_list(path: Path) -> Digests:
    return parse_stored(read_bytes(path), path, _FileList).files if path.exists() else {}


def listed_files(path: Path) -> Digests:
    """Return what a list names. A file that has changed since is the user's, and is left out."""
    listed = _read_list(path)
    return dict(sorted(digests_of(path.parent, listed).items() & listed.items()))


def finish_swap(folder: Path) -> None:
    """Move pending files into place, and only then remove the old ones that they do not replace."""
    pending = folder / PENDING
    if not pending.is_dir():
        return
    with located(folder):
        for new_list in pending.glob(list_path(pending, "*").name):
            old, new = listed_files(folder / new_list.name), _read_list(new_list)
            waiting = digests_of(pending, new)
            for name in waiting.keys() - old.keys():
                if os.path.lexists(folder / name):  # put there after a crash
                    raise InputError(f"{name} is in the way of a run that is half saved; move it")
            for name in waiting:
                (folder / name).parent.mkdir(exist_ok=True)
                replace_file(pending / name, folder / name)
            for name in old.keys() - new.keys():
                (folder / name).unlink()
            replace_file(new_list, folder / new_list.name)
        shutil.rmtree(pending)
