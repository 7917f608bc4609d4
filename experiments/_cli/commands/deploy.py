import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from experiments._cli.options import SCHEDULER_NAMES, Json, Overwrite, option
from experiments._cli.terminal import Terminal
from experiments._text import wrapped

if TYPE_CHECKING:
    from experiments._systems.system import Deployment

_USUAL_SCHEDULER = "least-work"


def deploy(
    terminal: Terminal,
    out: Annotated[Path, option("The folder for the plug-in or the priorities.", "DIR")],
    scheduler: Annotated[
        str,
        option(f"One of {SCHEDULER_NAMES}. Default: least-work, which needs no Python.", "NAME"),
    ] = _USUAL_SCHEDULER,
    workload: Annotated[
        str | None,
        option("Spark event logs, for the first estimates, or Airflow's history.", "SOURCE"),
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
    """Build a plug-in that runs a scheduler inside stock Spark, or priorities for Airflow.

    The plug-in needs a JDK, and Spark 3.5 or 4.x, and prints the settings to start Spark with.
    Priorities are fitted on the earlier runs of a history, and written if the later ones gain.
    """
    from agents.deploying import SETTINGS_FILE, SUBMIT_FILE, find_spark
    from agents.deploying import deploy as write_deployment
    from experiments._cli import inputs
    from experiments._config.named_files import named_files
    from experiments._config.settings import Config
    from experiments._outputs.folders import drafting, run_folder
    from experiments._outputs.guards import check_folder
    from experiments._systems.lookup import system_of
    from workloads import InputError

    inputs.note_source(terminal, workload)
    check_folder(out, overwrite, terminal.inputs, "deployment")
    logs = inputs.read_source(terminal, workload, None) if workload else None
    if logs and (fit := system_of(logs).own_deployment):
        if scheduler != _USUAL_SCHEDULER or params or move_delay or watch or spark_home:
            raise InputError(
                f"{logs.name}: only fixed priorities can be deployed there, so drop the options "
                "of Spark's plug-in: --scheduler, --param, --move-delay, --watch and --spark-home"
            )
        with terminal.progress("Fitting") as report:
            deployment = fit(logs, out, report)
        _publish(terminal, deployment, out, overwrite, as_json)
        return
    parameters = {
        each.path[-1]: each.value for each in inputs.parameter_overrides(params, scheduler)
    }
    spark = find_spark(spark_home)
    terminal.inputs += named_files(Config(parameters={scheduler: parameters}), [scheduler])
    with (
        run_folder(out, "deploy", overwrite, terminal.inputs, "deployment"),
        drafting(out, terminal.inputs, "deployment") as draft,
    ):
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


def _publish(
    terminal: Terminal, deployment: "Deployment", out: Path, overwrite: bool, as_json: bool
) -> None:
    from experiments._outputs.folders import drafting, run_folder
    from experiments._report.report import write_files

    if deployment.files:
        with (
            run_folder(out, "deploy", overwrite, terminal.inputs, "deployment"),
            drafting(out, terminal.inputs, "deployment") as draft,
        ):
            write_files(deployment.files, draft)
    if as_json:
        terminal.json(deployment.document | {"folder": str(out) if deployment.files else None})
    else:
        terminal.show(deployment.blocks, is_wide=True)
