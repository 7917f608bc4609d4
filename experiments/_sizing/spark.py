"""Sizing in Spark executors, for each application of the logs and for all of them."""

import re
from dataclasses import replace
from math import ceil, fsum
from pathlib import Path

from experiments._sizing.answer import Answer
from experiments._sizing.doubts import doubts, spark_doubts
from experiments._sizing.executors import ExecutorSizing, against
from experiments._sizing.spark_settings import (
    POOLS_FILE,
    SUBMIT_FILE,
    settings_files,
    spark_settings,
)
from experiments._sizing.targets import Question
from experiments._text import Blocks, Table, number
from experiments._validation.replay import validate
from sched_sim import Scenario
from workloads import Workload

_LEAST_MEMORY_MB = 512  # Spark does not start with a heap of under 450 MiB


class SparkSizing(ExecutorSizing):
    noun = "Spark executors"
    sizes_each_application = True

    def review(
        self, answer: Answer, scenario: Scenario, unfiltered: Workload, question: Question
    ) -> Answer:
        workload, summary = scenario.workload, None
        checked = "The workload records no completion times, so this advice cannot be validated."
        if recorded := _whole_applications(unfiltered, workload):
            validation = validate(recorded)
            held = fsum(each.recorded.core_hours for each in validation.applications)
            summary = validation.summary() | {"recorded_core_hours": held}
            checked = (
                f"{validation.headline()} In the logs, they held {number(held, 3)} core-hours."
            )
        answer = answer.model_copy(update={"memory_mb": _memory_mb(answer, workload)})
        notes = (checked, *doubts(answer, workload, question), *spark_doubts(answer, workload))
        return answer.model_copy(update={"validation": summary, "notes": notes})

    def blocks(self, answer: Answer) -> Blocks:
        verdict, *rest = super().blocks(answer)
        rows = list(answer.spark_settings.items())
        rest.append(Table(rows, (0, 1), "Spark settings", heading_rows=0) if rows else "")
        if not answer.applications:
            return [verdict, *rest]
        return [_each_verdict(answer), _each(answer), f"One size for all. {verdict}", *rest]

    def settings(self, answer: Answer, folder: Path) -> dict[str, str]:
        return spark_settings(answer, folder)

    def files(self, answer: Answer) -> dict[str, str | bytes]:
        files = settings_files(answer)
        for name, own in answer.applications.items():
            stem = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:100]
            for file, content in settings_files(own).items():
                is_shared = file == POOLS_FILE  # the settings name it
                files[file if is_shared else file.replace("size-", f"size-{stem}-")] = content
        return files

    def _next_step(self, answer: Answer) -> str:
        if answer.advice and not answer.keeps_present:
            return f"To follow this, run `sh {SUBMIT_FILE}` in place of spark-submit."
        return super()._next_step(answer)


def _whole_applications(unfiltered: Workload, kept: Workload) -> Workload | None:
    """The recorded applications that have a job left, with all of their jobs."""
    names = {job.attributes.get("application") for job in kept.jobs}
    names &= {each.name for each in unfiltered.applications if each.timeline}
    jobs = [job for job in unfiltered.jobs if job.attributes.get("application") in names]
    has_times = any("recorded_jct_s" in job.attributes for job in jobs)
    return replace(unfiltered, jobs=jobs) if has_times else None


def _memory_mb(answer: Answer, workload: Workload) -> dict[str, int]:
    """Executors of another size keep the memory per core, of the application that had most."""
    logs = [
        (each.cluster.cores_per_executor, each.memory_mb)
        for each in workload.applications
        if each.cluster and each.cluster.cores_per_executor
    ]
    cores, memory_mb = ceil(answer.cores_per_executor), dict[str, int]()
    if any(own != cores for own, _ in logs):
        for own, settings in logs:
            for key, size_mb in settings.items():
                least_mb = memory_mb.get(key, min(size_mb, _LEAST_MEMORY_MB))
                memory_mb[key] = max(ceil(size_mb * cores / own), least_mb)
    return memory_mb


def _each_verdict(answer: Answer) -> str:
    answers = list(answer.applications.values())
    pairs = [(own.advice or own.present, own.present) for own in answers]
    advised, present = (
        fsum(trial.provisioned_core_hours for trial in trials if trial)
        for trials in zip(*pairs, strict=True)
    )
    changed = sum(bool(own.spark_settings) for own in answers)
    sentences = [
        f"Each of the {len(answers):,} applications is sized for the target on its own, and "
        f"{changed:,} should change."
    ]
    if changed and present:
        sentences.append(f"Together they then cost {against(advised, present)} at present.")
        sentences.append("To follow this, run `sh size-ID-submit.sh` in place of spark-submit.")
    if hopeless := sum(not own.advice for own in answers):
        sentences.append(f"No size will do for {hopeless:,}; --only application=ID says why.")
    if late := sum(bool(own.advice and own.advice.lateness_s) for own in answers):
        sentences.append(f"{late:,} then miss a deadline; add --target deadline.")
    return " ".join(sentences)


def _each(answer: Answer) -> Table:
    rows = [["application", "now", "advised", "cores", "time", "cost"]]
    for name, own in answer.applications.items():
        if not (now := own.present):
            continue
        size, changes = "keep" if own.advice else "none", ["", ""]
        if (advice := own.advice) and not own.keeps_present:
            size = advice.size
            changes = [
                _change(advice.values_s[0], now.values_s[0]),
                _change(advice.provisioned_core_hours, now.provisioned_core_hours),
            ]
        rows.append([name, f"{now.maximum:,}", size, f"{own.cores_per_executor:g}", *changes])
    note = "Sizes are executors of so many cores, now at their peak. Time is the first target's."
    return Table(rows, note=note)


def _change(after: float, before: float) -> str:
    return f"{round(after / before - 1, 2) + 0:+.0%}" if before else ""
