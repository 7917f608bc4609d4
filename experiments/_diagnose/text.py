"""A diagnosis for people to read."""

from collections.abc import Sequence

from experiments._diagnose.causes import WORK
from experiments._diagnose.diagnosis import (
    CAUSES,
    LEAST_GAIN,
    Diagnosis,
    Finding,
    Remedy,
    Split,
    StageTime,
)
from experiments._systems.lookup import SYSTEM_SETTINGS, system_named
from experiments._text import Blocks, Table, bulleted, duration, listed, percent
from workloads.io.errors import counted

_WORSE = 0.02
_NEARLY = 0.8
_WORTH_NAMING = 0.03  # of the time; failures are named however little they cost
_MEANINGS = {
    "queueing": "Queueing is waiting for a free {slot}, or moving to it.",
    "driver": "{delay} is the time before a stage may start, or that it loses to retries.",
    "stragglers": "Stragglers are tasks of over 1.5 times their stage's median, once they alone "
    "hold it up.",
}


def diagnosis_blocks(found: Diagnosis, most: int) -> Blocks:
    """Tables show the `most` largest of their kind."""
    stages = _stages(found, most if found.jobs[1:] else 3 * most)
    return [
        _answer(found),
        _other_causes(found, most),
        _remedies(found),
        stages,
        _jobs(found, most),
        _applications(found, most),
    ]


def cause_names(found: Diagnosis) -> dict[str, str]:
    return {cause: cause for cause in CAUSES} | {"driver": system_named(found.system).delay}


def _answer(found: Diagnosis) -> str:
    count, system = len(found.jobs), system_named(found.system)
    subject = f"On average, the {count:,} {system.job}s take"
    if count == 1:
        subject = f"{found.jobs[0].name} takes"
    under = f" under {found.scheduler}" if system.runs_our_schedulers else ""
    sentences = [f"{subject} {duration(found.mean_jct_s)}{under}.", *found.notes]
    if found.findings:
        main = found.findings[0]
        is_largest = all(main.seconds >= _NEARLY * each.seconds for each in found.findings)
        beside = "" if is_largest else ", beside the work itself,"
        sentences.append(f"The main cause{beside} is {_finding(main)}.")
    first = found.remedies[0]
    lead_in = "The remedy to try first"
    if found.findings and found.findings[0].kind != first.kind and found.findings[0].advice:
        sentences.append(f"{found.findings[0].advice}.")
        lead_in = "Another remedy"
    if found.gain_of(first) < LEAST_GAIN:
        sentences.append(f"None of the {counted(len(found.remedies), 'change')} tried would help.")
        return " ".join(sentences)
    sentences.append(f"{lead_in} is {first.remedy}, {_effect(found, first)}.")
    sentences.append(_how(found, first))
    return " ".join(filter(None, sentences))


def _finding(finding: Finding) -> str:
    stages = f" in {finding.stages:,} stages" if finding.stages > 1 else ""
    size = f"{percent(finding.share)} of the time{stages}"
    return f"{finding.cause} ({size}): {finding.evidence}"


def _effect(found: Diagnosis, remedy: Remedy) -> str:
    rises = {name: rise for name, rise in _side_effects(found, remedy).items() if rise > _WORSE}
    effect = f"-{percent(found.gain_of(remedy))}"
    if rises:
        effect += ", but " + listed([f"{name} +{percent(rise)}" for name, rise in rises.items()])
    if remedy.kind == "between jobs" and remedy.wall_s:
        return f"which gives a wall time of {duration(remedy.wall_s)} ({effect})"
    return f"which gives {duration(remedy.mean_jct_s)} ({effect})"


def _how(found: Diagnosis, remedy: Remedy) -> str:
    for setting in SYSTEM_SETTINGS.values():
        if setting.title == remedy.remedy:
            return f"To get this, set {setting.instruction}."
    if remedy.kind == "scheduler":
        deployment = system_named(found.system).deployment
        needs = f"It needs {deployment}. " if deployment else ""
        return f"{needs}`sched-sim compare` shows what each job gains or loses."
    advice = [each.advice for each in found.findings if each.kind == remedy.kind and each.advice]
    return f"{advice[0]}." if advice else ""


def _other_causes(found: Diagnosis, most: int) -> str:
    others = [
        each
        for place, each in enumerate(found.findings)
        if place and (each.kind == "failures" or (place < most and each.share >= _WORTH_NAMING))
    ]
    items = (
        ". ".join(filter(None, [_finding(each), "" if each.kind == WORK.kind else each.advice]))
        for each in others
    )
    return (
        f"Other causes\n{bulleted(f'{item[0].upper()}{item[1:]}.' for item in items)}"
        if others
        else ""
    )


def _side_effects(found: Diagnosis, remedy: Remedy) -> dict[str, float]:
    keys = {"other jobs": "others_mean_jct_s"}
    if system_named(found.system).sizing.is_billed:
        keys = {"core-hours": "provisioned_core_hours", **keys}
    if len(found.jobs) > 1:
        span = {"wall time": "wall_s"} if found.wall_s else {"makespan": "makespan_s"}
        keys = {"longest JCT": "max_jct_s", **span, **keys}
    pairs = {name: (getattr(remedy, key), getattr(found, key)) for name, key in keys.items()}
    return {name: after / before - 1 for name, (after, before) in pairs.items() if before}


def _remedies(found: Diagnosis) -> Table:
    effects = [
        name.replace("-", "- ").rpartition(" ") for name in _side_effects(found, found.remedies[0])
    ]
    rows = [
        ["", "JCT" if found.jobs[1:] else "", "", *(above for above, _, _ in effects)],
        [
            "remedy",
            "mean" if found.jobs[1:] else "time",
            "change",
            *(below for _, _, below in effects),
        ],
        ["none", duration(found.mean_jct_s), "", *[""] * len(effects)],
    ]
    for remedy in (each for each in found.remedies if found.gain_of(each) >= LEAST_GAIN):
        changes = (f"{round(rise, 2) + 0:+.0%}" for rise in _side_effects(found, remedy).values())
        rows.append([remedy.remedy, duration(remedy.mean_jct_s), f"{remedy.change:+.1%}", *changes])
    idle = "; ".join(remedy.remedy for remedy in found.remedies[len(rows) - 3 :])
    note = (
        f"Each is simulated alone, on sequence {found.sequence} only, so gains do not add up, and "
        f"small ones may be chance. {system_named(found.system).replay_note}"
    ).strip()
    if idle:
        note = f"No gain from: {idle}.\n{note}"
    return Table(rows, (0,), "What would help", note, 2)


def _by_cause(
    found: Diagnosis,
    title: str,
    heading: list[str],
    rows: Sequence[tuple[list[str], Split]],
    note: str | None = None,
) -> Table:
    names, system = cause_names(found), system_named(found.system)
    shown = [cause for cause in CAUSES if any(split.by_cause()[cause] for _, split in rows)]
    cells = [[*own, *(_time(split.by_cause()[c]) for c in shown)] for own, split in rows]
    if note is None:
        meanings = " ".join(_MEANINGS[cause] for cause in shown if cause in _MEANINGS)
        note = meanings.format(slot=system.slot, delay=system.delay.capitalize())
    return Table([[*heading, *map(names.__getitem__, shown)], *cells], (0,), title, note)


def shown_stages(found: Diagnosis, most: int) -> list[tuple[str, StageTime]]:
    """The longest. Those of a single job come in the order in which they ran."""
    if len(found.jobs) > 1:
        return [(time.title(with_job=True), time) for time in found.stages[:most]]
    steps = sorted(
        enumerate(found.jobs[0].critical_path), key=lambda p: (-p[1].seconds, p[1].position)
    )
    ranked = sorted(zip((at for at, _ in steps), found.stages[:most], strict=False))
    return [(time.title(with_job=False), time) for _, time in ranked]


def _stages(found: Diagnosis, most: int) -> Table:
    rows = [
        ([label, f"{t.tasks:,}", duration(t.seconds)], t) for label, t in shown_stages(found, most)
    ]
    title = "The stages that decided " + (
        "the end" if len(found.jobs) == 1 else "the ends (over all runs)"
    )
    table = _by_cause(found, title, ["stage", "tasks", "time"], rows)
    return table._replace(note=_more(len(found.stages) - most) + table.note)


def _jobs(found: Diagnosis, most: int) -> Table | str:
    slowest = sorted(found.jobs, key=lambda job: -job.jct_s)[:most]
    rows = [([job.name, duration(job.jct_s)], job) for job in slowest]
    note = _more(len(found.jobs) - most) + "--job NAME diagnoses one."
    return _by_cause(found, "The slowest jobs", ["job", "JCT"], rows, note) if rows[1:] else ""


def _applications(found: Diagnosis, most: int) -> Table | str:
    if len(found.jobs) == len(found.applications):
        return ""
    longest = sorted(found.applications, key=lambda each: -each.wall_s)[: 4 * most]
    rows = [[a.id, duration(a.wall_s), _time(a.between_jobs_s), a.cause] for a in longest]
    note = _more(len(found.applications) - 4 * most)
    note += "--job application=ID diagnoses one." if rows[1:] else ""
    heading = ["application", "wall", "between jobs", "largest cause"]
    return Table([heading, *rows], (0, 3), "Applications", note) if rows else ""


def _time(seconds: float) -> str:
    return duration(seconds) if seconds >= 0.0005 else ""


def _more(count: int) -> str:
    return f"... and {count:,} more in diagnosis.json.\n" if count > 0 else ""
