"""Sizing in Spark executors, fixed or autoscaled: the cheapest that will do are advised."""

from dataclasses import replace
from math import fsum, nan
from pathlib import Path

from experiments._sizing.answer import Answer, Trial
from experiments._sizing.doubts import against_the_present, doubts
from experiments._sizing.search import MOST_SLOTS, Search, largest_gang
from experiments._sizing.sizing import Sizing
from experiments._sizing.spark_settings import SUBMIT_FILE, settings_files, spark_settings
from experiments._sizing.targets import Question
from experiments._systems.recorded_cluster import slots_per_executor
from experiments._text import Blocks, Table, bulleted, number, percent, printable
from experiments._validation.replay import validate
from sched_sim import Scenario
from workloads import InputError, Workload


class ExecutorSizing(Sizing):
    is_billed = True
    noun = "Spark executors"

    def slots_per_unit(self, scenario: Scenario, question: Question) -> int:
        if question.executor_cores is None:
            own = scenario.cluster.autoscaler
            return own.step if own else slots_per_executor(scenario.workload)
        cores = scenario.cluster.cores_per_slot or 1
        if not cores <= question.executor_cores <= MOST_SLOTS * cores:
            raise InputError(
                f"--executor-cores: a task takes {cores:g}, so give at least that many"
            )
        return int(question.executor_cores / cores)

    def search(self, search: Search, scenario: Scenario, question: Question, present: int) -> None:
        search.fixed(present)
        # Spark refuses a barrier stage under dynamic allocation.
        if question.may_autoscale and largest_gang(scenario.workload) == 1:
            search.autoscaled()

    def review(
        self, answer: Answer, scenario: Scenario, unfiltered: Workload, question: Question
    ) -> Answer:
        checked = "The workload records no completion times, so this advice cannot be validated."
        summary = None
        if recorded := _whole_applications(unfiltered, scenario.workload):
            validation = validate(recorded)
            held = fsum(each.recorded.core_hours for each in validation.applications)
            summary = validation.summary() | {"recorded_core_hours": held}
            checked = (
                f"{validation.headline()} In the logs, they held {number(held, 3)} core-hours."
            )
        notes = (checked, *doubts(answer, scenario.workload, question))
        return answer.model_copy(update={"validation": summary, "notes": notes})

    def blocks(self, answer: Answer) -> Blocks:
        urgent = list(against_the_present(answer))
        verdict = [_verdict(answer), _saving(answer), *urgent, _next_step(answer)]
        notes = bulleted(note for note in answer.notes if note not in urgent)
        settings = Table(
            list(answer.spark_settings.items()), (0, 1), "Spark settings", heading_rows=0
        )
        return [
            " ".join(filter(None, verdict)),
            notes,
            _table(answer),
            settings if settings.rows else "",
        ]

    def settings(self, answer: Answer, folder: Path) -> dict[str, str]:
        return spark_settings(answer, folder)

    def files(self, answer: Answer) -> dict[str, str | bytes]:
        return settings_files(answer)


def _whole_applications(unfiltered: Workload, kept: Workload) -> Workload | None:
    """The recorded applications that have a job left, with all of their jobs."""
    names = {job.attributes.get("application") for job in kept.jobs}
    names &= {each.name for each in unfiltered.applications if each.timeline}
    jobs = [job for job in unfiltered.jobs if job.attributes.get("application") in names]
    has_times = any("recorded_jct_s" in job.attributes for job in jobs)
    return replace(unfiltered, jobs=jobs) if has_times else None


def _verdict(answer: Answer) -> str:
    if not (advice := answer.advice):
        largest = max(trial.maximum for trial in answer.trials)
        return f"No cluster of up to {largest:,} Spark executors has {answer.wanted}."
    executors = "1 Spark executor" if advice.size == "1" else f"{advice.size} Spark executors"
    cores = "1 core" if answer.cores_per_executor == 1 else f"{answer.cores_per_executor:g} cores"
    return f"Cheapest with {answer.wanted}: {executors} of {cores}, {advice.kind}."


def _change_in_cost(answer: Answer) -> float:
    held = answer.present.provisioned_core_hours
    return answer.advice.provisioned_core_hours / held - 1 if answer.advice and held else nan


def _saving(answer: Answer) -> str:
    present = answer.present
    if not answer.advice or not present.provisioned_core_hours:
        return ""
    change = _change_in_cost(answer)
    cost = f"{percent(change)} {'less' if change < 0 else 'more'} than"
    cost = cost if round(change, 3) else "as much as"
    misses = "" if present.meets else ", which misses the target"
    error = (answer.validation or {}).get("replayed_wall_error")
    sureness = "" if error is None else f"; replays of these logs are off by {error:.1%}"
    return f"That costs {cost} the present size ({present.size}){misses}{sureness}."


def _next_step(answer: Answer) -> str:
    if not answer.advice:
        return "`sched-sim diagnose` says what holds the jobs up."
    if answer.present.meets and round(_change_in_cost(answer), 3) >= 0:
        return "So keep the present size."
    return f"To follow this, run `sh {SUBMIT_FILE}` in place of spark-submit."


def _closest(answer: Answer) -> Trial:
    def miss(trial: Trial) -> tuple[float, int]:
        pairs = zip(trial.values_s, answer.targets, strict=True)
        return round(max(s / max(t.limit_s, 1e-6) for s, t in pairs), 3), trial.maximum

    return min(answer.trials, key=miss)


def _table(answer: Answer) -> Table:
    """A column for each cluster, since there are more figures than clusters."""
    shown = {
        "present": answer.present,
        "cheapest fixed": answer.fixed,
        "cheapest autoscaled": answer.autoscaled,
        "closest": None if answer.advice else _closest(answer),
    }
    columns = {title: _cells(answer, trial) for title, trial in shown.items() if trial}
    rows = [[label, *(cells[label] for cells in columns.values())] for label in columns["present"]]
    tried = f"{len(answer.trials)} clusters were tried, under {printable(answer.scheduler)}."
    if not answer.autoscaled and any(trial.minimum is not None for trial in answer.trials):
        tried += " No autoscaled one meets the target."
    return Table([["", *columns], *(row for row in rows if any(row[1:]))], note=tried)


def _cells(answer: Answer, trial: Trial) -> dict[str, str]:
    verdict = "" if trial.meets else "misses"
    return {
        "Spark executors": trial.size,
        "task slots": f"{trial.maximum * answer.slots_per_executor:,}",
        **{f"{name} (s)": number(value_s) for name, value_s in answer.figures_s(trial).items()},
        "core-hours": number(trial.provisioned_core_hours, 3),
        "busy": f"{trial.utilisation:.0%}",
        "cost": number(trial.cost, 3),
        "": "backlog grows" if trial.backlog_grows else verdict,
    }
