"""The plug-in on a real Spark. SPARK_HOME, with its pyspark on PYTHONPATH, picks another Spark."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from agents._live.build import compile_java, find_spark
from benchmarks.one_jvm import ClassPath
from experiments._validation.replay import validate
from tests.spark.live import PATIENCE_S, SLOTS, most_at_once, sleeping, wait_until
from workloads import load

pytestmark = pytest.mark.spark

POLICY = f"{Path(__file__).with_name('policies.py')}:NewestOnTwo"
LARGE, SMALL = sleeping(24, 250), sleeping(4, 100)


@pytest.fixture(scope="module")
def rule(launcher):
    return launcher.deploy("least-work")


@pytest.fixture(scope="module")
def policy(launcher):
    return launcher.deploy(POLICY)


def race(live, pools=(None, None)):
    """Start a small query while a large one holds all slots."""
    live.run("warm-up", sleeping(1, 1))
    large = live.start("large", LARGE, pools[0])
    live.wait_for_tasks("large")
    live.start("small", SMALL, pools[1]).result(PATIENCE_S)
    large.result(PATIENCE_S)


def overtook(live):
    return live.tasks("small")[-1][0] < live.tasks("large")[-1][0]


def python_of_the_plugin():
    children = psutil.Process().children(recursive=True)
    (found,) = [
        c for c in children if c.status() != "zombie" and "agents._live.server" in c.cmdline()
    ]
    return found


def test_the_rule_lets_a_small_query_overtake_and_the_log_names_it(launcher, rule):
    with launcher.application(rule) as live:
        race(live)
        wait_until(lambda: live.metric("trackedQueries") == 0)
    assert overtook(live)
    assert live.said() == []
    assert load(live.logs).applications[0].deployed == "least-work"


def test_watching_changes_nothing_and_says_what_it_would_do(launcher, rule):
    with launcher.application({**rule, "spark.schedsim.watch": "true"}) as live:
        race(live)
    assert not overtook(live)
    assert live.said()[0].startswith("least-work would run stage")
    assert load(live.logs).applications[0].deployed == ""


def test_the_plugin_recognises_the_queries_of_a_log(launcher):
    """In SQL with several Spark jobs, and on RDDs."""

    def on_rdds(live):
        rdd = live.context.parallelize(range(8), 8)
        return lambda: rdd.foreach(lambda _: time.sleep(0.7))

    join = "SELECT * FROM ({}) CROSS JOIN (SELECT id % 5, count(*) FROM range(50) GROUP BY 1)"
    slow, quick = sleeping(8, 1500), join.format(sleeping(12, 20))
    with launcher.application() as live:
        live.run("warm-up", live.context.parallelize(range(SLOTS), SLOTS).count)
        live.run("warm-up", join.format(sleeping(2, 1)))
        for label, work in (("slow", slow), ("rdds", on_rdds(live)), ("quick", quick)):
            live.run(label, work)
    logged = load(live.logs)
    work_s = {job.attributes["query"]: job.work_s for job in logged.jobs}
    by_work = sorted(("slow", "rdds", "quick"), key=work_s.get)  # Python's workers may start slowly
    settings = launcher.deploy("least-work", workload=logged, parameters={"ageing": 0.01})
    with launcher.application(settings) as live:
        running = [live.start("blocker", sleeping(SLOTS, 3000))]
        live.wait_for_tasks("blocker", SLOTS)
        for label, work in (("slow", slow), ("rdds", on_rdds(live)), ("quick", quick)):
            running.append(live.start(label, work))
        for each in running:
            each.result(PATIENCE_S)
    # By their numbers of tasks, which is all that a first run shows, the quick one would be last.
    assert sorted(("slow", "rdds", "quick"), key=live.tasks) == by_work
    assert by_work[0] == "quick"


def test_pools_keep_their_weights_and_minimum_shares(launcher, rule, tmp_path):
    (tmp_path / "pools.xml").write_text(
        '<allocations><pool name="etl"><minShare>3</minShare></pool></allocations>'
    )
    pools = {"spark.scheduler.allocation.file": (tmp_path / "pools.xml").as_uri()}
    with launcher.application({**rule, **pools, "spark.scheduler.mode": "FAIR"}) as live:
        race(live, ("etl", "other"))
        assert live.context._jsc.sc().getPoolForName("etl").get().minShare() == 3
    assert most_at_once(live.tasks("small")[:2]) == 1


def test_a_limit_holds_through_failures_cancellations_and_barriers(launcher, policy):
    def fails_once(_):
        from pyspark import TaskContext

        if TaskContext.get().attemptNumber() == 0:
            raise RuntimeError("once")
        yield 1

    def meets(_):
        from pyspark import BarrierTaskContext

        BarrierTaskContext.get().barrier()
        yield 1

    with launcher.application({**policy, "spark.master": f"local[{SLOTS},2]"}) as live:
        live.wait_for_policy()
        live.run("warm-up", sleeping(1, 1))
        live.run("alone", sleeping(8, 200))
        rdd = live.context.parallelize(range(SLOTS), SLOTS)
        assert live.run("retried", rdd.mapPartitions(fails_once).sum) == SLOTS
        assert live.run("barrier", rdd.barrier().mapPartitions(meets).sum) == SLOTS
        with pytest.raises(Exception, match="boom"):
            live.run("failed", "SELECT raise_error('boom') FROM range(0, 8, 1, 8)")

        endless = {label: live.start(label, sleeping(9, 600_000)) for label in ("a", "b")}
        for label in endless:
            live.wait_for_tasks(label)
        endless["held"] = live.start("held", sleeping(9, 600_000))
        wait_until(lambda: live.context.statusTracker().getJobIdsForGroup("held"))
        for label in reversed(endless):
            live.context.cancelJobGroup(label)
            assert "cancelled" in str(endless[label].exception(PATIENCE_S))
        live.run("afterwards", sleeping(8, 200))
        wait_until(lambda: live.metric("trackedQueries") == 0)
        python = python_of_the_plugin()
    assert [most_at_once(live.tasks(label)) for label in ("alone", "afterwards")] == [2, 2]
    assert live.said() == []
    wait_until(lambda: not python.is_running())


def test_the_rule_stands_in_while_python_is_dead_or_silent(launcher, policy):
    with launcher.application(policy) as live:
        live.wait_for_policy()
        running = live.start("killed", sleeping(16, 250))
        live.wait_for_tasks("killed")
        os.kill(python_of_the_plugin().pid, signal.SIGKILL)
        running.result(PATIENCE_S)
        live.wait_for_policy()
        live.run("restarted", sleeping(6, 200))
        live.run("stall", sleeping(12, 250))
    peaks = [most_at_once(live.tasks(label)) for label in ("killed", "restarted", "stall")]
    assert peaks == [SLOTS, 2, SLOTS]
    assert live.said() == ["least work goes first until Python is back: the process has ended"]


def test_no_query_starves_and_a_policy_that_throws_hands_back_to_spark(launcher, policy):
    with launcher.application({**policy, "spark.schedsim.patience": "1s"}) as live:
        live.wait_for_policy()
        endless = live.start("endless", sleeping(2, 600_000))
        live.wait_for_tasks("endless", 2)
        live.run("unloved", sleeping(2, 10))
        live.context.cancelJobGroup("endless")
        assert endless.exception(PATIENCE_S)

        live.run("throw", sleeping(8, 100))
        race(live)
    assert not overtook(live)
    assert most_at_once(live.tasks("large")) == SLOTS
    (line,) = live.said()
    assert line.startswith("back to Spark's own order: ")
    assert "RuntimeError: a bug in two lines (policies.py, line" in line
    assert any("the plug-in left the order to Spark" in each for each in load(live.logs).warnings)


def test_a_slow_task_gets_its_speculative_copy(launcher, policy, tmp_path):
    compile_java(find_spark(), [Path(__file__).with_name("OtherHost.java")], tmp_path)
    speculation = {"spark.speculation": "true", "spark.speculation.task.duration.threshold": "1s"}
    with launcher.application({**policy, **speculation, "spark.executor.cores": "4"}) as live:
        live.wait_for_policy()
        slow = live.start("slow", sleeping(2, 600_000))
        live.wait_for_tasks("slow", 2)
        # Spark looks for slow tasks only on a cluster, and copies them only to another host.
        scheduler = live.context._jsc.sc().taskScheduler()
        time.sleep(1.1)
        assert scheduler.rootPool().checkSpeculatableTasks(0)
        live.wait_for_policy()
        ClassPath().use(f"{tmp_path.as_uri()}/")
        assert live.context._jvm.OtherHost.tasksLaunched(scheduler) == 2
        live.context.cancelJobGroup("slow")
        assert slow.exception(PATIENCE_S)


def test_tasks_that_must_run_together_all_start(launcher, policy):
    with launcher.application(policy) as live:
        live.wait_for_policy()
        rate = live.session.readStream.format("rate").option("numPartitions", SLOTS).load()
        stream = rate.writeStream.format("noop").trigger(continuous="10 seconds").start()
        live.wait_for_tasks(str(stream.runId), 1)
        time.sleep(1)
        stream.stop()
    assert len(live.events("TaskStart")) == SLOTS


def test_a_limit_yields_if_the_running_tasks_never_end(launcher, policy):
    with launcher.application({**policy, "spark.schedsim.patience": "1s"}) as live:
        live.wait_for_policy()
        live.run("warm-up", sleeping(SLOTS, 1))
        stuck = live.start("stuck", sleeping(SLOTS, 600_000))
        live.wait_for_tasks("stuck", SLOTS)
        live.context.cancelJobGroup("stuck")
        assert stuck.exception(PATIENCE_S)


def test_under_dynamic_allocation_a_limit_leaves_no_slot_idle(launcher, policy):
    dynamic = {f"spark.dynamicAllocation.{key}": "true" for key in ("enabled", "testing")}
    with launcher.application({**policy, **dynamic}) as live:
        live.wait_for_policy()
        live.run("alone", sleeping(8, 400))
    assert most_at_once(live.tasks("alone")) == SLOTS


def test_a_lost_executor_loses_no_job(launcher, policy):
    cluster = {"spark.master": "local-cluster[2,2,600]", "spark.executor.memory": "512m"}
    cluster["spark.executor.extraJavaOptions"] = "-XX:TieredStopAtLevel=1"
    with launcher.application({**policy, **cluster}) as live:
        live.wait_for_policy()
        running = live.start("survivor", sleeping(12, 400))
        live.wait_for_tasks("survivor", 2)
        children = psutil.Process().children(recursive=True)
        for executor in children:
            if executor.name() == "java" and "--executor-id" in executor.cmdline():
                executor.kill()
        assert len(running.result(PATIENCE_S)) == 1
        assert live.metric("policyDecisions") > 0
    reasons = {event["Task End Reason"]["Reason"] for event in live.events("TaskEnd")}
    assert "ExecutorLostFailure" in reasons
    assert live.said() == []


@pytest.mark.parametrize("has_file", [False, True])
def test_the_default_pool_is_fair_only_without_an_allocation_file(launcher, tmp_path, has_file):
    settings = {"spark.scheduler.mode": "FAIR"}
    if has_file:
        (tmp_path / "pools.xml").write_text("<allocations></allocations>")
        settings["spark.scheduler.allocation.file"] = (tmp_path / "pools.xml").as_uri()
    with launcher.application(settings) as live:
        race(live)
    assert overtook(live) != has_file
    workload = load(live.logs)
    assert workload.applications[0].default_pool_mode == ("fifo" if has_file else "fair")
    small = validate(workload).jobs[-1]
    assert small.replayed_s == pytest.approx(small.recorded_s, abs=0.4)
