from typing import Annotated

from experiments._cli.options import (
    SCHEDULER_NAMES,
    OutputFlags,
    Params,
    ScenarioFlags,
    Sequences,
    Workers,
    option,
)
from experiments._cli.terminal import Terminal


def explain(
    terminal: Terminal,
    output: OutputFlags,
    flags: ScenarioFlags,
    scheduler: Annotated[str, option(f"One of {SCHEDULER_NAMES}.", "NAME")],
    baseline: Annotated[str, option("Shown beside it. Default: fair.", "A,B")] = "fair",
    decision: Annotated[
        int | None,
        option("A learned policy's decision to open, from 0. Default: one with a choice.", "K"),
    ] = None,
    params: Params = None,
    sequences: Sequences = None,
    sequence: Annotated[int | None, option("Run only this sequence.", "K")] = None,
    workers: Workers = None,
) -> None:
    """Show what a scheduler does.

    Gives the parallelism that jobs get by their size and by the load, and for a learned policy the
    scores behind one decision.
    """
    from experiments._cli import inputs, outputs
    from experiments._compare import compare
    from experiments._explain import explanation
    from experiments._explain.report import ExplanationReport
    from workloads import InputError

    if sequence is not None and sequences is not None:
        raise InputError("give either --sequence or --sequences")
    if decision is not None and decision < 0:
        raise InputError(f"--decision counts from 0, so it cannot be {decision}")
    overrides = inputs.table_overrides("compare", sequences=sequences)
    overrides += inputs.parameter_overrides(params, scheduler)
    names = list(dict.fromkeys([scheduler, *inputs.names_in(baseline)]))
    config = inputs.config_from(terminal, flags, overrides, names)
    with outputs.publishing(terminal, output, "explain") as publisher:
        scenario = inputs.scenario_from(config, terminal)
        wanted = config.compare.sequences if sequence is None else [sequence]
        numbers = compare.sequence_numbers(scenario, wanted)
        with terminal.progress("Simulating") as report:
            built = compare.configured_schedulers(scenario, config, names, workers)
            found = explanation.explain(scenario, built, numbers, decision, report)
        origin = {**outputs.origin_of(config, terminal), "warnings": (*terminal.warnings,)}
        publisher.publish(ExplanationReport(found.model_copy(update=origin)))
