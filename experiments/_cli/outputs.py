"""Where a command writes, and what it saves there. This is slow to import."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from agents.stored import read_bytes
from experiments._cli.options import OutputFlags
from experiments._cli.terminal import Terminal
from experiments._compare.descriptions import describe_recorded
from experiments._config.files import relative_to
from experiments._config.settings import Config
from experiments._outputs.folders import drafting, run_folder
from experiments._outputs.guards import check_replaceable, own_files
from experiments._report.inventory import inventory_blocks, inventory_document
from experiments._report.report import Report, check_formats, write_report
from experiments._text import as_text
from workloads import Workload
from workloads.io.files import write_atomically

CONFIG_FILE = "config.toml"


def figure_formats(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    formats = [] if names == ["none"] else list(dict.fromkeys(names))
    check_formats(formats)
    return formats


def announce(folder: Path, terminal: Terminal) -> None:
    report = folder / "report.html"
    terminal.note(f"Saved in {folder}" + (f"; open {report}" if report.exists() else ""))


def origin_of(config: Config, terminal: Terminal) -> Mapping[str, Any]:
    return {"command": terminal.command, "config": config.document()}


def config_file(config: Config, folder: Path) -> bytes:
    """Return the config with which `--config` repeats the run, from any directory."""
    return tomli_w.dumps(relative_to(config, folder)).encode(errors="backslashreplace")


def save_training_config(config: Config, folder: Path) -> None:
    """A resumed run keeps the one that it has, which it may be reading."""
    if not os.path.lexists(folder / CONFIG_FILE):
        write_atomically(folder / CONFIG_FILE, config_file(config, folder))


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
        with self.terminal.progress("Saving"), drafting(self.folder, self.terminal.inputs) as draft:
            write_report(report, draft, figure_formats(self.flags.figures))
            if config:
                write_atomically(draft / CONFIG_FILE, config_file(config, self.folder))
        if self.flags.as_json:
            self.terminal.json(report.document() | {"folder": str(self.folder)})
        announce(self.folder, self.terminal)


@contextmanager
def publishing(
    terminal: Terminal, flags: OutputFlags, command: str, config: Config | None = None
) -> Iterator[Publisher]:
    """Check and hold the run's folder, before the slow work starts.

    Pass the `config` if one will be saved, since users often have one of the same name.
    """
    figure_formats(flags.figures)
    with run_folder(flags.out, command, flags.overwrite, terminal.inputs) as folder:
        path = folder / CONFIG_FILE
        if config and path.is_file() and read_bytes(path) != config_file(config, folder):
            check_replaceable(path, CONFIG_FILE in own_files(folder), terminal.inputs)
        yield Publisher(terminal, flags, folder)


def show_inventory(workload: Workload, terminal: Terminal, as_json: bool) -> None:
    if not as_json:
        terminal.result(as_text(inventory_blocks(workload)))
        return
    if slots := describe_recorded(workload, workload.executors):
        terminal.facts({"Slots": slots})
    terminal.json(inventory_document(workload))
