"""Sizing in workers, which are there all the time: the fewest that will do are advised."""

from experiments._sizing.answer import Answer, Trial
from experiments._sizing.search import Search
from experiments._sizing.sizing import Sizing
from experiments._sizing.targets import Question
from experiments._text import Blocks, Table, bulleted, duration, number
from sched_sim import Scenario
from workloads import InputError, Replay


class WorkerSizing(Sizing):
    is_billed = False
    noun = "workers"

    def slots_per_unit(self, scenario: Scenario, question: Question) -> int:
        if question.executor_cores or scenario.cluster.autoscaler:
            raise InputError(
                f"size finds a fixed number of {self.noun}; drop --executor-cores and --autoscale"
            )
        return 1

    def search(self, search: Search, scenario: Scenario, question: Question, present: int) -> None:
        if isinstance(scenario.arrivals, Replay):
            search.most = min(search.most, sum(job.tasks for job in scenario.workload.jobs))
        search.fewest(present)

    def blocks(self, answer: Answer) -> Blocks:
        verdict = " ".join([self._verdict(answer), *answer.obstacles])
        return [verdict, bulleted(answer.notes), self._table(answer)]

    def _verdict(self, answer: Answer) -> str:
        if not (advice := answer.advice):
            return f"No number of {self.noun} up to {answer.largest:,} has {answer.wanted}."
        return f"Fewest {self.noun} with {answer.wanted}: {advice.maximum:,}."

    def _table(self, answer: Answer) -> Table:
        """Sizes beyond the first that is as fast as the largest would add nothing."""
        trials = {trial.maximum: trial for trial in answer.trials}
        best = trials[answer.largest]
        enough = min(size for size, trial in trials.items() if trial.is_as_fast_as(best))
        shown = [trial for size, trial in trials.items() if size <= enough]
        if present := answer.present:
            shown = [t for t in shown if present.is_as_logged or t.maximum != present.maximum]
            shown.append(present)
        cells = [self._cells(answer, t) for t in sorted(shown, key=lambda trial: trial.maximum)]
        titles = [title for title in cells[0] if any(row[title] for row in cells)]
        rows = [titles, *([row[title] for title in titles] for row in cells)]
        return Table(rows, left=[at for at, title in enumerate(titles) if not title])

    def _cells(self, answer: Answer, trial: Trial) -> dict[str, str]:
        marks = {"present": trial is answer.present, "advised": trial == answer.advice}
        marks["misses"] = not trial.meets
        figures = zip(answer.targets, trial.values_s, strict=True)
        return {
            self.noun: trial.size,
            **{target.name: duration(seconds) for target, seconds in figures},
            **({"lateness": duration(trial.lateness_s)} if trial.lateness_s is not None else {}),
            "runs in time": f"{trial.runs_met} of {answer.runs}" if answer.runs > 1 else "",
            "busy": f"{trial.utilisation:.0%}",
            "cost": number(trial.cost, 3),
            "": ", ".join(word for word, applies in marks.items() if applies),
        }
