"""One DAG run: the tasks that ran in it, their tries, and the edges that held."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from workloads._model.durations import Constant, Recorded
from workloads._model.jobs import Stage, in_order
from workloads._readers.airflow.answers import History, Instance, Task
from workloads._readers.airflow.slots import Try, Waits

POOL, ACTIVE_TASKS, ACTIVE_RUNS = "pool:", "max_active_tasks:", "max_active_runs:"
_CLOCK_SKEW_S = 1.0
_NEEDS_ALL_PARENTS = (None, "all_success", "all_done", "none_failed")


def seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


class Graph:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = {task.task_id: task for task in tasks}
        self.parents: dict[str, list[str]] = {name: [] for name in self.tasks}
        for task in tasks:
            for child in task.downstream_task_ids or ():
                if child in self.parents:
                    self.parents[child].append(task.task_id)
        self.order = in_order(self.parents, "its tasks form a cycle")
        weights = {1 if task.priority_weight is None else task.priority_weight for task in tasks}
        self.own_weight = weights.pop() if len(weights) == 1 else None


@dataclass(slots=True)
class _Task:
    """`tries` go by map index. A task that needs no executor, as an EmptyOperator, has none."""

    weight: int | None
    tries: dict[int, list[Try]] = field(default_factory=dict)
    parents: Sequence[str] = ()
    end_s: float = 0.0


class DagRun:
    def __init__(
        self, instances: Sequence[Instance], history: History, is_limited_per_run: bool
    ) -> None:
        self.dag, self.run_id = instances[0].dag_id, instances[0].dag_run_id
        self.logical_s = seconds(instances[0].logical_date or instances[0].execution_date)
        self.task_ids = {each.task_id for each in instances if each.state != "removed"}
        self.tasks: dict[str, _Task] = {}
        self.tries: list[Try] = []
        self.broken_edges: list[tuple[str, str]] = []
        active_tasks = ACTIVE_TASKS + self.dag, self.run_id if is_limited_per_run else ""
        latest: dict[tuple[str, int], list[Instance]] = defaultdict(list)
        for each in sorted(instances, key=lambda each: each.key):
            latest[each.task_id, each.map_index].append(each)
            start_s, end_s = seconds(each.start_date), seconds(each.end_date)
            queued_s = seconds(each.queued_when)
            if queued_s is None and start_s is not None and (end_s or 0) > start_s + _CLOCK_SKEW_S:
                queued_s = start_s
            if queued_s is None or end_s is None or each.state == "removed":
                if each.state == "success":
                    self.tasks.setdefault(each.task_id, _Task(each.priority_weight))
                continue
            scheduled_s = seconds(each.scheduled_when)
            is_resumed = start_s is not None and start_s < queued_s - _CLOCK_SKEW_S
            pool = history.pools.get(each.pool or "")
            if start_s is not None and is_resumed:
                if pool and pool.include_deferred:
                    queued_s, is_resumed = start_s, False
                elif scheduled_s is not None and scheduled_s < start_s:
                    scheduled_s = None  # that of its first start
            if scheduled_s is not None and scheduled_s > queued_s:
                scheduled_s = None
            slots = (POOL + (each.pool or "default_pool"), ""), max(each.pool_slots, 1)
            holds = slots, (active_tasks, 1)
            self.tries.append(Try(scheduled_s, queued_s, max(end_s, queued_s), is_resumed, holds))
            task = self.tasks.setdefault(each.task_id, _Task(each.priority_weight))
            task.tries.setdefault(each.map_index, []).append(self.tries[-1])
        self.last_states = {tries[-1].state for tries in latest.values()}
        self.missing_tries = sum(len(tries) < tries[-1].try_number for tries in latest.values())
        self.first_s = min((t.scheduled_s or t.queued_s for t in self.tries), default=0.0)
        self.end_s = max((each.end_s for each in self.tries), default=0.0)
        self.start_s = self.arrival_s = self.first_s

    def link(self, graph: Graph) -> None:
        """Find each task's parents, and when each try was ready.

        The edges of a task that did not run pass through it. An edge is dropped if the child did
        not wait for the parent, as under the trigger rule one_success.
        """
        passed_on: dict[str, Sequence[str]] = {}
        for name in graph.order:
            above = dict.fromkeys(p for parent in graph.parents[name] for p in passed_on[parent])
            if not (task := self.tasks.get(name)):
                passed_on[name] = list(above)
                continue
            passed_on[name], definition = [name], graph.tasks[name]
            queued_s = min((tries[0].queued_s for tries in task.tries.values()), default=self.end_s)
            task.parents = [p for p in above if self.tasks[p].end_s <= queued_s + _CLOCK_SKEW_S]
            if len(task.parents) < len(above) and definition.trigger_rule in _NEEDS_ALL_PARENTS:
                self.broken_edges += [(parent, name) for parent in above.keys() - task.parents]
            ready_s = max((self.tasks[p].end_s for p in task.parents), default=self.start_s)
            task.end_s, pause = ready_s, definition.retry_delay
            for tries in task.tries.values():
                tries[0].ready_s = min(ready_s, tries[0].queued_s)
                for failed, again in pairwise(tries):
                    again.ready_s = min(failed.end_s, again.queued_s)
                    again.retry_delay_s = 86400 * pause.days + pause.seconds if pause else 0
                task.end_s = max(task.end_s, tries[-1].end_s)

    def stages(self, graph: Graph, waits: Waits) -> list[Stage]:
        names = [name for name in graph.tasks if name in self.tasks]
        positions = {name: position for position, name in enumerate(names)}
        stages = []
        for name in names:
            task = self.tasks[name]
            parents = sorted(positions[parent] for parent in task.parents)
            instances = list(task.tries.values())
            held_s = [round(sum(t.end_s - t.queued_s for t in own), 6) for own in instances] or [0]
            holds = instances[0][-1].holds if instances else ()
            stages.append(
                Stage(
                    len(held_s),
                    Recorded(held_s) if held_s[1:] else Constant(held_s[0]),
                    parents,
                    name,
                    delay_s=_delay_s(instances, waits) if instances else 0.0,
                    holds={limit: amount for (limit, _), amount in holds},
                    priority=task.weight,
                )
            )
        return stages


def _delay_s(instances: Sequence[Sequence[Try]], waits: Waits) -> float:
    """A stage has one delay: its first instance's, or its last one's if that came back."""
    tries = max(instances, key=lambda own: own[-1].end_s)
    if len(tries) == 1 and not tries[0].is_resumed:
        tries = min(instances, key=lambda own: own[0].queued_s)[:1]
    return round(max(sum(map(waits.away_s, tries)) - waits.reaction_s, 0.0), 6)
