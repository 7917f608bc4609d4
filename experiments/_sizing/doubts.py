"""What to know before following the advice."""

from collections.abc import Iterator

from experiments._sizing.answer import Answer
from experiments._sizing.search import largest_gang
from experiments._sizing.spark_settings import SCHEDULER_MODES
from experiments._sizing.targets import Question
from experiments._systems.recorded_cluster import recorded_start_up_s
from experiments._text import duration
from workloads import Workload

_TINY_S = 1.0
_FAR = 4  # times the recorded size
_WORSE = 1.1  # times the present figure


def doubts(answer: Answer, workload: Workload, question: Question) -> Iterator[str]:
    yield from against_the_present(answer)
    for target in question.targets:
        works_s = [job.work_s for job in workload.jobs if target.covers(job)]
        tiny = sum(work_s < _TINY_S for work_s in works_s)
        if target.statistic not in ("max", "wall", "makespan") and 2 * tiny > len(works_s) > tiny:
            yield (
                f"{tiny:,} of {len(works_s):,} jobs have under {_TINY_S:g} s of work and hide the "
                f"others from the {target.name}. Add --min-work {_TINY_S:g} to leave them out."
            )
    if answer.autoscaled:
        origin = "as in the logs" if recorded_start_up_s(workload) else "an assumption"
        source = "" if question.is_start_up_given else f" ({origin}; see --start-up)"
        idle = f"idle ones go after {answer.scaling.idle_timeout_s:g} s"
        if answer.scaling.shuffle_tracking:
            idle += ", unless a running job has shuffle data on them"
        yield (
            f"New executors take {answer.scaling.start_up_s:g} s to start{source}, which is "
            f"billed, and {idle}."
        )


def against_the_present(answer: Answer) -> Iterator[str]:
    advice, present = answer.advice, answer.present
    if not (advice and present):
        return
    worse = [
        f"{name} from {duration(before_s)} to {duration(advice.others_s[name])}"
        for name, before_s in present.others_s.items()
        if advice.others_s[name] > _WORSE * before_s
    ]
    if worse:
        yield f"This gets worse: {'; '.join(worse)}. Another --target can bound each."


def spark_doubts(answer: Answer, workload: Workload) -> Iterator[str]:
    if (barrier_tasks := largest_gang(workload)) > 1:
        yield (
            f"A barrier stage needs {barrier_tasks:,} task slots at once, and Spark does not run "
            "one under dynamic allocation."
        )
    if not (advice := answer.advice) or answer.keeps_present:
        return
    if advice.minimum is not None:
        yield "Spark also keeps executors with cached data, which is not simulated."
    ratio = advice.maximum / (answer.present or advice).maximum
    far = "" if 1 / _FAR < ratio < _FAR else f"This is {ratio:.2g} times the present size. "
    yield f"{far}Tasks keep their recorded durations, so extra spills or shuffles are not seen."
    if answer.memory_mb:
        yield "The memory per core is that of the log, whose executors had another size."
    if (count := len(workload.applications)) > 1 and answer.billing == "separate":
        yield (
            f"Each of the {count:,} applications has these executors to itself, and pays for them "
            "while it runs. --shared sizes one cluster for all."
        )
    elif count > 1:
        paid = "also between them" if answer.billing == "standing" else "while any of them runs"
        yield (
            f"The {count:,} applications share these executors, which are billed {paid}. They do "
            "so as jobs of one application would; separate drivers pass executors on more slowly."
        )
    if advice.busy_core_hours < 0.01 * advice.provisioned_core_hours:
        yield "The cluster is idle for over 99% of its time. See --since, --until and --overlay."
    if named := [pool.name for pool in answer.pools if pool.name != "default"]:
        yield (
            "A job is in a pool only if its thread says so first, as in "
            f"sc.setLocalProperty('spark.scheduler.pool', {named[0]!r}). In a session of the "
            f"Thrift server, that is SET spark.sql.thriftserver.scheduler.pool={named[0]}."
        )
    if any(pool.cap or pool.weight % 1 for pool in answer.pools):
        yield "Spark's pools have no cap and only whole weights, so its settings differ in those."
    if answer.scheduler not in (*SCHEDULER_MODES, "as-logged"):
        yield f"Stock Spark does not have {answer.scheduler}, so the settings alone will not do."
