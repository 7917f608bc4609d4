from dataclasses import replace
from typing import Annotated

import typer

from experiments._cli.options import (
    SCHEDULER_NAMES,
    OutputFlags,
    Params,
    ScenarioFlags,
    option,
)
from experiments._cli.terminal import Terminal


def size(
    terminal: Terminal,
    output: OutputFlags,
    flags: ScenarioFlags,
    targets: Annotated[
        list[str],
        option(
            "As in 'deadline', 'p95 under 60s', 'mean wait under 5s for user=ana', or 'wall under "
            "110%' of that at present. Figures: mean, max, pNN, wall, makespan. Repeatable.",
            "TEXT",
            "--target",
        ),
    ],
    scheduler: Annotated[
        str | None, option(f"Default: the log's own, or fair. One of {SCHEDULER_NAMES}.", "NAME")
    ] = None,
    params: Params = None,
    executor_cores: Annotated[
        int | None, option("Cores of one Spark executor. Default: the log's, or 1.", "N")
    ] = None,
    max_executors: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Try no larger size than this.")
    ] = None,
    fixed: Annotated[bool, option("Try no autoscaled clusters.", None, "--fixed")] = False,
    standing: Annotated[
        bool, option("Size one cluster that also stands between applications.", None, "--standing")
    ] = False,
    sequences: Annotated[
        int | None, option("Default: 3 drawn sequences, all fixed ones, or one replay.", "N")
    ] = None,
) -> None:
    """Find the cheapest cluster that meets a target.

    For Spark, tries fixed and autoscaled clusters for each application, and writes the settings.
    For dbt or a sheet, finds the fewest threads or workers, and for Airflow the pools and limits to
    change. --executors or --autoscale give the present size,
    in task slots; else it is what the logs held.
    """
    from experiments._cli import inputs, outputs
    from experiments._compare.descriptions import describe
    from experiments._sizing import advise
    from experiments._sizing.report import SizingReport
    from experiments._sizing.targets import Question, Target
    from experiments._systems.lookup import system_of

    given = {"start_up_s": flags.start_up, "idle_timeout_s": flags.idle_timeout}
    timing = {key: value for key, value in given.items() if value is not None}
    wanted = [Target.parse(text) for text in targets]
    question = Question(wanted, timing, executor_cores, max_executors, not fixed, standing)
    overrides = inputs.table_overrides("compare", sequences=sequences)
    overrides += inputs.parameter_overrides(params, scheduler)
    flags = replace(flags, start_up=None, idle_timeout=None, shared=standing or flags.shared)
    config = inputs.config_from(terminal, flags, overrides, [scheduler or ""])
    with outputs.publishing(terminal, output, "size", config) as publisher:
        builder = inputs.builder_for(terminal)
        config = advise.as_it_ran(config, builder.build(config), scheduler)
        scenario = builder.build(config)
        terminal.facts(
            {k: v for k, v in describe(scenario).items() if k not in ("Cluster", "Slots")}
        )
        if own_sizing := system_of(scenario.workload).own_sizing:
            origin = {"command": terminal.command, "warnings": (*terminal.warnings,)}
            with terminal.progress("Sizing") as report:
                advice = own_sizing(scenario, config, question, report, origin)
            publisher.publish(advice)
            return
        with terminal.progress("Sizing") as report:
            unfiltered = builder.unfiltered(config.workload)
            answer = advise.advise(config, scenario, unfiltered, question, report)
        origin = {"command": terminal.command, "warnings": (*terminal.warnings,)}
        answer = advise.with_settings(answer, publisher.folder).model_copy(update=origin)
        publisher.publish(SizingReport(answer), advise.on_the_advised_cluster(config, answer))
