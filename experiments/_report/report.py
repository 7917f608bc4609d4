"""What every command's result can do, and the one place that writes it to a folder."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from agents.stored import parse_stored, read_bytes
from experiments._report.page import Page
from experiments._text import Blocks
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import unknown_name
from workloads.io.files import atomic_path, write_atomically

Stored = TypeVar("Stored", bound=Settings)

# Contents by file name. A dictionary is written as JSON, and an iterator piece by piece.
Files = dict[str, str | bytes | dict[str, Any] | Iterator[str]]

FIGURE_FORMATS = ("png", "svg", "pdf")


class Report(ABC):
    """A command's result. All that is shown follows from what is stored, so `plot` can redo it."""

    marker: ClassVar[str]  # the stored file that tells this kind of folder from the others

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    @abstractmethod
    def stored(self) -> Files:
        """The files that `load` reads."""

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """What `--json` prints."""

    @abstractmethod
    def blocks(self, is_full: bool = False) -> Blocks:
        """The answer and its tables: as much as suits a terminal, or all that suits a page."""

    def exports(self) -> Files:
        """Files for other programs, such as CSV."""
        return {}

    def page(self) -> Page | None:
        """Import the figures in here, since matplotlib takes longer to load than most runs."""
        return None


@dataclass(frozen=True)
class JsonReport(Report, Generic[Stored]):
    """A report that is stored as a single document, which `--json` also prints."""

    model: ClassVar[type[Any]]
    value: Stored

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_stored(folder / cls.marker, cls.model))

    def stored(self) -> Files:
        return {self.marker: self.document()}

    def document(self) -> dict[str, Any]:
        return self.value.model_dump(mode="json")


def read_stored(path: Path, model: type[Stored]) -> Stored:
    return parse_stored(read_bytes(path), path, model)


def check_formats(formats: Sequence[str]) -> None:
    if unknown := [name for name in formats if name not in FIGURE_FORMATS]:
        raise InputError(unknown_name("figure format", unknown[0], FIGURE_FORMATS))


def write_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, dict):
            write_atomically(folder / name, json.dumps(content, indent=2) + "\n")
        elif isinstance(content, str | bytes):
            write_atomically(folder / name, content)
        else:
            with atomic_path(folder / name) as scratch, scratch.open("wb") as file:
                file.writelines(piece.encode() for piece in content)


def write_report(report: Report, folder: Path, formats: Sequence[str]) -> None:
    write_files(report.stored(), folder)
    draw_report(report, folder, formats)


def draw_report(report: Report, folder: Path, formats: Sequence[str]) -> None:
    """Write all that follows from the stored files. Without `formats`, there is no page either."""
    write_files(report.exports(), folder)
    if formats and (page := report.page()):
        from experiments._report.html.page import write_page

        write_page(folder, formats, page, report.blocks(is_full=True))
