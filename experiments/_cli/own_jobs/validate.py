from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments._cli.options import DEFAULT_FIGURES, Figures, Json, Overwrite, option
from experiments._cli.terminal import Terminal

if TYPE_CHECKING:
    from experiments._validation.results import Validation


def validate(
    terminal: Terminal,
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="A Spark event log, or a folder or zip of them.")
    ],
    out: Annotated[
        Path | None, option("For the results. Default: a new folder under runs/.", "DIR")
    ] = None,
    overwrite: Overwrite = False,
    figures: Figures = DEFAULT_FIGURES,
    as_json: Json = False,
) -> None:
    """Check how well the simulator predicts a Spark log.

    Each application is replayed on its own executors, with driver time fitted on other jobs than
    the one predicted. With --json, files are written only if --out is given.
    """
    from contextlib import ExitStack

    from experiments._cli import outputs
    from experiments._cli.own_jobs.sources import read_source
    from experiments._folders import run_folder
    from experiments._validation import replay as _validation
    from experiments._validation.text import validation_text

    formats = outputs.figure_formats(figures)
    with ExitStack() as stack:
        saves = out or not as_json
        folder = stack.enter_context(run_folder(out, "validate", overwrite)) if saves else None
        workload = read_source(terminal, log, None)
        with terminal.progress("Replaying") as report:
            validation = _validation.validate(workload, report)
        if as_json:
            terminal.json(validation.document())
        else:
            terminal.result(validation_text(validation))
        if folder:
            _save(validation, folder, formats)
            terminal.note(f"Saved in {folder}")


def _save(validation: "Validation", folder: Path, formats: list[str]) -> None:
    from experiments._compare.storage import write_json
    from experiments._folders import VALIDATION_FILE, clear_run
    from experiments._validation.text import validation_csv
    from workloads._internal import write_atomically

    clear_run(folder)
    write_json(folder / VALIDATION_FILE, validation.document())
    write_atomically(folder / "validation.csv", validation_csv(validation))
    if formats:
        from experiments._report.charts import save_chart
        from experiments._report.figures.validation import validation_chart

        save_chart(validation_chart(validation), folder, formats)
