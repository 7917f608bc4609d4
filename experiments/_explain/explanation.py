"""What a scheduler does, as plain data, as text, and in a folder."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from agents.policies import Decision, PolicyScheduler, explain_decision
from experiments._explain.parallelism import Band, by_load, by_size, jobs_of
from experiments._folders import EXPLANATION_FILE, write_json
from experiments._text import aligned, csv_text, duration, number, shortened, wrapped
from sched_sim import Scenario, Scheduler
from workloads import InputError
from workloads.io.errors import counted, located
from workloads.io.files import write_atomically

Explanation = Mapping[str, Any]

MOST_CANDIDATES_SHOWN = 12


def explain(
    scenario: Scenario,
    schedulers: Mapping[str, Scheduler],
    sequences: Sequence[int],
    decision: int | None,
    progress: Callable[[float], None],
) -> dict[str, Any]:
    """If the first scheduler is a learned one, also open a `decision` of the first sequence."""
    subject, first = next(iter(schedulers.items()))
    opened = None
    if isinstance(first, PolicyScheduler):
        opened = _as_data(explain_decision(deepcopy(first), scenario, sequences[0], decision))
    elif decision is not None:
        raise InputError(f"{subject} has no scores to show: --decision needs a learned policy")
    jobs: dict[str, np.ndarray] = {}
    for name, scheduler in schedulers.items():
        parts = []
        for sequence in sequences:
            with located(f"{name}, sequence {sequence}"):
                parts.append(jobs_of(scenario.run(deepcopy(scheduler), sequence)))
            progress((len(jobs) + len(parts) / len(sequences)) / len(schedulers))
        jobs[name] = np.concatenate(parts)
    return {
        "format": "dag-sched-sim explanation",
        "version": 1,
        "scheduler": subject,
        "seed": scenario.seed,
        "sequences": list(sequences),
        "mean_jct_s": {name: float(own["jct_s"].mean()) for name, own in jobs.items()},
        "by_size": by_size(jobs),
        "by_load": by_load(jobs),
        "decision": opened,
    }


def _as_data(decision: Decision) -> dict[str, Any]:
    return asdict(decision) | {
        "candidates": [
            candidate._asdict() | {"stage": candidate.stage and candidate.stage._asdict()}
            for candidate in decision.candidates
        ],
        "limits": [limit._asdict() for limit in decision.limits],
    }


def explanation_text(explanation: Explanation) -> str:
    sizes = {"parallelism": "parallelism", "inflation": "inflation", "mean_jct_s": "mean JCT (s)"}
    loads = {"parallelism": "parallelism", "jobs": "jobs"}
    parts = [
        wrapped(_answer(explanation)),
        _band_table("work of the job (s)", explanation["by_size"], sizes),
        _band_table("jobs in the system", explanation["by_load"], loads),
        f"{counted(len(explanation['sequences']), 'sequence')}, seed {explanation['seed']}.\n"
        "Parallelism: running tasks from a job's start to its end, for the median job.\n"
        "Inflation: executor time over nominal work.",
    ]
    if explanation["decision"]:
        parts.append(_decision_text(explanation))
    return "\n\n".join(filter(None, parts))


def _answer(explanation: Explanation) -> str:
    sentences, ends = [], explanation["by_size"][:1] + explanation["by_size"][1:][-1:]
    for name, mean_s in list(explanation["mean_jct_s"].items())[:2]:
        widths = [number(band["schedulers"][name]["parallelism"] or 0, 2) for band in ends]
        sizes = f" for the smallest jobs and {widths[-1]} for the largest" * (len(widths) > 1)
        sentences.append(
            f"{name} runs {widths[0]} tasks of a job at once{sizes}, for a mean job completion "
            f"time of {duration(mean_s)}."
        )
    return " ".join(sentences)


def band_label(band: Band) -> str:
    return " to ".join(dict.fromkeys(_cell(band[end]) for end in ("low", "high")))


def _cell(value: float | None) -> str:
    return f"{value:,}" if isinstance(value, int) else number(value, 3)


def _band_table(heading: str, bands: Sequence[Band], titles: Mapping[str, str]) -> str:
    if not bands:
        return ""
    names = list(bands[0]["schedulers"])
    columns = [(key, name) for key in titles for name in names]
    return aligned(
        [
            ["", *(titles[key] * (name == names[0]) for key, name in columns)],
            [heading, *(shortened(name, 24) for _, name in columns)],
            *(
                [band_label(band), *(_cell(band["schedulers"][name][key]) for key, name in columns)]
                for band in bands
            ),
        ]
    )


def decision_title(explanation: Explanation) -> str:
    decision = explanation["decision"]
    source = "the pool" if decision["source_job"] is None else f"job {decision['source_job']}"
    return (
        f"Decision {decision['number']} of sequence {explanation['sequences'][0]}, at "
        f"{number(decision['time_s'])} s: {counted(decision['offered'], 'free executor')} of "
        f"{source}, {counted(decision['jobs_in_system'], 'job')} in the system"
    )


def shown_candidates(decision: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The best ones, and the chosen one wherever it ranks."""
    ranked = enumerate(decision["candidates"])
    return [each for rank, each in ranked if rank < MOST_CANDIDATES_SHOWN or each["is_chosen"]]


def candidate_label(candidate: Mapping[str, Any], decision: Mapping[str, Any]) -> str:
    if (stage := candidate["stage"]) is None:
        return "wait"
    has_classes = any(c["stage"] and c["stage"]["executor_class"] for c in decision["candidates"])
    label = f"job {stage['job']} ({shortened(stage['job_name'], 20)}), stage {stage['stage']}"
    return label + f", class {stage['executor_class']}" * has_classes


def _decision_text(explanation: Explanation) -> str:
    decision = explanation["decision"]
    if not decision["candidates"]:
        return f"{decision_title(explanation)}.\nNo stage is a candidate, so the policy waits."
    rows = [
        ["", "", "", "job's work", "job's", "tasks", "critical", "", ""],
        [
            *("candidate", "score", "probability", "left (s)", "executors", "left", "path (s)"),
            *("runnable", ""),
        ],
    ]
    shown = shown_candidates(decision)
    for candidate in shown:
        stage, facts = candidate["stage"], [""] * 5
        if stage:
            keys = ("job_remaining_work_s", "job_executors", "unclaimed_tasks", "critical_path_s")
            facts = [*(_cell(stage[key]) for key in keys), "yes" if stage["is_runnable"] else "no"]
        figures = f"{candidate['score']:.2f}", f"{candidate['probability']:.1%}"
        mark = "chosen" * candidate["is_chosen"]
        rows.append([candidate_label(candidate, decision), *figures, *facts, mark])
    lines = [wrapped(f"{decision_title(explanation)}."), aligned(rows)]
    if hidden := len(decision["candidates"]) - len(shown):
        lines.append(f"The JSON also holds {counted(hidden, 'candidate')} with lower scores.")
    if limits := decision["limits"]:
        each = (
            f"{limit['executors']} ({limit['probability']:.1%}{', chosen' * limit['is_chosen']})"
            for limit in limits
        )
        lines.append(wrapped(f"Limits for the chosen job: {', '.join(each)}."))
    return "\n".join(lines)


def save_explanation(explanation: Explanation, folder: Path) -> None:
    write_json(folder / EXPLANATION_FILE, explanation)
    rows = [
        {"by": by, "low": band["low"], "high": band["high"], "scheduler": name, **figures}
        for by, key in (("work_s", "by_size"), ("jobs_in_system", "by_load"))
        for band in explanation[key]
        for name, figures in band["schedulers"].items()
    ]
    table = csv_text(list(rows[0]), [list(row.values()) for row in rows])
    write_atomically(folder / "parallelism.csv", table)
