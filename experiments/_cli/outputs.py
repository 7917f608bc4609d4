"""Where a command writes, and what it saves there. This is slow to import."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import tomli_w

from experiments._cli.options import OutputFlags
from experiments._cli.terminal import Terminal
from experiments._compare.descriptions import describe_recorded
from experiments._config.files import relative_to
from experiments._config.settings import Config
from experiments._folders import replacing_run, run_folder
from experiments._report.inventory import inventory_blocks, inventory_document
from experiments._report.report import Report, check_formats, write_report
from experiments._text import as_text
from workloads import InputError, Workload
from workloads.io.errors import located
from workloads.io.files import write_atomically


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


def origin_of(config: Config, terminal: Terminal) -> Mapping[str, Any]:
    return {"command": terminal.command, "config": config.document()}


def save_config(config: Config, folder: Path, draft: Path | None = None) -> None:
    """Write the config with which `--config` repeats the run, from any directory."""
    text = tomli_w.dumps(relative_to(config, folder))
    write_atomically((draft or folder) / "config.toml", text.encode(errors="backslashreplace"))


@dataclass(frozen=True)
class Publisher:
    terminal: Terminal
    flags: OutputFlags
    folder: Path

    def publish(self, report: Report, config: Config | None = None, is_wide: bool = False) -> None:
        """Print the report, and save it with the `config` that repeats it.

        Text comes at once, since drawing takes seconds. JSON comes when its folder is whole.
        """
        if not self.flags.as_json:
            self.terminal.show(report.blocks(is_wide), is_wide)
        with self.terminal.progress("Saving"), replacing_run(self.folder) as draft:
            write_report(report, draft, figure_formats(self.flags.figures))
            if config:
                save_config(config, self.folder, draft)
        if self.flags.as_json:
            self.terminal.json(report.document() | {"folder": str(self.folder)})
        announce(self.folder, self.terminal)


@contextmanager
def publishing(terminal: Terminal, flags: OutputFlags, command: str) -> Iterator[Publisher]:
    """Check and hold the run's folder, before the slow work starts."""
    figure_formats(flags.figures)
    with run_folder(flags.out, command, flags.overwrite) as folder:
        yield Publisher(terminal, flags, folder)


def show_inventory(workload: Workload, terminal: Terminal, as_json: bool) -> None:
    if not as_json:
        terminal.result(as_text(inventory_blocks(workload)))
        return
    if slots := describe_recorded(workload, workload.executors):
        terminal.facts({"Slots": slots})
    terminal.json(inventory_document(workload))
