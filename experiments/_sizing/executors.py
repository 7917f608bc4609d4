"""Sizing in executors that are paid for, fixed or autoscaled: the cheapest are advised."""

from experiments._sizing.answer import Answer, Trial
from experiments._sizing.doubts import against_the_present, doubts
from experiments._sizing.search import MOST_SLOTS, Search, largest_gang
from experiments._sizing.sizing import Sizing
from experiments._sizing.targets import Question
from experiments._systems.recorded_cluster import slots_per_executor
from experiments._text import Blocks, Table, bulleted, duration, number, percent, printable
from sched_sim import Scenario
from workloads import InputError, Workload


class ExecutorSizing(Sizing):
    is_billed = True
    noun = "executors"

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
        notes = tuple(doubts(answer, scenario.workload, question))
        return answer.model_copy(update={"notes": notes})

    def blocks(self, answer: Answer) -> Blocks:
        urgent = list(against_the_present(answer))
        verdict = [self._verdict(answer), *answer.obstacles, *urgent, self._next_step(answer)]
        notes = bulleted(note for note in answer.notes if note not in urgent)
        return [" ".join(filter(None, verdict)), notes, self._table(answer)]

    def _verdict(self, answer: Answer) -> str:
        if not (advice := answer.advice):
            return f"No cluster of up to {answer.largest:,} {self.noun} has {answer.wanted}."
        if answer.keeps_present:
            return (
                f"Nothing with {answer.wanted} costs clearly less than the present size "
                f"({advice.size}). So keep the present size."
            )
        noun = self.noun.removesuffix("s") if advice.size == "1" else self.noun
        cores = f"{answer.cores_per_executor:g} core{'' if answer.cores_per_executor == 1 else 's'}"
        verdict = f"Cheapest with {answer.wanted}: {advice.size} {noun} of {cores}, {advice.kind}."
        if not (present := answer.present) or not present.provisioned_core_hours:
            return verdict
        cost = against(advice.provisioned_core_hours, present.provisioned_core_hours)
        misses = "" if present.meets else ", which misses the target"
        error = (answer.validation or {}).get("replayed_wall_error")
        sureness = "" if error is None else f"; replays of these logs are off by {error:.1%}"
        return f"{verdict} That costs {cost} the present size ({present.size}){misses}{sureness}."

    def _next_step(self, answer: Answer) -> str:
        return "" if answer.advice else "`sched-sim diagnose` says what would shorten it."

    def _table(self, answer: Answer) -> Table:
        """A column for each cluster, since there are more figures than clusters."""
        shown = {
            "present": answer.present,
            "cheapest fixed": answer.fixed,
            "cheapest autoscaled": answer.autoscaled,
            "closest": None if answer.advice else _closest(answer),
        }
        columns = {title: self._cells(answer, trial) for title, trial in shown.items() if trial}
        labels = next(iter(columns.values()))
        rows = [[label, *(cells[label] for cells in columns.values())] for label in labels]
        tried = f"{len(answer.trials)} clusters were tried, under {printable(answer.scheduler)}."
        if not answer.autoscaled and any(trial.minimum is not None for trial in answer.trials):
            tried += " No autoscaled one meets the target."
        return Table([["", *columns], *(row for row in rows if any(row[1:]))], note=tried)

    def _cells(self, answer: Answer, trial: Trial) -> dict[str, str]:
        verdict = "" if trial.meets else "misses"
        step = answer.slots_per_executor
        return {
            self.noun: trial.size,
            "task slots": f"{trial.maximum * step:,}" if step > 1 else "",
            **{name: duration(value_s) for name, value_s in answer.figures_s(trial).items()},
            "core-hours": number(trial.provisioned_core_hours, 3),
            "busy": f"{trial.utilisation:.0%}",
            "cost": number(trial.cost, 3),
            "": "backlog grows" if trial.backlog_grows else verdict,
        }


def against(cost: float, present: float) -> str:
    """Such as `20% less than`."""
    if not round(change := cost / present - 1, 3):
        return "as much as"
    return f"{percent(change)} {'less' if change < 0 else 'more'} than"


def _closest(answer: Answer) -> Trial:
    def miss(trial: Trial) -> tuple[float, int]:
        pairs = zip(trial.values_s, answer.targets, strict=True)
        return round(max(s / max(t.limit_s, 1e-6) for s, t in pairs), 3), trial.maximum

    return min(answer.trials, key=miss)
