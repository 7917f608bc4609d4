"""Where a stage's output lies, and when a task's share of it can be on a machine."""

from sched_sim._core.draws import on_class
from sched_sim._core.jobs.stages import child_slot
from sched_sim._core.rows import ExecutorRow, JobRow, StageRow
from sched_sim._core.state import NONE, LinkRow, State
from sched_sim.jit.kernels import inlined, kernel


@inlined
def link_between(s: State, machine: int, other: int) -> LinkRow:
    return s.links[s.machines[machine].kind * len(s.classes) + s.machines[other].kind]


@inlined
def transfer_time(link: LinkRow, size: float) -> int:
    return link.latency + int(size / link.bandwidth + 0.5)


@inlined
def parent_of(s: State, stage: StageRow, index: int) -> StageRow:
    """The source of one of the stage's inputs."""
    return s.stages[s.jobs[stage.job].first_stage + s.inputs[stage.first_input + index].parent]


@inlined
def bytes_per_pair(s: State, stage: StageRow, index: int) -> float:
    """What each task of that parent sends to each task of the stage."""
    return s.inputs[stage.first_input + index].bytes / (
        parent_of(s, stage, index).tasks * stage.tasks
    )


@inlined
def size_for_child(s: State, stage: StageRow, index: int) -> float:
    """The bytes whose transfer a task of that child waits for. 0 without a network."""
    child = s.stages[child_slot(s, stage, index)]
    parallel = child.tasks * (1 if s.rules.fetch else stage.tasks)
    return s.edge_bytes[stage.first_child + index] / parallel if s.rules.has_network else 0.0


@inlined
def mean_transfer_time(s: State, size: float) -> float:
    return s.rules.mean_latency + size * s.rules.mean_time_per_byte if size else 0.0


@kernel
def keep_output(s: State, stage: StageRow, machine: int) -> None:
    """Note that a task has just ended on the machine."""
    meta, index = s.meta, stage.first_output
    while index != NONE and s.outputs[index].machine != machine:
        index = s.outputs[index].next
    if index == NONE:
        index = meta.free_output
        if index == NONE:
            index = meta.outputs
            meta.outputs += 1
        else:
            meta.free_output = s.outputs[index].next
        new = s.outputs[index]
        new.machine, new.tasks, new.next = machine, 0, stage.first_output
        stage.first_output = index
    s.outputs[index].tasks += 1
    s.outputs[index].last_end = meta.now


@kernel
def drop_outputs(s: State, job: JobRow) -> None:
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        while stage.first_output != NONE:
            index = stage.first_output
            stage.first_output = s.outputs[index].next
            s.outputs[index].next, s.meta.free_output = s.meta.free_output, index


@kernel
def last_transfer(s: State, stage: StageRow, machine: int) -> tuple[int, int]:
    """Of the transfers to a task that start as their sources end: the last one's start and end."""
    sent = received = NONE
    for index in range(stage.inputs):
        row = parent_of(s, stage, index).first_output
        while row != NONE:
            output = s.outputs[row]
            if output.machine != machine:
                link = link_between(s, output.machine, machine)
                end = output.last_end + transfer_time(link, bytes_per_pair(s, stage, index))
                if end > received:
                    sent, received = output.last_end, end
            row = output.next
    return sent, received


@kernel
def data_wait(s: State, stage: StageRow, machine: int) -> int:
    """How long a task put on the machine now would wait for the output so far, on idle links."""
    if not s.rules.fetch:
        return max(last_transfer(s, stage, machine)[1] - s.meta.now, 0)
    time, latency = 0.0, 0
    for index in range(stage.inputs):
        row = parent_of(s, stage, index).first_output
        while row != NONE:
            output = s.outputs[row]
            if output.machine != machine:
                link = link_between(s, output.machine, machine)
                time += output.tasks * bytes_per_pair(s, stage, index) / link.bandwidth
                latency = max(latency, link.latency)
            row = output.next
    return int(time + 0.5) + latency


@inlined
def time_on(s: State, stage: StageRow, executor: ExecutorRow) -> float:
    """The estimated time from now to the end of a task that the executor begins now."""
    wait = data_wait(s, stage, executor.machine) if stage.inputs else 0
    return wait + on_class(s, stage, executor.kind, stage.duration)
