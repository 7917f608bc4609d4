"""How a stage would fare on the offered executors, against the others."""

from agents._actor.features.scales import Context
from sched_sim._internal import (
    StageRow,
    State,
    Status,
    can_run,
    data_wait,
    finish_elsewhere,
    finish_on,
    free_in,
    inlined,
    kernel,
    onward_from,
    quickest_offered,
    sample_step,
)

_MOST_COMPARED = 4
_FAR = 1e18


@kernel
def survey_machines(s: State, stage: StageRow, at: Context) -> None:
    at.best_onward = _FAR
    for number in range(0, s.meta.numbered * (stage.tasks == 1), sample_step(s, stage)):
        executor = s.executors[number]
        if can_run(stage, executor):
            onward = onward_from(s, stage, executor.machine, finish_on(s, stage, executor))
            at.best_onward = min(at.best_onward, onward)


@kernel
def weigh_placement(s: State, stage: StageRow, at: Context) -> None:
    """For the class `at.kind`, after `survey_machines` if there is a network."""
    number = quickest_offered(s, stage, 1 << at.kind, _MOST_COMPARED if stage.inputs else 1)
    executor = s.executors[number]
    at.finish = finish_on(s, stage, executor)
    at.finish_elsewhere = min(finish_elsewhere(s, stage, number), _FAR)
    at.data_wait = data_wait(s, stage, executor.machine) if stage.inputs else 0
    if s.rules.has_network and at.best_onward < _FAR:
        at.onward = onward_from(s, stage, executor.machine, at.finish)
    else:
        at.onward, at.best_onward = at.finish + stage.upward_rank - stage.mean_duration, _FAR


@inlined
def onward_regret(at: Context) -> float:
    return max(at.onward - at.best_onward, 0.0)


@kernel
def next_free_in(s: State) -> float:
    """The time until a busy executor should be free, judged by a few of them."""
    soonest = _FAR
    for number in range(0, s.meta.numbered, 1 + s.meta.numbered // 16):
        if s.executors[number].status == Status.BUSY:
            soonest = min(soonest, free_in(s, s.executors[number]))
    return soonest
