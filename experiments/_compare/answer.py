"""The sentences that open a comparison: what is best, how surely, at what price, and what next."""

import numpy as np

from experiments import _statistics as statistics
from experiments._compare.outcome import jct_s, wait_s
from experiments._compare.results import Results
from experiments._systems.lookup import system_named
from experiments._text import duration, listed, percent

_NOTICEABLE = 0.02  # a smaller change is not worth a sentence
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
        sentences.append(_price(results, best, baseline))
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


def _price(results: Results, name: str, baseline: str) -> str:
    def figures(of: str) -> dict[str, float]:
        row, jobs = results.rows[of], results.pooled_jobs(of)
        found = {"the longest JCT": jct_s(jobs).max(), "the makespan": row.makespan_s}
        large = jobs[jobs["work_s"] >= np.quantile(jobs["work_s"], 0.9)]
        found["the JCT of the largest jobs"] = jct_s(large).mean()
        if len(jobs) >= _FEWEST_FOR_A_TAIL:
            found |= {"the p95 JCT": row.p95_jct_s, "the p99 JCT": row.p99_jct_s}
        if results.setup.cluster.autoscaler:
            found["the core-hours"] = row.provisioned_core_hours or 0
        return found | {"missed deadlines": row.deadline_miss_rate or 0}

    ours, theirs = figures(name), figures(baseline)
    rises = sorted((ours[key] / theirs[key] - 1, key) for key in ours if theirs[key])
    worse = [f"{key} (+{percent(rise)})" for rise, key in rises[::-1] if rise > _NOTICEABLE]
    if ours["missed deadlines"] and not theirs["missed deadlines"]:
        worse.append("missed deadlines")
    if worse:
        return f"Against {baseline}, it is worse in {listed(worse[:3])}"
    return "Neither the largest jobs, the slowest ones nor the makespan get noticeably worse"


def _next_step(results: Results, best: str, rival: str) -> str:
    setup = results.setup
    found = statistics.change(results.mean_jcts(best), results.mean_jcts(rival))
    if growing := [name for name in (best, rival) if results.rows[name].backlog_grows]:
        return (
            f"Jobs pile up under {listed(growing)}, so this depends on the length of the "
            "sequences: try more executors or a lower load"
        )
    if best == setup.baseline or found.value >= -_NOTICEABLE:
        return f"Keep {setup.baseline}; `sched-sim diagnose` looks for other remedies"
    if found.interval and found.verdict != "better":
        return "Add --sequences to settle it"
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
    if any(name.startswith("learned:") for name in results.runs):
        return "`sched-sim sweep` shows whether this holds at other loads"
    return "To try for more, `sched-sim train` fits a policy to this scenario"


def _simulation_answer(results: Results, name: str) -> str:
    row, jobs = results.rows[name], results.pooled_jobs(name)
    sentences = [
        f"Under {name}, the mean job completion time (JCT) is {duration(row.mean_jct_s)} and "
        f"the longest {duration(jct_s(jobs).max())}, with the cluster "
        f"{row.utilisation:.0%} busy.",
        f"On average, a job waits {duration(wait_s(jobs).mean())} for its first task.",
        "Jobs pile up, so try more executors or a lower load."
        if row.backlog_grows
        else "`sched-sim diagnose` says where the time goes.",
    ]
    return " ".join(sentences)
