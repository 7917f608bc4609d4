from typing import Annotated

import typer

from experiments._cli.options import OutputFlags, option
from experiments._cli.terminal import Terminal


def validate(
    terminal: Terminal,
    log: Annotated[
        str,
        typer.Argument(metavar="LOG", help="Spark event logs, or the history of an Airflow."),
    ],
    output: OutputFlags,
    scheduler: Annotated[
        str | None, option("For logs made with `deploy`. Default: the one that they name.", "NAME")
    ] = None,
) -> None:
    """Check how well the simulator predicts a Spark log, or Airflow's runs.

    A Spark application is replayed on its own executors, with driver time fitted on other jobs than
    the one predicted. Logs made with the plug-in of `deploy` also show what it gained.
    """
    from experiments._cli import inputs, outputs
    from experiments._systems.lookup import system_of
    from experiments._validation import replay
    from experiments._validation.report import ValidationReport

    inputs.note_source(terminal, log)
    with outputs.publishing(terminal, output, "validate") as publisher:
        workload = inputs.read_source(terminal, log, None)
        if check := system_of(workload).own_validation:
            origin = {"command": terminal.command, "warnings": (*terminal.warnings,)}
            publisher.publish(check(workload, scheduler, origin))
            return
        with terminal.progress("Replaying") as report:
            validation = replay.validate(workload, report, scheduler)
        publisher.publish(ValidationReport(validation, terminal.command, (*terminal.warnings,)))
