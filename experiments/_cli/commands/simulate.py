from pathlib import Path
from typing import Annotated

from experiments._cli.options import (
    SCHEDULER_NAMES,
    By,
    OutputFlags,
    Params,
    ScenarioFlags,
    Wide,
    Workers,
    option,
)
from experiments._cli.terminal import Terminal


def simulate(
    terminal: Terminal,
    output: OutputFlags,
    flags: ScenarioFlags,
    scheduler: Annotated[str, option(f"One of {SCHEDULER_NAMES}.", "NAME")],
    params: Params = None,
    sequence: Annotated[int | None, option("Default: the first.", "K")] = None,
    by: By = None,
    tasks_csv: Annotated[Path | None, option("Write a row per task.", "FILE")] = None,
    trace: Annotated[Path | None, option("Write a Chrome trace, for Perfetto.", "FILE")] = None,
    validate: Annotated[
        bool, option("Check the schedule against the physical rules.", None, "--validate")
    ] = False,
    workers: Workers = None,
    wide: Wide = False,
) -> None:
    """Run one scheduler on one job sequence."""
    import sched_sim
    from experiments._cli import inputs, outputs
    from experiments._compare import compare, outcome
    from experiments._compare.report import SimulationReport
    from experiments._compare.results import Results
    from experiments._outputs.guards import check_file
    from experiments._report import task_log
    from experiments._systems.apart import results_of
    from workloads import InputError

    grouping = inputs.table_overrides("compare", by=None if by is None else inputs.names_in(by))
    config = inputs.config_from(
        terminal, flags, [*inputs.parameter_overrides(params, scheduler), *grouping], [scheduler]
    )
    for file in filter(None, (tasks_csv, trace)):
        check_file(file, output.overwrite, terminal.inputs)
    if tasks_csv and trace and tasks_csv.resolve() == trace.resolve():
        raise InputError(f"{trace}: --tasks-csv and --trace need a file each")
    with outputs.publishing(terminal, output, "simulate", config) as publisher:
        scenario = inputs.scenario_from(config, terminal)
        fields = compare.breakdowns(scenario, config.compare.by)
        compare.warn_about_pools(scenario, [scheduler])
        numbers = compare.sequence_numbers(scenario, 1 if sequence is None else [sequence])
        keep_log = bool(tasks_csv or trace or validate) or outcome.can_chart(scenario, numbers[0])
        with terminal.progress("Simulating"):
            built = compare.configured_schedulers(scenario, config, [scheduler], workers)
            run, result = outcome.measure(scenario, built[scheduler], numbers[0], task_log=keep_log)
        if validate:
            for part in results_of(result):
                sched_sim.validate(part)
            terminal.note("The schedule is valid.")
        setup = compare.setup_of(scenario, numbers, built, fields)
        saved = Results(setup, {scheduler: [run]})
        saved.warn_about_backlogs()
        if tasks_csv:
            task_log.write_tasks_csv(result, tasks_csv)
        if trace:
            task_log.write_trace(result, trace)
        saved = saved.made_by(terminal.command, config.document(), terminal.warnings)
        publisher.publish(SimulationReport(saved), config, wide)
