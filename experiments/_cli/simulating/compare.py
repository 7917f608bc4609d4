from typing import Annotated

from experiments._cli.backends import BackendFlags, workers_from
from experiments._cli.options import CompareFlags, OutputFlags, ScenarioFlags, option
from experiments._cli.terminal import Terminal


def compare(
    terminal: Terminal,
    comparing: CompareFlags,
    output: OutputFlags,
    flags: ScenarioFlags,
    backend: BackendFlags,
    sequence: Annotated[int | None, option("Run only this sequence.", "K")] = None,
) -> None:
    """Run several schedulers on the same job sequences.

    Prints the table, and saves it with the figures and an HTML report. With no arguments, this is
    the demo: the heuristics and the shipped policy on a built-in workload.
    """
    from experiments._cli import inputs, outputs
    from experiments._compare.compare import compare_as_configured
    from experiments._config.scenarios import warn_about_idleness
    from experiments._folders import run_folder
    from workloads import InputError

    if sequence is not None and comparing.sequences is not None:
        raise InputError("give either --sequence or --sequences")
    config = inputs.config_from(flags, inputs.compare_overrides(comparing))
    formats = outputs.figure_formats(output.figures)
    with run_folder(output.out, "compare", output.overwrite) as folder:
        with workers_from(backend, needing="experiments._compare.runner") as workers:
            scenario = inputs.scenario_from(config, terminal)
            warn_about_idleness(scenario)
            with terminal.progress("Comparing") as report:
                comparison = compare_as_configured(scenario, config, workers, report, sequence)
        comparison = comparison._made_by(**inputs.origin_of(config, terminal))
        if not output.as_json:
            terminal.result(f"\n{comparison}")
        with terminal.progress("Saving"):
            comparison.save(folder, figures=formats, overwrite=output.overwrite)
        inputs.save_config(config, folder)
    if output.as_json:
        terminal.json(comparison.summary() | {"folder": str(folder)})
    outputs.announce(folder, terminal)
