from pathlib import Path
from typing import Annotated

from experiments._cli.options import (
    SCHEDULER_NAMES,
    By,
    OutputFlags,
    Params,
    ScenarioFlags,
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
) -> None:
    """Run one scheduler on one job sequence."""
    import sched_sim
    from experiments._cli import inputs, outputs
    from experiments._compare import compare as _compare
    from experiments._compare import outcome as _runs
    from experiments._compare.comparison import Comparison
    from experiments._folders import run_folder
    from experiments._report import task_log as _task_log
    from workloads._internal import counted

    grouping = inputs.table_overrides("compare", by=None if by is None else inputs.names_in(by))
    config = inputs.config_from(flags, [*inputs.parameter_overrides(params, scheduler), *grouping])
    formats = outputs.figure_formats(output.figures)
    sources = config.workload.source, config.workload.training_source
    settings_files = flags.config, config.pools_file
    for file in filter(None, (tasks_csv, trace)):
        outputs.check_writable(file)
        outputs.check_not_an_input(file, (*sources, config.arrivals.file, *settings_files))
    with run_folder(output.out, "simulate", output.overwrite) as folder:
        scenario = inputs.scenario_from(config, terminal)
        fields = _compare.breakdowns(scenario, config.compare.by)
        _compare.warn_about_pools(scenario, [scheduler])
        numbers = _compare.sequence_numbers(scenario, 1 if sequence is None else [sequence])
        keep_log = bool(tasks_csv or trace or validate) or _runs.can_chart(scenario, numbers[0])
        with terminal.progress("Simulating"):
            parameters = _compare.parameters_in_use(config, [scheduler])
            built = _compare.build_schedulers(scenario, [scheduler], parameters, workers)
            _runs.load_compiled_code(built[scheduler])
            run, result = _runs.measure(scenario, built[scheduler], numbers[0], task_log=keep_log)
        if validate:
            sched_sim.validate(result)
            terminal.note("The schedule is valid.")
        setup = _compare.setup_of(scenario, numbers, built, fields)
        saved = Comparison(setup, {scheduler: [run]})._made_by(**inputs.origin_of(config, terminal))
        saved._warn_about_backlogs()
        if not output.as_json:
            counts = {"job": len(result.jobs), "task": result.tasks, "decision": result.decisions}
            totals = ", ".join(counted(count, noun) for noun, count in counts.items())
            terminal.result(f"\n{saved}\n\nSequence {numbers[0]}: {totals}.")
        with terminal.progress("Saving"):
            saved.save(folder, figures=formats, overwrite=output.overwrite)
            inputs.save_config(config, folder)
            if tasks_csv:
                _task_log.write_tasks_csv(result, tasks_csv)
            if trace:
                _task_log.write_trace(result, trace)
    if output.as_json:
        about = {"scheduler": scheduler, "sequence": numbers[0], "seed": scenario.seed}
        row = saved.summary()["schedulers"][scheduler]
        more = {key: row[key] for key in ("application_wall_s", "by", "parameters")}
        terminal.json(about | run.summary | more | {"cpu_s": run.cpu_s, "folder": str(folder)})
    outputs.announce(folder, terminal)
