"""Holding a command's folder, and replacing its files."""

import os
import shutil
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from experiments._outputs.guards import check_folder, check_replaceable, is_input, own_files
from experiments._outputs.listing import (
    PENDING,
    Digests,
    digests_of,
    finish_swap,
    list_path,
    write_list,
)
from experiments._report.kinds import KINDS
from experiments._report.report import Report, draw_report, write_report
from workloads import InputError
from workloads.io.errors import located
from workloads.io.files import exclusive, replace_file


@contextmanager
def run_folder(
    out: Path | None, command: str, overwrite: bool, inputs: Iterable[Path], owner: str = "run"
) -> Iterator[Path]:
    """Check and hold the folder, or a fresh one under `runs`, before the slow work starts."""
    if out:
        check_folder(out, overwrite, inputs, owner)
    folder = out or _fresh_folder(Path("runs", command))
    try:
        with exclusive(folder):
            finish_swap(folder)
            yield folder
    finally:
        if out is None:
            with suppress(OSError):  # succeeds only if nothing was written
                folder.rmdir()
                folder.parent.rmdir()


def _fresh_folder(stem: Path) -> Path:
    dated = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    with located(stem.parent):
        stem.parent.mkdir(exist_ok=True)
        for attempt in count(1):
            with suppress(FileExistsError):
                (folder := Path(dated if attempt == 1 else f"{dated}-{attempt}")).mkdir()
                break
    return folder


@contextmanager
def drafting(
    folder: Path, inputs: Sequence[Path] = (), owner: str = "run", *, adds: bool = False
) -> Iterator[Path]:
    """Yield a scratch folder, whose files replace all of the owner's if the block succeeds.

    If it `adds`, they replace only those of the same names.
    """
    draft = folder / f".{owner}.{os.getpid()}.partial"
    try:
        shutil.rmtree(draft, ignore_errors=True)  # a killed process may have had the same id
        with located(folder):
            draft.mkdir(parents=True)
        yield draft
        old = own_files(folder, owner)
        try:
            new = _checked_draft(draft, folder, old, inputs)
        except InputError as error:
            if adds or owner != "run":
                raise
            kept = draft.replace(_fresh_folder(folder / "new"))  # it may have taken hours
            raise InputError(f"{error}. The new run is kept in {kept}") from None
        _swap(draft, folder, owner, old, old | new if adds else new)
    except InputError as error:
        raise InputError(str(error).replace(str(draft), str(folder))) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checked_draft(draft: Path, folder: Path, old: Digests, inputs: Sequence[Path]) -> Digests:
    """Return the files that the owner will have. Those that would not change leave the draft."""
    names = [path.relative_to(draft).as_posix() for path in draft.rglob("*")]
    # Markers go last, so that the first run in a folder is whole once it can be recognised.
    new = digests_of(draft, sorted(names, key=lambda name: any(name == k.marker for k in KINDS)))
    unchanged = dict(digests_of(folder, new).items() & new.items())
    for name in new.keys() - unchanged.keys():
        check_replaceable(folder / name, name in old, inputs)
    for name in unchanged:
        (draft / name).unlink()
    kept = {name: digest for name, digest in old.items() if is_input(folder / name, inputs)}
    return kept | {name: new[name] for name in new if name in old or name not in unchanged}


def _swap(draft: Path, folder: Path, owner: str, old: Digests, new: Digests) -> None:
    write_list(list_path(draft, owner), new)
    with _undisturbed(), located(folder):
        if old and not list_path(folder, owner).exists():
            write_list(list_path(folder, owner), old)
        replace_file(draft, folder / PENDING)
        finish_swap(folder)


def save_report(report: Report, folder: Path, formats: Sequence[str]) -> None:
    with drafting(folder) as draft:
        write_report(report, draft, formats)


def redraw(
    report: Report, folder: Path, formats: Sequence[str], inputs: Sequence[Path] = ()
) -> None:
    with drafting(folder, inputs, adds=True) as draft:
        draw_report(report, draft, formats)


def remove_run(folder: Path) -> None:
    """Remove a saved run's files, and the folder if nothing else is in it."""
    with located(folder):
        for name in own_files(folder):
            (folder / name).unlink()
        list_path(folder, "run").unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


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
