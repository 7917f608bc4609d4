from dataclasses import replace
from typing import Annotated

from experiments._cli.backends import BackendFlags, workers_from
from experiments._cli.options import CompareFlags, OutputFlags, ScenarioFlags, Wide, option
from experiments._cli.terminal import Terminal


def compare(
    terminal: Terminal,
    comparing: CompareFlags,
    output: OutputFlags,
    flags: ScenarioFlags,
    backend: BackendFlags,
    sequence: Annotated[int | None, option("Run only this sequence.", "K")] = None,
    wide: Wide = False,
) -> None:
    """Run several schedulers on the same job sequences.

    Prints the answer and a table, and saves them with the figures and an HTML report. With no
    scenario and no schedulers, this is the demo: a day of an analytics cluster.
    """
    from experiments._cli import inputs, outputs
    from experiments._compare.compare import compare_as_configured
    from experiments._compare.report import ComparisonReport
    from experiments._compare.slow_jobs import with_excerpts
    from experiments._config.scenarios import warn_about_idleness
    from workloads import InputError

    if sequence is not None and comparing.sequences is not None:
        raise InputError("give either --sequence or --sequences")
    is_demo = replace(flags, seed=None) == ScenarioFlags() and not (
        comparing.schedulers or comparing.groups
    )
    if is_demo:
        flags = replace(flags, config="demo")
        terminal.note("This is --config demo: recorded TPC-H queries in a made-up day.")
    config = inputs.config_from(terminal, flags, inputs.compare_overrides(comparing))
    with outputs.publishing(terminal, output, "compare", config) as publisher:
        with workers_from(backend, needing="experiments._compare.runner") as workers:
            scenario = inputs.scenario_from(config, terminal)
            warn_about_idleness(scenario)
            with terminal.progress("Comparing") as report:
                results = compare_as_configured(scenario, config, workers, report, sequence)
            if outputs.figure_formats(output.figures):
                with terminal.progress("Charting the slowest jobs"):
                    results = with_excerpts(results, workers)
        results = results.made_by(terminal.command, config.document(), terminal.warnings)
        publisher.publish(ComparisonReport(results), config, wide)
