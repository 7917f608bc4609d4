"""What an autoscaler looks at."""

from sched_sim._core.jobs.stages import is_open, is_runnable, open_stage_slot, unclaimed
from sched_sim._core.rows import StageRow
from sched_sim._core.state import NEVER, NONE, State
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, record


@record
class Backlog(Row):
    tasks: int  # that are runnable and have no executor, even if a limit holds them back
    since: int  # the submission of the oldest stage with such tasks
    widest_gang: int  # the most of them that can only start together


@inlined
def _count(stage: StageRow, backlog: Backlog) -> None:
    backlog.tasks += unclaimed(stage)
    backlog.since = min(backlog.since, stage.submitted_at)
    backlog.widest_gang = max(backlog.widest_gang, min(stage.gang, stage.tasks - stage.started))


@kernel
def measure_backlog(s: State, backlog: Backlog) -> None:
    backlog.tasks, backlog.since, backlog.widest_gang = 0, NEVER, 0
    if s.meta.gathering != NONE:
        backlog.tasks += s.stages[s.meta.gathering].gathered
    for job_index in range(s.meta.open_jobs):
        job = s.jobs[s.job_lists[job_index].open]
        for index in range(job.open_stages):
            stage = s.stages[open_stage_slot(s, job, index)]
            if is_runnable(stage):
                _count(stage, backlog)
    for index in range(s.meta.contenders):
        if not is_open(s.stages[s.contenders[index]]):
            _count(s.stages[s.contenders[index]], backlog)
