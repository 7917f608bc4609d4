"""Sizing in dbt's threads, which cost nothing themselves: the fewest that will do are advised."""

from collections.abc import Iterator, Sequence
from math import inf

from experiments._sizing.answer import Answer
from experiments._sizing.search import Search, smallest
from experiments._sizing.sizing import Sizing
from experiments._sizing.targets import Question, Target
from experiments._text import Blocks, Table, bulleted, number
from sched_sim import Scenario
from workloads import InputError, Job, Workload
from workloads.edit.threads import for_threads


class ThreadSizing(Sizing):
    is_billed = False
    noun = "dbt threads"

    def slots_per_unit(self, scenario: Scenario, question: Question) -> int:
        if question.executor_cores or scenario.cluster.autoscaler:
            raise InputError(
                "dbt has a fixed number of threads; drop --executor-cores and --autoscale"
            )
        for job in scenario.workload.jobs:
            if cause := job.attributes.get("dbt_partial"):
                raise InputError(
                    f"{scenario.workload.name}: no advice from this run, since {cause}; "
                    "give the target folder of a whole run"
                )
        return 1

    def search(self, search: Search, scenario: Scenario, question: Question, present: int) -> None:
        jobs = _unhindered(scenario.workload)
        search.most = min(search.most, sum(job.tasks for job in jobs))
        search.fewest(present, max(job.critical_path_s for job in jobs))

    def review(
        self, answer: Answer, scenario: Scenario, unfiltered: Workload, question: Question
    ) -> Answer:
        notes = tuple(_doubts(answer, scenario.workload, question.targets))
        return answer.model_copy(update={"notes": notes})

    def blocks(self, answer: Answer) -> Blocks:
        return [_verdict(answer), bulleted(answer.notes), _table(answer)]


def _unhindered(workload: Workload) -> Sequence[Job]:
    """The jobs with a thread for every node, since a model's batches overlap only given enough."""
    return for_threads(workload, sum(job.tasks for job in workload.jobs)).jobs


def _verdict(answer: Answer) -> str:
    if not answer.advice:
        return (
            f"No number of threads up to {answer.trials[-1].maximum:,} has {answer.wanted}. "
            "`sched-sim diagnose` says what holds the jobs up."
        )
    count = answer.advice.maximum
    return (
        f"Fewest threads with {answer.wanted}: {count:,}. Run dbt with `--threads {count}`, or set "
        f"`threads: {count}` in profiles.yml."
    )


def _table(answer: Answer) -> Table:
    rows = [["threads", *(f"{target.name} (s)" for target in answer.targets), "busy", ""]]
    by_count = {trial.maximum: trial for trial in (*answer.trials, answer.present)}
    for count, trial in sorted(by_count.items()):
        marks = {"present": trial is answer.present, "advised": trial == answer.advice}
        marks["misses"] = not trial.meets
        said = ", ".join(word for word, applies in marks.items() if applies)
        rows.append([f"{count:,}", *map(number, trial.values_s), f"{trial.utilisation:.0%}", said])
    return Table(rows, left=(len(rows[0]) - 1,))


def _doubts(answer: Answer, workload: Workload, targets: Sequence[Target]) -> Iterator[str]:
    job = max(_unhindered(workload), key=lambda job: job.critical_path_s)
    threads, real_s = (float(job.attributes.get(f"dbt_{k}", 0)) for k in ("threads", "elapsed_s"))
    replays_s = [trial.others_s["max JCT"] for trial in answer.trials if trial.maximum == threads]
    if real_s and replays_s and answer.scheduler == "fifo":
        yield (
            f"dbt reported {number(real_s)} s for this run, and its replay takes "
            f"{number(replays_s[0])} s. The time that dbt spends before, between and after the "
            "nodes is not simulated."
        )
        pairs = zip(answer.targets, targets, strict=True)
        limit_s = min((t.limit_s for t, typed in pairs if not typed.is_relative), default=inf)
        room_s = limit_s - max(real_s - replays_s[0], 0)
        enough = smallest(trial for trial in answer.trials if trial.others_s["max JCT"] <= room_s)
        if enough != answer.advice:
            counts = f"{enough.maximum:,} threads meet it" if enough else "so do all others"
            yield f"If that difference stays, the advice misses the target, and {counts}."
    yield f"No number of threads beats the longest chain of nodes, {number(job.critical_path_s)} s."
    yield (
        "Every node keeps its recorded time. If the warehouse queues or slows its queries, more "
        "threads than in the recorded run gain less than this."
    )
