"""Sizing in dbt's threads."""

from collections.abc import Iterator, Sequence
from math import inf

from experiments._sizing.answer import Answer
from experiments._sizing.search import smallest
from experiments._sizing.targets import Question, Target
from experiments._sizing.workers import WorkerSizing
from experiments._text import duration
from sched_sim import Scenario
from workloads import InputError, Workload


class ThreadSizing(WorkerSizing):
    noun = "threads"

    def slots_per_unit(self, scenario: Scenario, question: Question) -> int:
        for job in scenario.workload.jobs:
            if cause := job.attributes.get("dbt_partial"):
                raise InputError(
                    f"{scenario.workload.name}: no advice from this run, since {cause}; "
                    "give the target folder of a whole run"
                )
        return super().slots_per_unit(scenario, question)

    def review(
        self, answer: Answer, scenario: Scenario, unfiltered: Workload, question: Question
    ) -> Answer:
        notes = tuple(_doubts(answer, scenario.workload, question.targets))
        return answer.model_copy(update={"notes": notes})

    def _verdict(self, answer: Answer) -> str:
        sentences = [super()._verdict(answer)]
        if answer.runs > 1:
            best = answer.advice or max(answer.trials, key=lambda trial: trial.runs_met)
            now = f", and {answer.present.runs_met} as they ran" if answer.present else ""
            sentences.append(
                f"With {best.maximum:,}, {best.runs_met} of {answer.runs} runs are in time{now}."
            )
        if answer.advice:
            count = answer.advice.maximum
            sentences.append(
                f"Run dbt with `--threads {count}`, or set `threads: {count}` in profiles.yml."
            )
        return " ".join(sentences)


def _doubts(answer: Answer, workload: Workload, targets: Sequence[Target]) -> Iterator[str]:
    job = max(workload.jobs, key=lambda job: float(job.attributes.get("dbt_elapsed_s", 0)))
    threads, real_s = (float(job.attributes.get(f"dbt_{k}", 0)) for k in ("threads", "elapsed_s"))
    walls_s = {trial.maximum: trial.others_s["wall time"] for trial in answer.trials}
    if real_s and threads in walls_s and answer.scheduler == "fifo":
        replay_s = walls_s[int(threads)]
        yield (
            f"dbt reported {duration(real_s)} for {'the slowest' if answer.runs > 1 else 'this'} "
            f"run, and its replay takes {duration(replay_s)}. The time that dbt spends before, "
            "between and after the nodes is not simulated."
        )
        pairs = zip(answer.targets, targets, strict=True)
        limits_s = [t.limit_s for t, typed in pairs if typed.bounds_every_job]
        room_s = min(limits_s, default=inf) - max(real_s - replay_s, 0)
        enough = smallest(trial for trial in answer.trials if walls_s[trial.maximum] <= room_s)
        if enough != answer.advice:
            counts = f"{enough.maximum:,} threads meet it" if enough else "so do all others"
            yield f"If that difference stays, the advice misses the target, and {counts}."
    yield (
        f"No number of threads beats the longest chain of nodes, {duration(min(walls_s.values()))}."
    )
    yield (
        "Every node keeps its recorded time. If the warehouse queues or slows its queries, more "
        "threads than in the recorded run gain less than this."
    )
