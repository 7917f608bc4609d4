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
    schedulers: Annotated[
        str | None,
        option("With --paper: show these, in this order. LABEL=NAME renames one.", "A,B"),
    ] = None,
    figures: Figures = DEFAULT_FIGURES,
    as_json: Json = False,
) -> None:
    """Redraw the figures of a saved run.

    The run may be that of any command, even a training that is under way. With --paper, several
    trainings give curves with bands over their seeds.
    """
    from experiments._cli import inputs, outputs
    from experiments._outputs.folders import drafting, redraw
    from experiments._report.kinds import kind_in, load_report
    from workloads import InputError

    formats, folder = outputs.figure_formats(figures), paper or folders[0]
    if not paper and len(folders) > 1:
        raise InputError("give one folder, or several trainings with --paper OUT")
    if schedulers is not None and not paper:
        raise InputError("--schedulers needs --paper OUT, since a run's own report shows them all")
    reports = {each: load_report(each) for each in folders}
    if not paper:
        redraw(reports[folder], folder, formats)
    elif kind_in(paper):
        raise InputError(f"{paper}: has a run's own figures; give --paper another folder")
    else:
        from experiments._report.paper.saving import write_for_paper

        formats = list(dict.fromkeys(["pdf", *formats]))
        shown = None if schedulers is None else _labelled(inputs.names_in(schedulers))
        with drafting(paper, owner="paper", adds=True) as draft:
            write_for_paper(reports, draft, formats, shown)
    if as_json:
        drawn = sorted(path.name for format in formats for path in folder.glob(f"*.{format}"))
        terminal.json({"folder": str(folder), "figures": drawn})
    outputs.announce(folder, terminal)


def _labelled(entries: list[str]) -> dict[str, str]:
    from workloads import InputError

    names = {}
    for entry in entries:
        label, _, name = (part.strip() for part in entry.partition("="))
        if not label or label in names:
            raise InputError(f"--schedulers {entry}: each needs a label of its own")
        names[label] = name or label
    return names
