"""A diagnosis for people to read."""

from collections.abc import Sequence

from experiments._diagnose.diagnosis import Diagnosis, Remedy, Split, StageTime
from experiments._systems.lookup import SYSTEM_SETTINGS, system_named
from experiments._text import Blocks, Table, duration, listed, number, percent
from workloads.io.errors import counted

_LEAST_GAIN = 0.005
_WORSE = 0.02
_CAUSES = {
    "queueing": "waiting for a slot",
    "driver": "the driver",
    "transfers": "waiting for data",
    "stragglers": "stragglers",
    "work": "ordinary work",
}
_NEXT_STEPS = {
    "faster stage": "Look at that stage's code and input first",
    "skew": "Spread the data more evenly, as by repartitioning or salting the key",
    "driver": "Look at planning, file listing and other code between the stages",
    "slots": "`sched-sim size` finds the cheapest cluster for a target",
    "scheduler": "`sched-sim compare` shows what each job gains or loses",
}
_MEANINGS = (
    "Queueing is waiting for a slot or moving to it. The driver is the time before a stage is "
    "submitted. Stragglers are tasks of over 1.5 times their stage's median, once they alone hold "
    "it up."
)


def diagnosis_blocks(found: Diagnosis, most: int) -> Blocks:
    """Tables show the `most` largest of their kind."""
    stages = _stages(found, most if found.jobs[1:] else 3 * most)
    return [
        _answer(found),
        _remedies(found),
        stages,
        _jobs(found, most),
        _applications(found, most),
    ]


def _answer(found: Diagnosis) -> str:
    count, total_s = len(found.jobs), found.mean_jct_s or 1
    subject = (
        f"{found.jobs[0].name} takes" if count == 1 else f"On average, the {count:,} jobs take"
    )
    causes = sorted(found.by_cause().items(), key=lambda pair: -pair[1])
    shares = [f"{s / total_s:.0%} is {_CAUSES[cause]}" for cause, s in causes if s >= total_s / 20]
    stage, split = found.stages[0], f": {listed(shares)}" if shares else ""
    answer = (
        f"{subject} {duration(found.mean_jct_s)} under {found.scheduler}{split}. "
        f"The stage that holds {'it' if count == 1 else 'them'} up most is "
        f"{stage.title(count > 1)}, with "
        f"{percent(stage.seconds / count / total_s)} of the time. "
    )
    best = found.remedies[0]
    if best.change > -_LEAST_GAIN:
        return f"{answer}None of the {counted(len(found.remedies), 'change')} tried would help."
    rises = {name: rise for name, rise in _side_effects(found, best).items() if rise > _WORSE}
    effect = f"-{percent(best.change)}"
    if rises:
        effect += ", but " + listed([f"{name} +{percent(rise)}" for name, rise in rises.items()])
    answer += (
        f"The best remedy is {best.remedy}, which gives {duration(best.mean_jct_s)} ({effect})."
    )
    instructions = {setting.title: setting.instruction for setting in SYSTEM_SETTINGS.values()}
    if best.remedy in instructions:
        return f"{answer} To get this, set {instructions[best.remedy]}."
    return f"{answer} {_NEXT_STEPS[best.kind]}." if best.kind in _NEXT_STEPS else answer


def _side_effects(found: Diagnosis, remedy: Remedy) -> dict[str, float]:
    keys = {"core-hours": "provisioned_core_hours", "other jobs": "others_mean_jct_s"}
    if len(found.jobs) > 1:
        keys = {"longest JCT": "max_jct_s", "makespan": "makespan_s", **keys}
    pairs = {name: (getattr(remedy, key), getattr(found, key)) for name, key in keys.items()}
    return {name: after / before - 1 for name, (after, before) in pairs.items() if before}


def _remedies(found: Diagnosis) -> Table:
    effects = [
        name.replace("-", "- ").rpartition(" ") for name in _side_effects(found, found.remedies[0])
    ]
    rows = [
        ["", "JCT (s)", "", *(above for above, _, _ in effects)],
        ["remedy", "mean", "change", *(below for _, _, below in effects)],
        ["none", number(found.mean_jct_s), "", *[""] * len(effects)],
    ]
    for remedy in (each for each in found.remedies if each.change <= -_LEAST_GAIN):
        changes = (f"{round(rise, 2) + 0:+.0%}" for rise in _side_effects(found, remedy).values())
        rows.append([remedy.remedy, number(remedy.mean_jct_s), f"{remedy.change:+.1%}", *changes])
    idle = "; ".join(remedy.remedy for remedy in found.remedies[len(rows) - 3 :])
    note = (
        f"Each is simulated alone, on sequence {found.sequence} only, so gains do not add up, and "
        f"small ones may be chance. {system_named(found.system).replay_note}"
    ).strip()
    if idle:
        note = f"No gain from: {idle}.\n{note}"
    return Table(rows, (0,), "What would help", note, 2)


def _by_cause(
    title: str, heading: list[str], rows: Sequence[tuple[list[str], Split]], note: str
) -> Table:
    shown = [cause for cause in _CAUSES if any(split.by_cause()[cause] for _, split in rows)]
    cells = [[*own, *(number(split.by_cause()[c], 3) for c in shown)] for own, split in rows]
    return Table([[*heading, *shown], *cells], (0,), title, note)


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
        ([label, f"{t.tasks:,}", number(t.seconds, 3)], t) for label, t in shown_stages(found, most)
    ]
    title = "The stages that decided " + (
        "the end (s)" if len(found.jobs) == 1 else "the ends (s, over all runs)"
    )
    return _by_cause(
        title, ["stage", "tasks", "time"], rows, _more(len(found.stages) - most) + _MEANINGS
    )


def _jobs(found: Diagnosis, most: int) -> Table | str:
    slowest = sorted(found.jobs, key=lambda job: -job.jct_s)[:most]
    rows = [([job.name, number(job.jct_s, 3)], job) for job in slowest]
    note = _more(len(found.jobs) - most) + "--job NAME diagnoses one."
    return _by_cause("The slowest jobs (s)", ["job", "JCT"], rows, note) if rows[1:] else ""


def _applications(found: Diagnosis, most: int) -> Table | str:
    longest = sorted(found.applications, key=lambda each: -each.wall_s)[:most]
    rows = [([a.name, number(a.wall_s, 3), number(a.between_jobs_s, 3)], a) for a in longest]
    note = _more(len(found.applications) - most) + (
        "This follows the chain of jobs that decided each one's end. Between jobs, the driver "
        "runs other code or waits for its user."
    )
    table = _by_cause("Applications (s)", ["application", "wall", "between"], rows, note)
    return table if rows and found.jobs[1:] else ""


def _more(count: int) -> str:
    return f"... and {count:,} more in diagnosis.json.\n" if count > 0 else ""
