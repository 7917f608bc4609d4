from copy import deepcopy
from typing import Annotated

from experiments._cli.options import SCHEDULER_NAMES, OutputFlags, Params, ScenarioFlags, option
from experiments._cli.terminal import Terminal


def diagnose(
    terminal: Terminal,
    output: OutputFlags,
    flags: ScenarioFlags,
    chosen: Annotated[
        list[str] | None,
        option(
            "Diagnose only these jobs, while all run: a name, or as in application=etl.",
            "FIELD=PATTERN",
            "--job",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, option(f"Default: the log's own, or fair. One of {SCHEDULER_NAMES}.", "NAME")
    ] = None,
    params: Params = None,
    schedulers: Annotated[str | None, option("Those to try as remedies.", "A,B,C")] = None,
    sequence: Annotated[int | None, option("Default: the first.", "K")] = None,
) -> None:
    """Say why jobs are slow, and what would help most.

    Finds the stages that decided each end, names the causes that the source's figures show, and
    simulates a remedy for each.
    """
    from experiments._cli import inputs, outputs
    from experiments._compare import compare, outcome
    from experiments._compare.one_scheduler import scheduled
    from experiments._compare.results import Results
    from experiments._config.scenarios import is_size_given
    from experiments._diagnose import diagnose
    from experiments._diagnose.report import DiagnosisReport
    from experiments._systems.lookup import system_of
    from workloads.io.errors import counted

    named = [scheduler or "", *inputs.names_in(schedulers or "")]
    config = inputs.config_from(
        terminal, flags, inputs.parameter_overrides(params, scheduler), named
    )
    with outputs.publishing(terminal, output, "diagnose", config) as publisher:
        scenario = inputs.scenario_from(config, terminal)
        system = system_of(scenario.workload)
        (number,) = compare.sequence_numbers(scenario, 1 if sequence is None else [sequence])
        jobs = diagnose.chosen_jobs(scenario.sequence(number), chosen or ())
        scenario, jobs = diagnose.around(scenario, jobs)
        name = scheduler or system.usual_scheduler(scenario)
        rivals = system.pool_schedulers(scenario) or system.remedies(scenario)
        if schedulers is not None:
            rivals = inputs.names_in(schedulers)
        with terminal.progress("Simulating remedies") as report:
            scenario, built = scheduled(scenario, config, name)
            run, result = outcome.measure(scenario, deepcopy(built), number, task_log=True)
            found = diagnose.diagnose(scenario, (name, built), number, result, jobs, rivals, report)
        if not (is_size_given(config.cluster) or system.has_a_size(scenario.workload)):
            size = counted(scenario.cluster.executors or 0, system.slot)
            note = f"That assumes {size}, since none are stated; give yours with --executors."
            found = found.model_copy(update={"notes": [note, *found.notes]})
        saved = Results(compare.setup_of(scenario, [number], {name: built}), {name: [run]})
        saved = saved.made_by(terminal.command, config.document(), terminal.warnings)
        publisher.publish(DiagnosisReport(found, saved), config)
