import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from experiments._cli.options import SCHEDULER_NAMES, Json, Overwrite, option
from experiments._cli.terminal import Terminal
from experiments._text import wrapped


def deploy(
    terminal: Terminal,
    out: Annotated[Path, option("The folder for the plug-in.", "DIR")],
    scheduler: Annotated[
        str,
        option(f"One of {SCHEDULER_NAMES}. Default: least-work, which needs no Python.", "NAME"),
    ] = "least-work",
    workload: Annotated[
        str | None, option("Spark event logs, for the first estimates.", "LOGS")
    ] = None,
    params: Annotated[
        list[str] | None, option("A parameter of the scheduler.", "KEY=VALUE", "--param")
    ] = None,
    move_delay: Annotated[
        float, option("What the scheduler takes a slot to lose by joining a query.", "SECONDS")
    ] = 0.0,
    watch: Annotated[bool, option("Only log what it would do.", None, "--watch")] = False,
    spark_home: Annotated[
        Path | None, option("The Spark to build for. Default: SPARK_HOME, or pyspark.", "DIR")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Build a plug-in that runs a scheduler inside stock Spark.

    Needs a JDK, and Spark 3.5 or 4.x. It prints the settings to start Spark with.
    """
    from agents.deploying import SETTINGS_FILE, SUBMIT_FILE, find_spark
    from agents.deploying import deploy as write_deployment
    from experiments._cli import inputs
    from experiments._config.named_files import named_files
    from experiments._config.settings import Config
    from experiments._outputs.folders import drafting, run_folder

    parameters = {
        each.path[-1]: each.value for each in inputs.parameter_overrides(params, scheduler)
    }
    spark = find_spark(spark_home)
    inputs.note_source(terminal, workload)
    terminal.inputs += named_files(Config(parameters={scheduler: parameters}), [scheduler])
    with (
        run_folder(out, "deploy", overwrite, terminal.inputs, "deployment"),
        drafting(out, terminal.inputs, "deployment") as draft,
    ):
        logs = inputs.read_source(terminal, workload, None) if workload else None
        built = write_deployment(scheduler, spark, out, logs, parameters, move_delay, watch, draft)
    runs_in = "a Python process, so keep this environment and the folder in place"
    terminal.facts(
        {
            "Scheduler": f"{scheduler}, in {runs_in if built.needs_python else 'the JVM'}",
            "Built for": f"Spark {built.spark} in {spark.jars.parent}",
            "Known queries": f"{built.queries:,}",
        }
    )
    advice = (
        f"Start Spark with these settings: use `sh {out / SUBMIT_FILE}` in place of spark-submit, "
        f"or append {out / SETTINGS_FILE} to spark-defaults.conf. `sched-sim validate` shows the "
        "gain in its event logs."
    )
    terminal.note(f"\n{wrapped(advice)}\n")
    if as_json:
        terminal.json(asdict(built))
    else:
        words = (word for pair in built.settings.items() for word in ("--conf", "=".join(pair)))
        terminal.result(shlex.join(words))
