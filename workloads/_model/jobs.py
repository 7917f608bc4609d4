"""Immutable stages and jobs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from graphlib import CycleError, TopologicalSorter
from math import fsum, inf
from numbers import Integral
from typing import TYPE_CHECKING

from workloads._model.durations import Constant, Duration, Recorded, check_seconds
from workloads.io.errors import InputError, described, unknown_name
from workloads.limits import MAX_ARRIVAL_S, MAX_CAPACITY, MAX_HOLDS, MAX_SECONDS

if TYPE_CHECKING:
    import networkx as nx

MAX_TASKS_PER_STAGE = 10_000_000
MAX_STAGES_PER_JOB = 1_000_000
STAGE_DEADLINE = "deadline_s of "  # and a stage's name: the key of an attribute of its job
_NO_BYTES = ()
_NO_CLASSES: Mapping[str, float] = {}
_NO_HOLDS: Mapping[str, int] = {}


def check_arrival(seconds: float) -> None:
    if not 0 <= seconds <= MAX_ARRIVAL_S:
        raise InputError(f"an arrival must be from 0 to {MAX_ARRIVAL_S:.0e} seconds, not {seconds}")


def in_order(parents: Mapping[str, Iterable[str]], fault: str) -> list[str]:
    """Return the names with parents first, or say `fault` and name a cycle."""
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise InputError(f"{fault}: {' -> '.join(error.args[1][:12]):.900}") from None


def check_bytes(size: float) -> None:
    if not 0 <= size < inf:
        raise InputError(f"a size must be 0 bytes or more, not {size:g}")


@dataclass(frozen=True, slots=True, init=False)
class Stage:
    """A set of tasks that may start once every task of every parent has ended.

    `parents` are positions in the job's stages, or their names, which the job turns into positions.
    `cpu` and `memory` are one task's requests, in
    the units of the cluster's executor classes; 0 fits everywhere. `delay_s` is the driver's time
    between the end of the parents, or else the job's arrival, and the stage's submission.

    Tasks start `gang` at a time or not at all. If the cluster has an executor class called
    `runs_on`, no other may run them. `seconds_by_class` is a task's nominal duration on the classes
    of those names. `input_bytes` is empty, or has the bytes on the edge from each of `parents`.

    `earlier_runs_s` is None if the duration is stated, and so known to schedulers. Otherwise it
    has the stage's mean task time in each earlier run of the same query.

    Each running task `holds` these amounts of the cluster's limits, by name. `priority` is the
    weight that the source's own scheduler gave the stage.
    """

    tasks: int
    duration: Duration
    parents: tuple[int, ...]
    name: str
    cpu: float
    memory: float
    delay_s: float
    gang: int
    runs_on: str
    earlier_runs_s: tuple[float, ...] | None
    input_bytes: tuple[float, ...]
    seconds_by_class: Mapping[str, float] = field(hash=False)
    holds: Mapping[str, int] = field(hash=False)
    priority: int | None

    def __init__(
        self,
        tasks: int,
        duration: Duration,
        parents: Iterable[int | str] | int | str = (),
        name: str = "",
        cpu: float = 0.0,
        memory: float = 0.0,
        delay_s: float = 0.0,
        gang: int = 1,
        runs_on: str = "",
        earlier_runs_s: Iterable[float] | None = None,
        input_bytes: Iterable[float] = _NO_BYTES,
        seconds_by_class: Mapping[str, float] = _NO_CLASSES,
        holds: Mapping[str, int] = _NO_HOLDS,
        priority: int | None = None,
    ) -> None:
        if not 1 <= tasks <= MAX_TASKS_PER_STAGE or tasks % 1:
            raise InputError(f"a stage has 1 to {MAX_TASKS_PER_STAGE:,} tasks, not {tasks}")
        if type(duration) is not Constant:
            _check_model(duration, tasks)
        if not (0.0 <= cpu < inf and 0.0 <= memory < inf):
            raise InputError(f"requests must be 0 or more: cpu {cpu}, memory {memory}")
        if not 0.0 <= delay_s <= MAX_SECONDS:
            check_seconds("a stage's delay", delay_s)
        if type(parents) is not tuple:
            parents = (parents,) if isinstance(parents, int | str) else tuple(parents)
        if gang != 1 and (gang < 1 or gang % 1 or tasks % gang):
            raise InputError(f"{tasks} tasks cannot start in gangs of {gang}")
        if earlier_runs_s is not None:
            earlier_runs_s = _seconds("an earlier run's task time", earlier_runs_s)
        if input_bytes is not _NO_BYTES:
            input_bytes = _sizes(input_bytes, parents)
        if seconds_by_class is not _NO_CLASSES:
            seconds = _seconds("a duration on an executor class", seconds_by_class.values())
            seconds_by_class = dict(zip(seconds_by_class, seconds, strict=True)) or _NO_CLASSES
        if holds is not _NO_HOLDS:
            holds = _amounts(holds) or _NO_HOLDS
        _set_tasks(self, int(tasks))
        _set_duration(self, duration)
        _set_parents(self, parents)
        _set_name(self, name)
        _set_cpu(self, cpu)
        _set_memory(self, memory)
        _set_delay(self, delay_s)
        _set_gang(self, 1 if gang == 1 else int(gang))
        _set_runs_on(self, runs_on)
        _set_earlier_runs(self, earlier_runs_s)
        _set_input_bytes(self, input_bytes)
        _set_seconds_by_class(self, seconds_by_class)
        _set_holds(self, holds)
        _set_priority(self, priority)

    @property
    def work_s(self) -> float:
        return self.tasks * self.duration.nominal_s


# A trace has millions of stages, and the slots' own setters are twice as fast as a dataclass's way.
_SETTERS = [vars(Stage)[slot.name].__set__ for slot in fields(Stage)]
_set_tasks, _set_duration, _set_parents, _set_name, _set_cpu, _set_memory = _SETTERS[:6]
_set_delay, _set_gang, _set_runs_on, _set_earlier_runs = _SETTERS[6:10]
_set_input_bytes, _set_seconds_by_class, _set_holds, _set_priority = _SETTERS[10:]


def _seconds(what: str, values: Iterable[float]) -> tuple[float, ...]:
    seconds = tuple(map(float, values))
    for each in seconds:
        check_seconds(what, each)
    return seconds


def _amounts(holds: Mapping[str, int]) -> dict[str, int]:
    if len(holds) > MAX_HOLDS:
        raise InputError(f"a task holds at most {MAX_HOLDS} limits, not {len(holds)}")
    for name, amount in holds.items():
        if not 1 <= amount <= MAX_CAPACITY or amount % 1:
            raise InputError(f"a task holds a whole amount from 1 of {name!r}, not {amount}")
    return {name: int(amount) for name, amount in holds.items()}


def _sizes(input_bytes: Iterable[float], parents: Sequence[object]) -> tuple[float, ...]:
    sizes = tuple(map(float, input_bytes))
    if sizes and len(sizes) != len(parents):
        raise InputError(f"input_bytes has {len(sizes)} sizes for {len(parents)} parents")
    for size in sizes:
        check_bytes(size)
    return sizes


def _check_model(duration: object, tasks: int) -> None:
    if not isinstance(duration, Duration):
        raise InputError(f"a duration must be a model such as Constant(5), not {duration!r}")
    if isinstance(duration, Recorded) and len(duration.seconds) != tasks:
        raise InputError(f"{len(duration.seconds)} durations for {tasks} tasks")


@dataclass(frozen=True, slots=True)
class Job:
    """A DAG of stages.

    `arrival_s` is the recorded arrival, if the source has one. `attributes` travel with the job
    to schedulers and objectives; the actor also sees `weight` and `deadline_s` (after arrival).
    `deadline_s of NAME` is the deadline of the stage of that name.
    In a replay, a job with names in `after` arrives `gap_s` after the last of those jobs has ended.
    `limit` names a limit of the cluster under which it waits for its turn to run.
    """

    name: str
    stages: Sequence[Stage]
    arrival_s: float | None = None
    attributes: Mapping[str, float | str] = field(default_factory=dict, hash=False)
    after: Sequence[str] = ()
    gap_s: float = 0.0
    limit: str = ""
    topological_order: Sequence[int] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stages", tuple(self.stages))
        if not 1 <= len(self.stages) <= MAX_STAGES_PER_JOB:
            raise self._error(f"needs 1 to {MAX_STAGES_PER_JOB:,} stages, not {len(self.stages)}")
        if self.arrival_s is not None and not 0 <= self.arrival_s <= MAX_ARRIVAL_S:
            raise self._error(f"must arrive from 0 to {MAX_ARRIVAL_S:.0e} s, not {self.arrival_s}")
        for key, value in self.attributes.items():
            is_positive = key in ("weight", "deadline_s") or key.startswith(STAGE_DEADLINE)
            if is_positive and (isinstance(value, str) or not 0 < value < inf):
                raise self._error(f"{key} must be a positive number, not {value!r}")
        if self.after != () or self.gap_s:
            self._check_dependence()
        try:
            order = self._sort_stages()
        except (TypeError, AttributeError):  # checking first would slow down large traces
            object.__setattr__(self, "stages", self._stages_with_positions())
            order = self._sort_stages()
        object.__setattr__(self, "topological_order", order)

    @property
    def tasks(self) -> int:
        return sum(stage.tasks for stage in self.stages)

    @property
    def edges(self) -> int:
        return sum(len(stage.parents) for stage in self.stages)

    @property
    def work_s(self) -> float:
        return fsum([stage.tasks * stage.duration.nominal_s for stage in self.stages])

    @property
    def critical_path_s(self) -> float:
        """The job's time at nominal durations, with unlimited executors and no delays."""
        ends = [0.0] * len(self.stages)
        for position in self.topological_order:
            stage = self.stages[position]
            start = 0.0
            for parent in stage.parents:
                if ends[parent] > start:  # several times as fast as max()
                    start = ends[parent]
            ends[position] = start + stage.duration.nominal_s
        return max(ends)

    def to_networkx(self) -> nx.DiGraph[int]:
        """Return the DAG. Nodes are stage positions, with the other fields of a Stage.

        The edges into a stage that has `input_bytes` carry them as `bytes`.
        """
        import networkx as nx  # slow to import, and a simulation does not need it

        graph: nx.DiGraph[int] = nx.DiGraph(name=self.name)
        keys = [each.name for each in fields(Stage) if each.name not in ("parents", "input_bytes")]
        for position, stage in enumerate(self.stages):
            graph.add_node(position, **{key: getattr(stage, key) for key in keys})
            graph.nodes[position]["seconds_by_class"] = dict(stage.seconds_by_class)
            graph.nodes[position]["holds"] = dict(stage.holds)
        for position, stage in enumerate(self.stages):
            graph.add_edges_from((parent, position) for parent in stage.parents)
            for parent, size in zip(stage.parents, stage.input_bytes, strict=False):
                graph.edges[parent, position]["bytes"] = size
        return graph

    def stage_label(self, position: int) -> str:
        return self.stages[position].name or str(position)

    def _check_dependence(self) -> None:
        if isinstance(self.after, str):
            raise self._error(f"after must be a list of names, not {self.after!r}")
        object.__setattr__(self, "after", tuple(dict.fromkeys(self.after)))
        check_seconds(f"job {self.name!r}: the gap", self.gap_s)

    def _stages_with_positions(self) -> tuple[Stage, ...]:
        """Look up the parents that are given by name."""
        positions: dict[str, list[int]] = {}
        for position, stage in enumerate(self.stages):
            if not isinstance(stage, Stage):
                raise self._error(f"stages: each must be a Stage, not {described(stage)}")
            positions.setdefault(stage.name, []).append(position)

        def position_of(parent: object, child: int) -> int:
            if isinstance(parent, Integral):
                return int(parent)
            if not isinstance(parent, str):
                fault = f"a parent that is no position or name, but {described(parent)}"
            elif parent not in positions:
                fault = f"an {unknown_name('parent', parent, filter(None, positions))}"
            elif len(positions[parent]) > 1:
                fault = f"the parent {parent!r}, which is the name of several stages"
            else:
                return positions[parent][0]
            raise self._parent_error(child, fault)

        return tuple(
            replace(stage, parents=tuple(position_of(parent, child) for parent in stage.parents))
            for child, stage in enumerate(self.stages)
        )

    def _sort_stages(self) -> tuple[int, ...]:
        # Building a networkx graph per job would be most of the time spent reading a large trace.
        count = len(self.stages)
        if count == 1 and not self.stages[0].parents:
            return (0,)
        children: list[list[int]] = [[] for _ in self.stages]
        unmet, order = [], []
        for position, stage in enumerate(self.stages):
            unmet.append(len(stage.parents))
            if not stage.parents:
                order.append(position)
            for parent in stage.parents:
                if not 0 <= parent < count:
                    raise self._parent_error(position, f"an unknown parent {parent}")
                siblings = children[parent]
                if siblings and siblings[-1] == position:
                    raise self._parent_error(position, f"a repeated parent {parent}")
                siblings.append(position)
        for position in order:
            for child in children[position]:
                unmet[child] -= 1
                if not unmet[child]:
                    order.append(child)
        if len(order) < count:
            raise self._error(f"its stages form a cycle: {self._describe_cycle(unmet)}")
        return tuple(order)

    def _describe_cycle(self, unmet: list[int]) -> str:
        # A stage that still waits has a parent that does too, so a walk upwards must come round.
        # networkx's find_cycle takes minutes on a long chain.
        steps: dict[int, int] = {}
        position = next(position for position, count in enumerate(unmet) if count)
        while position not in steps:
            steps[position] = len(steps)
            position = next(parent for parent in self.stages[position].parents if unmet[parent])
        upwards = list(steps)[steps[position] + 1 :]
        labels = [self.stage_label(member) for member in (position, *reversed(upwards))]
        shown = labels if len(labels) <= 12 else [*labels[:11], "..."]
        return " -> ".join([*shown, labels[0]])

    def _parent_error(self, position: int, fault: str) -> InputError:
        return self._error(f"stage {self.stage_label(position)} has {fault}")

    def _error(self, cause: str) -> InputError:
        return InputError(f"job {self.name!r}: {cause}")
