from pathlib import Path
from typing import Annotated

import typer

from experiments._cli.options import DEFAULT_FIGURES, Figures, Json, option
from experiments._cli.terminal import Terminal


def plot(
    terminal: Terminal,
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR", help="The folder of a saved run.")
    ],
    paper: Annotated[
        Path | None,
        option("Write PDFs at column width, and LaTeX tables, into this folder.", "OUT"),
    ] = None,
    figures: Figures = DEFAULT_FIGURES,
    as_json: Json = False,
) -> None:
    """Redraw the figures of a saved run.

    The run may be a comparison, a simulation, a diagnosis, a sweep, a sizing or a training, even
    one that is under way. With --paper, several trainings give curves with bands over their seeds.
    """
    from experiments._cli import outputs
    from experiments._folders import DIAGNOSIS_FILE, RUN_FILE, SIZE_FILE, SWEEP_FILE, TRAINING_FILE
    from workloads import InputError

    formats, folder = outputs.figure_formats(figures), paper or folders[0]
    if paper:
        if any(paper.resolve() == each.resolve() for each in folders):
            raise InputError(f"{paper}: has the run's own figures; give --paper another folder")
        from experiments._report.paper.saving import write_for_paper

        write_for_paper(folders, paper, formats := list(dict.fromkeys(["pdf", *formats])))
    elif len(folders) > 1:
        raise InputError("give one folder, or several trainings with --paper OUT")
    elif (folder / TRAINING_FILE).is_file():
        from agents import TrainingRun
        from experiments._report.saving import report_training

        report_training(TrainingRun.load(folder), folder, formats)
    elif (folder / SWEEP_FILE).is_file():
        from experiments._report.saving import report_sweep
        from experiments._sweep.sweep import Sweep

        report_sweep(Sweep.load(folder), folder, formats)
    elif (folder / DIAGNOSIS_FILE).is_file():
        from agents.stored import parse_stored, read_bytes
        from experiments._compare.storage import read_results
        from experiments._diagnose.diagnosis import Diagnosis
        from experiments._report.html.reports import write_diagnosis_report

        found = parse_stored(read_bytes(path := folder / DIAGNOSIS_FILE), path, Diagnosis)
        write_diagnosis_report(found, read_results(folder), folder, formats)
    elif (folder / RUN_FILE).is_file():
        from experiments._compare.storage import read_results
        from experiments._report.saving import report_comparison

        report_comparison(read_results(folder), folder, formats)
    elif (folder / SIZE_FILE).is_file():
        from experiments._sizing import output

        output.write_derived(answer := output.load_answer(folder), folder)
        outputs.draw_sizing(answer, folder, formats)
    elif folder.is_dir():
        markers = f"{RUN_FILE}, {SWEEP_FILE}, {SIZE_FILE} or {TRAINING_FILE}"
        raise InputError(f"{folder}: holds no {markers}")
    else:
        raise InputError(f"{folder}: no such folder")
    if as_json:
        drawn = sorted(path.name for format in formats for path in folder.glob(f"*.{format}"))
        terminal.json({"folder": str(folder), "figures": drawn})
    outputs.announce(folder, terminal)
