"""The few sentences that open a result: what is best, how surely, at what price, and what next."""

from collections import Counter
from math import isnan

import numpy as np

from agents import TrainingRun
from agents.names import name_of_policy
from experiments._compare.outcome import jct_s, wait_s
from experiments._compare.results import Results
from experiments._report.tables import Summary, shown_rows
from experiments._statistics import difference
from experiments._text import Blocks, Table, duration, listed, number, percent
from workloads.io.errors import counted

_NOTICEABLE = 0.02  # a smaller change is not worth a sentence
_FEWEST_FOR_A_TAIL = 20  # jobs


def comparison_answer(results: Results) -> str:
    rows, baseline = results.rows, results.setup.baseline
    ranked = sorted(results.methods, key=lambda name: (rows[name]["mean_jct_s"], name != baseline))
    if len(ranked) == 1:
        return _simulation_answer(results, ranked[0])
    best, means_s = ranked[0], [rows[name]["mean_jct_s"] for name in ranked]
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
    theirs = results.mean_jcts(rival)
    gain, scale = difference(theirs, results.mean_jcts(name)), float(theirs.mean())
    if gain.value <= scale / 2000:
        return f"level with {rival}"
    lead = f"{percent(gain.value / scale)} below {rival}"
    if gain.interval is None:
        return lead + " (one sequence, so no interval)" * (not is_brief)
    low, high = gain.interval
    if low <= 0:
        return f"{lead}, which may be chance"
    sureness = f" (95% interval {percent(low / scale)} to {percent(high / scale)})"
    return lead + sureness * (not is_brief)


def _price(results: Results, name: str, baseline: str) -> str:
    def figures(of: str) -> dict[str, float]:
        row, jobs = results.rows[of], results.pooled_jobs(of)
        found = {"the longest JCT": jct_s(jobs).max(), "the makespan": row["makespan_s"]}
        large = jobs[jobs["work_s"] >= np.quantile(jobs["work_s"], 0.9)]
        found["the JCT of the largest jobs"] = jct_s(large).mean()
        if len(jobs) >= _FEWEST_FOR_A_TAIL:
            found |= {f"the {p} JCT": row[f"{p}_jct_s"] for p in ("p95", "p99")}
        if results.setup.cluster.autoscaler:
            found["the core-hours"] = row["provisioned_core_hours"] or 0
        return found | {"missed deadlines": row.get("deadline_miss_rate") or 0}

    ours, theirs = figures(name), figures(baseline)
    rises = sorted((ours[key] / theirs[key] - 1, key) for key in ours if theirs[key])
    worse = [f"{key} (+{percent(rise)})" for rise, key in rises[::-1] if rise > _NOTICEABLE]
    worse += ["missed deadlines"] * bool(
        ours["missed deadlines"] and not theirs["missed deadlines"]
    )
    if worse:
        return f"Against {baseline}, it is worse in {listed(worse[:3])}"
    return "Neither the largest jobs, the slowest ones nor the makespan get noticeably worse"


def _next_step(results: Results, best: str, rival: str) -> str:
    setup, theirs = results.setup, results.mean_jcts(rival)
    gain = difference(theirs, results.mean_jcts(best))
    if growing := [name for name in (best, rival) if results.rows[name]["backlog_grows"]]:
        return (
            f"Jobs pile up under {listed(growing)}, so this depends on the length of the "
            "sequences: try more executors or a lower load"
        )
    if best == setup.baseline or gain.value <= _NOTICEABLE * theirs.mean():
        return f"Keep {setup.baseline}; `sched-sim diagnose` looks for other remedies"
    if gain.interval and gain.interval[0] <= 0:
        return "Add --sequences to settle it"
    if setup.own_scheduler and setup.own_scheduler != setup.baseline:
        return f"Compare it with {setup.own_scheduler}, which is what these jobs ran under"
    if best in setup.spark_settings:
        return f"To get this, set {setup.spark_settings[best]}"
    if setup.own_scheduler and setup.labels.applications:
        changes = {n: results.rows[n]["against_baseline"] for n in setup.spark_settings}
        change, name = min(((c["change"], n) for n, c in changes.items() if c), default=(0, ""))
        free = f", while {name} gains {percent(change)} with a setting" * (change < -_NOTICEABLE)
        return f"It needs the plug-in of `sched-sim deploy`{free}"
    if any(name.startswith("learned:") for name in results.runs):
        return "`sched-sim sweep` shows whether this holds at other loads"
    return "To try for more, `sched-sim train` fits a policy to this scenario"


def _simulation_answer(results: Results, name: str) -> str:
    row, jobs = results.rows[name], results.pooled_jobs(name)
    sentences = [
        f"Under {name}, the mean job completion time (JCT) is {duration(row['mean_jct_s'])} and "
        f"the longest {duration(jct_s(jobs).max())}, with the cluster "
        f"{row['utilisation']:.0%} busy.",
        f"On average, a job waits {duration(wait_s(jobs).mean())} for its first task.",
        "Jobs pile up, so try more executors or a lower load."
        if row["backlog_grows"]
        else "`sched-sim diagnose` says where the time goes.",
    ]
    return " ".join(sentences)


def sweep_answer(sweep: Summary) -> str:
    points, winners = sweep["points"], Counter[str]()
    for point in points:
        rows = {name: row for name, row in point["schedulers"].items() if row in _shown(point)}
        winners[min(rows, key=lambda n: (rows[n]["mean_jct_s"], n != point["baseline"]))] += 1
    ((best, wins),) = winners.most_common(1)
    own = [point["schedulers"][best] for point in points if best in point["schedulers"]]
    span = " to ".join(dict.fromkeys(duration(f(r["mean_jct_s"] for r in own)) for f in (min, max)))
    sentences = [
        f"{best} has the lowest mean job completion time (JCT) at {wins} of "
        f"{counted(len(points), 'point')}, and it goes from {span}."
    ]
    if against := [row["against_baseline"] for row in own if row["against_baseline"]]:
        changes = [each["change"] for each in against]
        clear = sum(each["verdict"] == "better" for each in against)
        sentences.append(
            f"Against {points[0]['baseline']}, that is {max(changes):+.1%} to {min(changes):+.1%}, "
            f"and clearly better at {counted(clear, 'point')}."
        )
    if growing := sum(any(row["backlog_grows"] for row in _shown(point)) for point in points):
        sentences.append(f"Jobs pile up at {counted(growing, 'point')}, marked with a *.")
    return " ".join([*sentences, "`sched-sim plot` on a point's folder gives its own report."])


def _shown(summary: Summary) -> list[Summary]:
    return list(shown_rows(summary).values())


def training_blocks(run: TrainingRun) -> Blocks:
    scores = {**run.baselines, name_of_policy(run.folder): run.best_score}
    rows = [[name, number(score)] for name, score in scores.items() if not isnan(score)]
    return [_training_answer(run), Table([["on validation sequences", run.score_label], *rows])]


def _training_answer(run: TrainingRun) -> str:
    if isnan(score := run.best_score):
        return "No checkpoint has been validated yet."
    leads = [
        f"{percent(score / theirs - 1)} {'better' if score < theirs else 'worse'} than {name}"
        for name, theirs in run.baselines.items()
        if theirs > 0
    ]
    advice = "so test it on others with `sched-sim compare`"
    if any(theirs <= score for theirs in run.baselines.values()):
        advice = "and it may need longer: add --resume with a larger budget"
    return (
        f"The best policy, from iteration {run.best_iteration}, scores "
        f"{number(score)} in {run.score_label}{': ' * bool(leads)}{listed(leads)}. It was chosen "
        f"on these validation sequences, which flatters it, {advice}."
    )
