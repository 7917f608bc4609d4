from dataclasses import replace
from itertools import product
from typing import Annotated

from experiments._cli.backends import BackendFlags, workers_from
from experiments._cli.options import (
    SETTINGS,
    CompareFlags,
    OutputFlags,
    ScenarioFlags,
    option,
)
from experiments._cli.terminal import Terminal


def sweep(
    terminal: Terminal,
    comparing: CompareFlags,
    output: OutputFlags,
    flags: ScenarioFlags,
    backend: BackendFlags,
    over: Annotated[
        list[str],
        option(
            "A flag's name or a setting, and its values, as in load=0.3,0.5,0.7. "
            "Repeat it for a grid.",
            "KEY=A,B,C",
        ),
    ],
    resume: Annotated[bool, option("Keep the points that --out holds.", None, "--resume")] = False,
) -> None:
    """Compare schedulers at each value of a setting."""
    from experiments._cli import inputs, outputs
    from experiments._compare.descriptions import describe
    from experiments._config.files import Override, parse_assignment, parse_value
    from experiments._sweep.report import SweepReport
    from experiments._sweep.sweep import build_points, remove_other_points, run_sweep
    from workloads import InputError

    if resume and (output.out is None or output.overwrite):
        raise InputError("--resume needs --out, and does not go with --overwrite")
    axes: dict[str, list[Override]] = {}
    for text in over:
        path, _, place = parse_assignment(text, "--over")
        flag = ".".join(path).replace("-", "_")
        if flag in SETTINGS:
            path = tuple(SETTINGS[flag].split("."))
        values = [parse_value(value) for value in inputs.names_in(text.partition("=")[2])]
        if not values or ".".join(path) in axes or any(values.count(v) > 1 for v in values):
            raise InputError(f"{place}: give each setting once, with one or more distinct values")
        axes[".".join(path)] = [Override(path, value, f"{place}={value}") for value in values]
    fixed = inputs.compare_overrides(comparing)
    configs = []
    for chosen in product(*axes.values()):
        config = inputs.config_from(terminal, flags, [*fixed, *chosen])
        configs.append(({".".join(path): value for path, value, _ in chosen}, config))
    output = replace(output, overwrite=output.overwrite or resume)
    with outputs.publishing(terminal, output, "sweep") as publisher:
        folder, builder = publisher.folder, inputs.builder_for(terminal)
        replaces_a_sweep = not resume and (folder / SweepReport.marker).exists()
        points = build_points(configs, builder)
        terminal.facts(describe(points[0].scenario) | {"Points": f"{len(points)}, the first above"})
        try:
            with workers_from(backend) as workers, terminal.progress("Sweeping") as report:
                done = run_sweep(points, folder, terminal.command, resume, workers, report)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Finished points are kept; continue with --out {folder} --resume.")
            raise
        publisher.publish(done)
        if replaces_a_sweep:
            remove_other_points(done, folder)
