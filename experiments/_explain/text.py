"""An explanation for people to read."""

from collections.abc import Mapping, Sequence

from agents.policies import Candidate, Decision
from experiments._explain.explanation import Explanation
from experiments._explain.parallelism import Band
from experiments._text import Blocks, Table, duration, number, shortened
from workloads.io.errors import counted

MOST_CANDIDATES_SHOWN = 12


def explanation_blocks(explanation: Explanation) -> Blocks:
    sizes = {"parallelism": "parallelism", "inflation": "inflation", "mean_jct_s": "mean JCT (s)"}
    loads = {"parallelism": "parallelism", "jobs": "jobs"}
    note = (
        f"{counted(len(explanation.sequences), 'sequence')}, seed {explanation.seed}.\n"
        "Parallelism: running tasks from a job's start to its end, for the median job.\n"
        "Inflation: executor time over nominal work."
    )
    by_size = _band_table("work of the job (s)", explanation.by_size, sizes)._replace(note=note)
    blocks: list[str | Table] = [_answer(explanation), by_size]
    if explanation.by_load:
        blocks.append(_band_table("jobs in the system", explanation.by_load, loads))
    if explanation.decision:
        blocks.append(_decision_table(explanation.decision, explanation.sequences[0]))
    return blocks


def _answer(explanation: Explanation) -> str:
    sentences, ends = [], explanation.by_size[:1] + explanation.by_size[1:][-1:]
    for name, mean_s in list(explanation.mean_jct_s.items())[:2]:
        widths = [number(band.schedulers[name].parallelism or 0, 2) for band in ends]
        sizes = f" for the smallest jobs and {widths[-1]} for the largest" if widths[1:] else ""
        sentences.append(
            f"{name} runs {widths[0]} tasks of a job at once{sizes}, for a mean job completion "
            f"time of {duration(mean_s)}."
        )
    return " ".join(sentences)


def band_label(band: Band) -> str:
    return " to ".join(dict.fromkeys([_cell(band.low), _cell(band.high)]))


def _cell(value: float | None) -> str:
    return f"{value:,}" if isinstance(value, int) else number(value, 3)


def _band_table(heading: str, bands: Sequence[Band], titles: Mapping[str, str]) -> Table:
    names = list(bands[0].schedulers)
    columns = [(key, name) for key in titles for name in names]
    rows = [
        ["", *(titles[key] if name == names[0] else "" for key, name in columns)],
        [heading, *(shortened(name, 24) for _, name in columns)],
    ]
    for band in bands:
        figures = (getattr(band.schedulers[name], key) for key, name in columns)
        rows.append([band_label(band), *map(_cell, figures)])
    return Table(rows, heading_rows=2)


def decision_title(decision: Decision, sequence: int) -> str:
    source = "the pool" if decision.source_job is None else f"job {decision.source_job}"
    return (
        f"Decision {decision.number} of sequence {sequence}, at "
        f"{number(decision.time_s)} s: {counted(decision.offered, 'free executor')} of "
        f"{source}, {counted(decision.jobs_in_system, 'job')} in the system"
    )


def shown_candidates(decision: Decision) -> list[Candidate]:
    """The best ones, and the chosen one wherever it ranks."""
    ranked = enumerate(decision.candidates)
    return [each for rank, each in ranked if rank < MOST_CANDIDATES_SHOWN or each.is_chosen]


def candidate_label(candidate: Candidate, decision: Decision) -> str:
    if (stage := candidate.stage) is None:
        return "wait"
    has_classes = any(c.stage and c.stage.executor_class for c in decision.candidates)
    label = f"job {stage.job} ({shortened(stage.job_name, 20)}), stage {stage.stage}"
    return f"{label}, class {stage.executor_class}" if has_classes else label


def _decision_table(decision: Decision, sequence: int) -> Table | str:
    title = decision_title(decision, sequence)
    if not decision.candidates:
        return f"{title}.\nNo stage is a candidate, so the policy waits."
    rows = [
        ["", "", "", "job's work", "job's", "tasks", "critical", "", ""],
        [
            *("candidate", "score", "probability", "left (s)", "executors", "left", "path (s)"),
            *("runnable", ""),
        ],
    ]
    shown = shown_candidates(decision)
    for candidate in shown:
        stage, facts = candidate.stage, [""] * 5
        if stage:
            keys = ("job_remaining_work_s", "job_executors", "unclaimed_tasks", "critical_path_s")
            facts = [
                *(_cell(getattr(stage, key)) for key in keys),
                "yes" if stage.is_runnable else "no",
            ]
        figures = f"{candidate.score:.2f}", f"{candidate.probability:.1%}"
        mark = "chosen" if candidate.is_chosen else ""
        rows.append([candidate_label(candidate, decision), *figures, *facts, mark])
    lines = []
    if hidden := len(decision.candidates) - len(shown):
        lines.append(f"The JSON also holds {counted(hidden, 'candidate')} with lower scores.")
    if limits := decision.limits:
        each = []
        for limit in limits:
            mark = ", chosen" if limit.is_chosen else ""
            each.append(f"{limit.executors} ({limit.probability:.1%}{mark})")
        lines.append(f"Limits for the chosen job: {', '.join(each)}.")
    return Table(rows, title=f"{title}.", note="\n".join(lines), heading_rows=2)
