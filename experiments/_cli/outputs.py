"""Checks and messages about where a command writes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from experiments._cli.terminal import Terminal
from experiments._folders import check_formats
from workloads import InputError
from workloads._internal import located


def figure_formats(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    formats = [] if names == ["none"] else list(dict.fromkeys(names))
    check_formats(formats)
    return formats


def check_writable(file: Path, overwrite: bool = True) -> None:
    """Fail now, and not after the slow work."""
    with located(file):
        if file.exists() and not file.is_file():
            raise InputError("is a folder or a device; name a file")
        if not overwrite and file.exists() and file.stat().st_size:
            raise InputError("already exists; choose another name, or --overwrite")
        TemporaryFile(dir=next(p for p in file.absolute().parents if p.exists())).close()


def check_not_an_input(file: Path, inputs: Iterable[str | None]) -> None:
    for name in filter(None, inputs):
        with suppress(OSError):  # one of the two does not exist
            if file.samefile(name):
                raise InputError(f"{file}: this run reads that file; choose another name")


def announce(folder: Path, terminal: Terminal) -> None:
    report = folder / "report.html"
    terminal.note(f"Saved in {folder}" + (f"; open {report}" if report.exists() else ""))
