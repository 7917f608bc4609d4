from contextlib import nullcontext
from typing import Annotated

import typer

from experiments._cli.options import OutputFlags, option
from experiments._cli.terminal import Terminal


def validate(
    terminal: Terminal,
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="A Spark event log, or a folder or zip of them.")
    ],
    output: OutputFlags,
    scheduler: Annotated[
        str | None, option("For logs made with `deploy`. Default: the one that they name.", "NAME")
    ] = None,
) -> None:
    """Check how well the simulator predicts a Spark log.

    Each application is replayed on its own executors, with driver time fitted on other jobs than
    the one predicted. Logs made with the plug-in of `deploy` also show what it gained.
    With --json, files are written only if --out is given.
    """
    from experiments._cli import outputs
    from experiments._cli.commands.sources import read_source
    from experiments._folders import VALIDATION_FILE, replacing_run, write_json
    from experiments._validation import replay
    from experiments._validation.text import validation_blocks, validation_csv
    from workloads.io.files import write_atomically

    formats, saves = outputs.figure_formats(output.figures), output.out or not output.as_json
    with outputs.folder_for(output, "validate") if saves else nullcontext() as folder:
        workload = read_source(terminal, log, None)
        with terminal.progress("Replaying") as report:
            validation = replay.validate(workload, report, scheduler)
        if output.as_json:
            terminal.json(validation.document())
        else:
            terminal.show(validation_blocks(validation))
        if not folder:
            return
        with replacing_run(folder) as draft:
            write_json(draft / VALIDATION_FILE, validation.document())
            write_atomically(draft / "validation.csv", validation_csv(validation))
            if formats:
                from experiments._report.html.reports import write_validation_report

                write_validation_report(
                    validation, draft, formats, terminal.command, terminal.warnings
                )
    outputs.announce(folder, terminal)
