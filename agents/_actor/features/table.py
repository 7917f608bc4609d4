"""The actor's features, each with its name and meaning.

To add one, add it here. New policies then use it, and stored ones keep the names that they list.
A stored name must keep its value. Those that start with `paper_` are the paper's raw counts; all
others are free of scale, and most are logarithms.
"""

import math

from agents._actor.features.scales import (
    against_faster,
    against_task,
    against_work,
    feature,
    held,
    in_tasks,
    is_apart,
    is_offer_warm,
    is_source,
    log_count,
    log_ratio,
    log_time,
    log_work,
    memory_share,
    move_time,
    time_to_join,
    workers,
)
from agents._offers import backlog, doubt, expected_wait, lateness, unstarted_work, wasted_memory
from sched_sim.kernel_api import (
    POOL,
    counted_executors,
    idle_list,
    is_runnable,
    next_free_in,
    on_class,
    seen_load,
    unclaimed,
)

# The paper's code divides executors, seconds of work and tasks by these.
_PAPER_EXECUTORS = 20.0
_PAPER_WORK = 100e6
_PAPER_TASKS = 200.0

UNUSED = feature("unused", "always 0", lambda s, job, stage, at: 0.0)
# fmt: off
# A stage, relative to its own job, as of the last end of one of its stages. It goes into the GCN.
NODE = (
    feature("tasks", "its tasks", lambda s, job, stage, at: log_count(stage.tasks) - 1),
    feature("work_share", "its share of the job's work",
        lambda s, job, stage, at: stage.duration * stage.tasks / (job.work + 1)),
    feature("log_work_share", "the log of that share",
        lambda s, job, stage, at: log_ratio(stage.duration * stage.tasks, job.work) + 1),
    feature("task_over_path", "one task against the job's critical path",
        lambda s, job, stage, at: log_ratio(stage.duration, job.critical_path) + 1),
    feature("path_share", "its critical path against the job's",
        lambda s, job, stage, at: stage.critical_path / (job.critical_path + 1)),
    feature("path_work_share", "the work on the heaviest path from it",
        lambda s, job, stage, at: stage.path_work / (job.work + 1)),
    feature("warm_up", "a fresh executor's task against a warm one's",
        lambda s, job, stage, at: log_ratio(stage.fresh_extra + stage.duration, stage.duration)),
    feature("work_over_joining", "its work against a move and a warm-up", lambda s, job, stage, at:
        log_ratio(stage.duration * stage.tasks, move_time(s, at) + stage.fresh_extra)),
    feature("slowdown", "how its tasks slow with parallelism",
        lambda s, job, stage, at: 3 * stage.slowdown),
    feature("children", "its children", lambda s, job, stage, at: log_count(stage.children)),
    feature("parents", "its parents",
        lambda s, job, stage, at: log_count(s.stage_specs[stage.spec].parents)),
    feature("memory", "its request against the largest class",
        lambda s, job, stage, at: memory_share(s, stage.memory)),
    feature("work_left", "its share of the job's remaining work", lambda s, job, stage, at:
        2 * stage.duration * (stage.tasks - stage.ended) / (job.remaining_work + 1)),
    feature("started", "the share of its tasks that have started",
        lambda s, job, stage, at: stage.started / stage.tasks),
    feature("unended_parents", "its parents that have not ended",
        lambda s, job, stage, at: log_count(stage.unended_parents)),
    feature("rank_share", "its upward rank against the job's",
        lambda s, job, stage, at: stage.upward_rank / (job.upward_rank + 1)),
    feature("paper_work", "its work",
        lambda s, job, stage, at: stage.duration * stage.tasks / _PAPER_WORK),
    feature("paper_tasks", "its tasks", lambda s, job, stage, at: stage.tasks / _PAPER_TASKS),
)
# An edge, with `stage` as its parent. It scales the messages along the edge.
EDGE = (
    feature("transfer", "its data's time on the mean link",
        lambda s, job, stage, at: in_tasks(at.transfer, job)),
)
# A job's part in the cluster's summary, as of the last change of state.
MEMBER = (
    feature("remaining_work", "its remaining work",
        lambda s, job, stage, at: log_work(job.remaining_work, at)),
    feature("cluster_share", "its share of the executors",
        lambda s, job, stage, at: 2 * (job.executors + job.incoming) / at.executors),
    feature("weight", "its weight", lambda s, job, stage, at: math.log(job.weight) / 2),
    feature("slowdown", "how its tasks slow with parallelism",
        lambda s, job, stage, at: 3 * job.slowdown),
    feature("lateness", "its age against the mean JCT so far",
        lambda s, job, stage, at: min(lateness(s, job), 8.0) / 2),
    feature("paper_work", "its remaining work",
        lambda s, job, stage, at: job.remaining_work / _PAPER_WORK / 10),
    feature("paper_executors", "its executors",
        lambda s, job, stage, at: job.executors / _PAPER_EXECUTORS),
)
# The offered executors and the cluster. `job` is their owner, which may be the pool.
OFFER = (
    feature("offered", "the idle executors on offer",
        lambda s, job, stage, at: log_count(job.idle) - 0.5),
    feature("offered_share", "their share of the cluster",
        lambda s, job, stage, at: 2 * job.idle / at.executors),
    feature("offered_later", "those that a standing order adds",
        lambda s, job, stage, at: log_count(s.meta.offer_size - job.idle)),
    feature("jobs", "the jobs in the system",
        lambda s, job, stage, at: 2 * log_count(min(s.meta.active_jobs, 200)) - 1.5),
    feature("open_jobs", "those with an open stage",
        lambda s, job, stage, at: log_count(min(s.meta.open_jobs, 200)) - 0.5),
    feature("backlog", "the remaining work of all jobs",
        lambda s, job, stage, at: log_work(backlog(s), at) - 1),
    feature("load", "the load of recent arrivals",
        lambda s, job, stage, at: 2 * min(seen_load(s) * at.pace, 1.2) - 1),
    feature("idle_share", "the idle share of the cluster",
        lambda s, job, stage, at: 2 * (1 - s.meta.in_motion / at.executors)),
    feature("pool_share", "the share that no job holds",
        lambda s, job, stage, at: 2 * s.jobs[POOL].idle / at.executors),
    feature("executors", "the cluster's size",
        lambda s, job, stage, at: min(math.log(at.executors / 50), 2.0) / 2),
    feature("move_delay", "the move delay",
        lambda s, job, stage, at: log_time(move_time(s, at), at) / 2),
    feature("reclaim", "whether executors can be reclaimed",
        lambda s, job, stage, at: s.rules.reclaim),
    feature("has_source", "whether a job holds the offer",
        lambda s, job, stage, at: is_source(s, job)),
    feature("source_work", "that job's remaining work",
        lambda s, job, stage, at: log_work(job.remaining_work, at) if is_source(s, job) else 0.0),
    feature("source_executors", "that job's other executors",
        lambda s, job, stage, at: log_count(held(s, job)) if is_source(s, job) else 0.0),
    feature("is_warm", "whether one has just ended a task",
        lambda s, job, stage, at: is_source(s, job) and is_offer_warm(s)),
    feature("doubt", "the estimates' noise, or 2 without any", lambda s, job, stage, at: doubt(s)),
    feature("has_network", "whether data takes time",
        lambda s, job, stage, at: s.rules.has_network),
    feature("fetch", "whether tasks fetch their data", lambda s, job, stage, at: s.rules.fetch),
    feature("next_free", "on uneven clusters, the time until another executor is free",
        lambda s, job, stage, at:
        log_time(next_free_in(s) / at.pace, at) / 2 if s.rules.is_uneven else 0.0),
    feature("fetching", "the share of the executors that fetch",
        lambda s, job, stage, at: 2 * s.meta.fetching / at.executors),
    feature("fetched", "the time that fetches have taken, against that of tasks",
        lambda s, job, stage, at: 2 * against_task(s.meta.fetched_time, s.meta.ended_time)),
    feature("signal", "the signal", lambda s, job, stage, at: at.signal),
    feature("signal_soon", "its forecast for 3 hours", lambda s, job, stage, at: at.signal_soon),
    feature("signal_later", "and for the 6 after", lambda s, job, stage, at: at.signal_later),
    feature("paper_offered", "the executors on offer",
        lambda s, job, stage, at: s.meta.offer_size / _PAPER_EXECUTORS),
    feature("paper_jobs", "the jobs, which its sum conveys",
        lambda s, job, stage, at: s.meta.active_jobs / _PAPER_EXECUTORS),
)
# A candidate's job. For waiting, it is the job that holds the offer.
JOB = (
    feature("is_source", "whether it holds the offer", lambda s, job, stage, at: is_source(s, job)),
    feature("remaining_work", "its remaining work",
        lambda s, job, stage, at: log_work(job.remaining_work, at)),
    feature("unstarted_work", "its unstarted work",
        lambda s, job, stage, at: log_work(job.unstarted_work, at)),
    feature("executors", "its executors",
        lambda s, job, stage, at: 2 * log_count(held(s, job)) - 2),
    feature("cluster_share", "their share of the cluster",
        lambda s, job, stage, at: 2 * held(s, job) / at.executors),
    feature("idle", "its idle executors, if not on offer",
        lambda s, job, stage, at: 0.0 if is_source(s, job) else log_count(job.idle)),
    feature("incoming", "the executors that move to it",
        lambda s, job, stage, at: log_count(job.incoming)),
    feature("rank", "the smaller open jobs", lambda s, job, stage, at: log_count(at.rank)),
    feature("work_ahead", "their remaining work",
        lambda s, job, stage, at: log_work(at.ahead, at) / 2),
    feature("slowdown", "how its tasks slow with parallelism",
        lambda s, job, stage, at: 3 * job.slowdown),
    feature("age", "its time in the system", lambda s, job, stage, at:
        log_count(min((s.meta.now - job.arrival) / (at.time * at.pace), 100.0))),
    feature("weight", "its weight", lambda s, job, stage, at: math.log(job.weight) / 2),
    feature("urgency", "the nearness of its deadline", lambda s, job, stage, at:
        1 - math.tanh((job.deadline - s.meta.now) / (4 * at.time * at.pace))),
    feature("ideal_time", "its least time on this cluster",
        lambda s, job, stage, at: log_time(max(job.critical_path, job.work / at.executors), at)),
    feature("stages", "its unfinished stages",
        lambda s, job, stage, at: log_count(min(job.stages - job.ended_stages, 200)) - 1),
    feature("open_stages", "its open stages",
        lambda s, job, stage, at: log_count(min(job.open_stages, 200)) - 0.5),
    feature("tasks_per_executor", "its unfinished tasks for each executor, idle ones included",
        lambda s, job, stage, at: log_ratio(job.unfinished_tasks, job.executors + job.incoming)),
    feature("move_over_task", "the move delay against its mean task",
        lambda s, job, stage, at:
        against_task(move_time(s, at), job.mean_task * s.rules.mean_speed)),
    feature("fetch_over_task", "the fetch of a task's output against it", lambda s, job, stage, at:
        2 * against_task(job.mean_transfer * s.rules.fetch, job.mean_task)),
    feature("lateness", "its age against the mean JCT so far",
        lambda s, job, stage, at: min(lateness(s, job), 8.0)),
    feature("older", "the open jobs that arrived before it",
        lambda s, job, stage, at: 2 * log_count(at.older)),
    feature("fair_rank", "those that ideal fair sharing would end before it",
        lambda s, job, stage, at: 2 * log_count(at.fair_rank)),
    feature("fair_work", "the work that it would have left under that sharing; negative if overdue",
        lambda s, job, stage, at: against_work(job.virtual_end - at.virtual_time, job)),
    feature("paper_is_source", "whether it holds the offer",
        lambda s, job, stage, at: 2 if is_source(s, job) else -2),
    feature("paper_executors", "its executors", lambda s, job, stage, at:
        counted_executors(s, s.stages[job.first_stage].job) / _PAPER_EXECUTORS),
    feature("paper_work", "its remaining work, which its sum conveys",
        lambda s, job, stage, at: job.remaining_work / _PAPER_WORK / 10),
)
# A candidate's stage, and the executor class that would serve it.
STAGE = (
    feature("is_runnable", "whether its parents have ended",
        lambda s, job, stage, at: is_runnable(stage)),
    feature("wait", "the wait for them after a move",
        lambda s, job, stage, at: log_time(expected_wait(s, stage), at) / 2 + 1),
    feature("task_time", "one task's duration",
        lambda s, job, stage, at: log_time(stage.duration, at)),
    feature("unclaimed", "its unclaimed tasks",
        lambda s, job, stage, at: log_count(unclaimed(stage)) - 1),
    feature("workers", "its executors",
        lambda s, job, stage, at: 2 * log_count(workers(stage)) - 1),
    feature("time_left", "its unstarted work per executor, with one more",
        lambda s, job, stage, at: log_time(unstarted_work(stage) / (workers(stage) + 1), at)),
    feature("payoff", "that against the time lost in joining", lambda s, job, stage, at:
        log_ratio(unstarted_work(stage) / (workers(stage) + 1), time_to_join(s, stage, at))),
    feature("joining", "the time lost in joining",
        lambda s, job, stage, at: log_time(time_to_join(s, stage, at), at) / 2),
    feature("path_work_share", "the job's remaining work that is on the heaviest path from it",
        lambda s, job, stage, at:
        min((stage.path_work - stage.duration * stage.ended) / (job.remaining_work + 1), 1.0)),
    feature("critical_path", "its critical path",
        lambda s, job, stage, at: log_time(stage.critical_path, at)),
    feature("slowdown", "how its tasks slow with parallelism",
        lambda s, job, stage, at: 3 * stage.slowdown),
    feature("wasted_memory", "the class's memory that it leaves unused",
        lambda s, job, stage, at: 2 * wasted_memory(s, stage, at.kind) * (len(s.classes) > 1)),
    feature("class_memory", "the class's memory against the largest", lambda s, job, stage, at:
        memory_share(s, s.classes[at.kind].memory) * (len(s.classes) > 1)),
    feature("class_offered", "the offered executors of the class", lambda s, job, stage, at:
        log_count(idle_list(s, s.meta.offer_owner, at.kind).length) if len(s.classes) > 1 else 0.0),
    feature("paper_work", "its unstarted work",
        lambda s, job, stage, at: unstarted_work(stage) / _PAPER_WORK),
    feature("paper_tasks", "its unstarted tasks",
        lambda s, job, stage, at: (stage.tasks - stage.started) / _PAPER_TASKS),
    feature("place", "the job's candidates that are more critical",
        lambda s, job, stage, at: 3 * at.place / (1 + at.place)),
    feature("lower_rank", "its upward rank below the highest of the job's candidates",
        lambda s, job, stage, at: in_tasks((at.top_rank - stage.upward_rank) / 2, job)),
    feature("path_bound", "its upward rank against the job's remaining work on the cluster",
        lambda s, job, stage, at: 2 * stage.upward_rank / (stage.upward_rank + 1
        + job.remaining_work / (at.executors * s.rules.mean_speed)) - 1),
    feature("relative_speed", "its speed on the class against the mean", lambda s, job, stage, at:
        3 * log_ratio(stage.mean_duration, on_class(s, stage, at.kind, stage.duration))
        if s.rules.is_uneven else 0.0),
    feature("finish", "on uneven clusters, the time until a task would end there",
        lambda s, job, stage, at: in_tasks(s.outlook.finish, job)),
    feature("data_wait", "its wait for data there",
        lambda s, job, stage, at: in_tasks(2 * s.outlook.data_wait, job)),
    feature("obstruction", "how much later it would end if it gave way to stages of higher rank",
        lambda s, job, stage, at: in_tasks(2 * s.outlook.obstruction, job)),
    feature("regret", "how much later that is than on any other executor",
        lambda s, job, stage, at: in_tasks(4 * s.outlook.regret, job)),
    feature("onward", "when the paths from it would end, against the highest upward rank",
        lambda s, job, stage, at:
        in_tasks((s.outlook.onward - at.top_rank) / 2, job) * s.rules.is_uneven),
    feature("onward_regret", "how much later that is than from the best executor",
        lambda s, job, stage, at: in_tasks(4 * s.outlook.onward_regret, job)),
    feature("output", "its output's time on the mean link",
        lambda s, job, stage, at: in_tasks(stage.mean_transfer, job)),
    feature("job_transfers", "that time for the job's mean task",
        lambda s, job, stage, at: in_tasks(job.mean_transfer, job)),
    feature("in_pool", "the share of its unclaimed tasks that the pool could take in its place",
        lambda s, job, stage, at:
        min(s.jobs[POOL].idle / unclaimed(stage), 1.0) * (s.meta.offer_owner != POOL)),
    feature("misfits", "the share of the executors that it does not fit",
        lambda s, job, stage, at: 2 * at.misfits),
    feature("faster", "the share that is faster than the class",
        lambda s, job, stage, at: 2 * at.faster),
    feature("slowness", "a task on the class against one on the fastest",
        lambda s, job, stage, at: against_task(at.task - at.fastest_task, at.fastest_task)),
    feature("holds_up_stage", "that task against its unclaimed ones on the faster executors",
        lambda s, job, stage, at: against_faster(unclaimed(stage) - 1, at)),
    feature("holds_up_job", "and against the unstarted work of its job and the smaller ones",
        lambda s, job, stage, at:
        against_faster((at.ahead + job.unstarted_work) / (stage.duration + 1), at)),
    feature("fetch_over_task", "its fetch there against its task", lambda s, job, stage, at:
        2 * against_task(s.outlook.data_wait * s.rules.fetch, at.task)),
    feature("scatters", "the fetch of its output, if the job's last task ran on another machine",
        lambda s, job, stage, at: 2 * against_task(stage.mean_transfer, at.task)
        if s.rules.fetch and is_apart(s, job) else 0.0),
    feature("paper_wasted_memory", "the class's memory that it leaves unused",
        lambda s, job, stage, at: wasted_memory(s, stage, at.kind)),
)
# A parallelism limit for the chosen stage.
LIMIT = (
    feature("extra", "the executors that it adds",
        lambda s, job, stage, at: 2 * log_count(at.extra) - 1.5),
    feature("executors", "the job's executors with those",
        lambda s, job, stage, at: 2 * log_count(held(s, job) + at.extra) - 2),
    feature("cluster_share", "their share of the cluster",
        lambda s, job, stage, at: 2 * (held(s, job) + at.extra) / at.executors),
    feature("share_of_most", "its share of the most that could be added",
        lambda s, job, stage, at: at.extra / at.most),
    feature("is_most", "whether it adds the most", lambda s, job, stage, at: at.extra == at.most),
    feature("left_over", "the executors that it leaves",
        lambda s, job, stage, at: log_count(at.most - at.extra)),
    feature("payoff", "the stage's work per executor against the time lost in joining",
        lambda s, job, stage, at:
        log_ratio(unstarted_work(stage) / (workers(stage) + at.extra), time_to_join(s, stage, at))),
    feature("time_left", "the job's remaining work per executor",
        lambda s, job, stage, at: log_time(job.remaining_work / (held(s, job) + at.extra), at) - 1),
    feature("paper_limit", "the limit",
        lambda s, job, stage, at: (counted_executors(s, stage.job) + at.extra) / _PAPER_EXECUTORS),
)
# Only policies that earlier releases stored have these.
RETIRED = {
    "offer": (feature("mean_speed", "the executors' mean speed",
        lambda s, job, stage, at: min(max(math.log(s.rules.mean_speed), -1.0), 1.0)),),
    "stage": (feature("class_speed", "the class's speed", lambda s, job, stage, at:
        math.log(s.classes[at.kind].speed) if len(s.classes) > 1 else 0.0),),
}
# fmt: on
CHANGING = frozenset(("work_left", "started", "unended_parents"))  # of NODE
SIGNAL = ("signal", "signal_soon", "signal_later")  # of OFFER, if the objective weighs a signal
