"""Where a command writes, and what it saves there. The simulator is imported late."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import tomli_w

from experiments._cli.options import OutputFlags
from experiments._cli.terminal import Terminal
from experiments._folders import check_formats, replacing_run, run_folder
from experiments._text import WIDTH
from workloads import InputError
from workloads.io.errors import located
from workloads.io.files import write_atomically

if TYPE_CHECKING:
    from experiments._compare.results import Results
    from experiments._config.settings import Config
    from experiments._sizing.answer import Answer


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
    from experiments._config.files import relative_to

    text = tomli_w.dumps(relative_to(config, folder))
    write_atomically((draft or folder) / "config.toml", text.encode(errors="backslashreplace"))


def folder_for(output: OutputFlags, kind: str) -> AbstractContextManager[Path]:
    figure_formats(output.figures)
    return run_folder(output.out, kind, output.overwrite)


def show_and_save(
    results: Results,
    config: Config,
    folder: Path,
    output: OutputFlags,
    terminal: Terminal,
    is_wide: bool,
) -> None:
    from experiments._report.group_tables import comparison_blocks
    from experiments._report.saving import write_comparison

    results = results.made_by(**origin_of(config, terminal), warnings=terminal.warnings)
    if not output.as_json:
        terminal.show(comparison_blocks(results, inf if is_wide else WIDTH), is_wide)
    with terminal.progress("Saving"), replacing_run(folder) as draft:
        write_comparison(results, draft, figure_formats(output.figures))
        save_config(config, folder, draft)


def draw_sizing(answer: Answer, folder: Path, formats: Sequence[str]) -> None:
    if formats:
        from experiments._report.html.reports import write_sizing_report

        write_sizing_report(answer, folder, formats)
