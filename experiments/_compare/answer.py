"""The sentences that open a comparison: what is best, how surely, at what price, and what next."""

from collections.abc import Iterator

import numpy as np

from experiments import _statistics as statistics
from experiments._compare.outcome import jct_s, wait_s
from experiments._compare.results import Results
from experiments._systems.lookup import system_named
from experiments._text import duration, listed, percent, signed

_NOTICEABLE = 0.02  # a smaller change is not worth a sentence
_WORRYING = 0.1  # a rise that is worth a sentence, even if it may be chance
_FEWEST_FOR_A_TAIL = 20  # jobs


def comparison_answer(results: Results) -> str:
    rows, baseline, ranked = results.rows, results.setup.baseline, results.ranking
    if len(ranked) == 1:
        return _simulation_answer(results, ranked[0])
    best, means_s = ranked[0], [rows[name].mean_jct_s for name in ranked]
    mean = f"mean job completion time (JCT), {duration(means_s[0])}"
    if means_s[-1] <= means_s[0] * 1.001:
        return f"These schedulers give the same {mean}. `sched-sim diagnose` finds what helps."
    rival = ranked[1] if best == baseline else baseline
    sentences = [f"{best} has the lowest {mean}: {_lead(results, best, rival)}"]
    if ranked[1] != rival:
        sentences[0] += f", and {_lead(results, best, ranked[1], is_brief=True)}"
    if best != baseline:
        sentences += _price(results, best)
    return ". ".join([*sentences, _next_step(results, best, rival)]) + "."


def _lead(results: Results, name: str, rival: str, is_brief: bool = False) -> str:
    found = statistics.change(results.mean_jcts(name), results.mean_jcts(rival))
    if found.value >= -1 / 2000:
        return f"level with {rival}"
    lead = f"{percent(found.value)} below {rival}"
    if found.interval is None:
        return lead if is_brief else f"{lead} (one sequence, so no interval)"
    most, least = found.interval
    if least >= 0:
        return f"{lead}, which may be chance"
    return lead if is_brief else f"{lead} (95% interval {percent(least)} to {percent(most)})"


def _price(results: Results, name: str) -> Iterator[str]:
    """Only an interval can show that something is worse. A single sequence gives plain figures."""
    baseline, rises = results.setup.baseline, _rises(results, name)

    def told(keys: list[str]) -> str:
        sizes = (signed(rises[k].value) if rises[k].value < np.inf else "from none" for k in keys)
        return listed([f"{key} ({size})" for key, size in zip(keys, sizes, strict=True)][:3])

    if len(results.setup.sequences) == 1:
        if rises:
            yield f"In this sequence, it raises {told(list(rises))}"
    elif worse := [key for key, rise in rises.items() if rise.verdict == "worse"]:
        yield f"Against {baseline}, it is clearly worse in {told(worse)}"
        if harmless := _harmless_gain(results):
            yield harmless
    elif doubtful := [key for key, rise in rises.items() if rise.value > _WORRYING]:
        yield f"It also raises {told(doubtful)}, which may be chance"
    else:
        yield "Neither the largest jobs, the slowest ones nor the makespan are clearly worse"


def _harmless_gain(results: Results) -> str:
    """Name the best scheduler, if any, that gains without a price."""
    for name in results.ranking:
        against = results.rows[name].against_baseline
        if against and against.verdict == "better" and against.change < -_NOTICEABLE:
            rises = _rises(results, name).values()
            if not any(rise.verdict == "worse" or rise.value > _WORRYING for rise in rises):
                return f"{name} gains {percent(against.change)} with no such price"
    return ""


def _rises(results: Results, name: str) -> dict[str, statistics.Estimate]:
    """The figures that are noticeably higher than the baseline's, the largest rise first."""
    ours, theirs = _scores(results, name), _scores(results, results.setup.baseline)
    rises = {}
    for key in ours.keys() & theirs.keys():
        if theirs[key].any():
            rises[key] = statistics.change(ours[key], theirs[key])
        elif ours[key].any():
            rises[key] = statistics.difference(ours[key], theirs[key])._replace(value=np.inf)
    ranked = sorted(rises, key=lambda key: (-rises[key].value, key))
    return {key: rises[key] for key in ranked if rises[key].value > _NOTICEABLE}


def _scores(results: Results, name: str) -> dict[str, np.ndarray]:
    def of_largest(jobs: np.ndarray) -> float:
        return float(jct_s(jobs[jobs["work_s"] >= np.quantile(jobs["work_s"], 0.9)]).mean())

    def totals(key: str) -> np.ndarray:
        return np.array([[run.total(key) for run in runs] for runs in results.members(name)])

    found = {
        "the longest JCT": results.longest_jcts(name),
        "the JCT of the largest jobs": results.scores(name, of_largest),
        "the makespan": totals("makespan_s"),
        "missed deadlines": totals("deadline_miss_rate"),
    }
    if len(results.pooled_jobs(name)) >= _FEWEST_FOR_A_TAIL:
        for rank in ("p95", "p99"):
            found[f"the {rank} JCT"] = results.metric_scores(name, f"{rank}_jct_s")[0]
    if results.setup.cluster.autoscaler:
        found["the core-hours"] = totals("provisioned_core_hours")
    return found


def _next_step(results: Results, best: str, rival: str) -> str:
    setup = results.setup
    found = statistics.change(results.mean_jcts(best), results.mean_jcts(rival))
    if growing := [name for name in (best, rival) if results.rows[name].backlog_grows]:
        return (
            f"Jobs pile up under {listed(growing)}, so this depends on the length of the "
            "sequences: try more executors or a lower load"
        )
    remedies = "`sched-sim diagnose` looks for other remedies"
    if best == setup.baseline:
        return f"Keep {best}, since none of the others beats it; {remedies}"
    if found.value >= -_NOTICEABLE:
        reason = f"a gain of under {_NOTICEABLE:.0%} is seldom worth a change"
        return f"Keep {setup.baseline}, since {reason}; {remedies}"
    if found.interval and found.verdict != "better":
        return "More sequences would settle it"
    if setup.own_scheduler and setup.own_scheduler != setup.baseline:
        return f"Compare it with {setup.own_scheduler}, which is what these jobs ran under"
    if best in setup.instructions:
        return f"To get this, set {setup.instructions[best]}"
    if setup.own_scheduler and (deployment := system_named(setup.system).deployment):
        changes = {n: results.rows[n].against_baseline for n in setup.instructions}
        change, name = min(((c.change, n) for n, c in changes.items() if c), default=(0, ""))
        if change < -_NOTICEABLE:
            return f"It needs {deployment}, while {name} gains {percent(change)} with a setting"
        return f"It needs {deployment}"
    if not system_named(setup.system).runs_our_schedulers:
        cannot = (
            f"{setup.system} cannot run it" if setup.own_scheduler else "Few systems can run it"
        )
        return f"{cannot}; {remedies}"
    if len(results.first_runs[best].jobs) == 1:
        return remedies
    if any(name.startswith("learned:") for name in results.runs):
        return "`sched-sim sweep` shows whether this holds at other loads"
    return "To try for more, `sched-sim train` fits a policy to this scenario"


def _simulation_answer(results: Results, name: str) -> str:
    row, jobs = results.rows[name], results.pooled_jobs(name)
    sentences = [
        f"Under {name}, the mean job completion time (JCT) is {duration(row.mean_jct_s)} and "
        f"the longest {duration(row.longest_jct_s)}, with the cluster "
        f"{row.utilisation:.0%} busy.",
        f"On average, a job waits {duration(wait_s(jobs).mean())} for its first task.",
        "Jobs pile up, so try more executors or a lower load."
        if row.backlog_grows
        else "`sched-sim diagnose` says where the time goes.",
    ]
    return " ".join(sentences)
