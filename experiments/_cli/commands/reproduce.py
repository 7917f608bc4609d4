from pathlib import Path
from typing import Annotated

import typer

from experiments._cli.options import DEFAULT_FIGURES, Figures, Json, Overwrite, Workers, option
from experiments._cli.terminal import Terminal

_NAMES = (
    "Any of batches, streams, multi-resource, makespan, generalisation, ablations, structure and "
    "presets; all; or a TOML file of your own."
)


def reproduce(
    terminal: Terminal,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=_NAMES)],
    out: Annotated[Path, option("The folder. Running again there resumes the training.", "DIR")],
    budget: Annotated[str, option("quick (the default) or full.", "NAME")] = "quick",
    workload: Annotated[
        str | None, option("The folder of Decima's TPC-H profiles, or any other source.", "SOURCE")
    ] = None,
    iterations: Annotated[int | None, option("Per policy. Default: the budget's.", "N")] = None,
    seeds: Annotated[
        int | None, option("Trainings per policy. Default: the budget's.", "N")
    ] = None,
    sequences: Annotated[int | None, option("Per test. Default: the budget's.", "N")] = None,
    seed: Annotated[int, option("Fixes every draw. Default: 0.", "N")] = 0,
    workers: Workers = None,
    overwrite: Overwrite = False,
    figures: Figures = DEFAULT_FIGURES,
    as_json: Json = False,
) -> None:
    """Repeat the experiments of the Decima paper.

    Trains the policies, tests them against the heuristics, and prints each measured difference
    beside the paper's claim.
    """
    from experiments._cli import inputs, outputs
    from experiments._config.files import Override
    from experiments._reproduce.design import read_designs
    from experiments._reproduce.findings import findings_blocks
    from experiments._reproduce.runner import Runner, claim_folder, results_document
    from workloads import InputError
    from workloads.io.errors import located

    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    designs, formats = read_designs(names), outputs.figure_formats(figures)
    sizes = {"iterations": iterations, "seeds": seeds, "sequences": sequences}
    defaults = [Override(("seed",), seed, ""), Override(("workload", "source"), workload, "")]
    builder = inputs.builder_for(terminal)
    runner = Runner(out, builder, defaults, formats, workers, terminal.command, terminal.progress)
    budgets = {}
    for name, design in designs.items():
        with located(name):
            budgets[name] = design.budget(budget, **sizes)
            runner.check(design, budgets[name])
    claim_folder(out, {"budget": budget, "workload": workload, "seed": seed, **sizes}, overwrite)
    results = {}
    try:
        for name, design in designs.items():
            with located(name):
                results[name] = runner.run(name, design, budgets[name])
            terminal.note(f"{name}: saved in {out / name}")
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("The training so far is kept; the same command continues it.")
        raise
    findings = [finding for result in results.values() for finding in result["findings"]]
    document = results_document(results) | {"folder": str(out)}
    terminal.answer(document, findings_blocks(findings), as_json)
