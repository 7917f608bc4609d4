"""What each kind of run puts on its page."""

import json
from collections.abc import Sequence
from math import inf
from pathlib import Path
from typing import Any

import tomli_w

from agents import TrainingRun
from experiments._compare.results import Results, Setup
from experiments._diagnose.diagnosis import Diagnosis
from experiments._diagnose.text import diagnosis_blocks
from experiments._folders import TRAINING_FILE
from experiments._report.answers import sweep_answer, training_blocks
from experiments._report.figures.comparison import comparison_charts
from experiments._report.figures.explanation import diagnosis_chart
from experiments._report.figures.learning import learning_chart
from experiments._report.figures.sizing import sizing_chart
from experiments._report.figures.sweep import sweep_charts
from experiments._report.figures.validation import validation_chart
from experiments._report.group_tables import comparison_blocks
from experiments._report.html.page import write_page
from experiments._report.html.timeline import timeline_of
from experiments._report.paper.metrics import sweep_metric_tables
from experiments._report.tables import sweep_table
from experiments._sizing.answer import Answer
from experiments._sizing.output import answer_blocks
from experiments._sweep.sweep import Sweep
from experiments._validation.results import Validation
from experiments._validation.text import validation_blocks

Formats = Sequence[str]
_MOST_ROWS = 15


def _about(setup: Setup) -> dict[str, Any]:
    cluster = setup.cluster.model_dump(mode="json", exclude_none=True)
    settings = {
        "Config": tomli_w.dumps(setup.config or {"seed": setup.seed, "cluster": cluster}),
        "Parameters": tomli_w.dumps({name: own for name, own in setup.parameters.items() if own}),
        "Groups; the timeline shows the first member": tomli_w.dumps(setup.groups),
        "How the workload was read": "\n".join(setup.notes),
    }
    return {
        "facts": setup.description,
        "warnings": setup.warnings,
        "command": setup.command,
        "settings": settings,
    }


def write_comparison_report(results: Results, folder: Path, formats: Formats) -> None:
    title = "Comparison of schedulers" if len(results.methods) > 1 else "Simulation"
    blocks, charts = comparison_blocks(results, inf), comparison_charts(results)
    write_page(
        folder, formats, title, blocks, charts, timeline_of(results), **_about(results.setup)
    )


def write_diagnosis_report(found: Diagnosis, run: Results, folder: Path, formats: Formats) -> None:
    slowest = sorted(found.jobs, key=lambda job: -job.jct_s)
    paths = {job.number: [step.position for step in job.critical_path] for job in slowest}
    blocks, charts = diagnosis_blocks(found, _MOST_ROWS), [diagnosis_chart(found)]
    timeline = timeline_of(run, paths)
    write_page(folder, formats, "Diagnosis", blocks, charts, timeline, **_about(run.setup))


def write_sweep_report(sweep: Sweep, folder: Path, formats: Formats) -> None:
    summary, (values, first) = sweep.summary(), sweep.points[0]
    about = _about(first.setup.model_copy(update={"command": sweep.command}))
    about["facts"] = {f"{key} (first point)": text for key, text in about["facts"].items()}
    title = f"Sweep over {', '.join(values)}"
    write_page(
        folder,
        formats,
        title,
        [sweep_answer(summary), sweep_table(summary), *sweep_metric_tables(summary)],
        sweep_charts(sweep),
        **about,
    )


def write_training_report(run: TrainingRun, folder: Path, formats: Formats) -> None:
    recipe = {"Recipe": tomli_w.dumps(run.recipe.model_dump(mode="json", exclude_none=True))}
    charts = [learning_chart(run)]
    origin = json.loads((run.folder / TRAINING_FILE).read_bytes())["origin"]
    about: dict[str, Any] = {"command": origin.get("command"), "settings": recipe}
    write_page(folder, formats, "Training", training_blocks(run), charts, **about)


def write_sizing_report(answer: Answer, folder: Path, formats: Formats) -> None:
    about: dict[str, Any] = {"command": answer.command, "warnings": answer.warnings}
    write_page(folder, formats, "Sizing", answer_blocks(answer), [sizing_chart(answer)], **about)


def write_validation_report(
    validation: Validation, folder: Path, formats: Formats, command: str, warnings: Sequence[str]
) -> None:
    blocks, charts = validation_blocks(validation), [validation_chart(validation)]
    write_page(folder, formats, "Validation", blocks, charts, command=command, warnings=warnings)
