"""Slots, resource profiles, barriers, and the settings that change how Spark schedules."""

import pytest

from tests.workloads.spark_logs import Log, stage
from workloads import load, save
from workloads._readers.spark import read_spark


@pytest.fixture
def read(tmp_path):
    return lambda log: read_spark(log.save(tmp_path / "log"))


def of_profile(profile, number, tasks):
    return {**stage(number, tasks), "Resource Profile Id": profile}


@pytest.mark.parametrize("stated_in", ["settings", "profile"])
@pytest.mark.parametrize(
    ("gpus", "amount", "slots"), [(1, 0.5, 2), (2, 0.4, 4), (3, 2, 1), (1, 0.01, 8), (1, 0.2, 5)]
)
def test_the_scarcest_resource_sets_the_slots(read, stated_in, gpus, amount, slots):
    settings = {"spark.task.resource.gpu.amount": str(amount)} if stated_in == "settings" else {}
    log = Log(executors=(), settings=settings)
    if stated_in == "profile":
        log.profile(0, cpus=1, gpu=amount)
    workload = read(log.executor(0, 8, gpus=gpus).job(0, stage(0)))
    assert workload.executors == slots
    assert workload.applications[0].cores_per_slot == 8 / slots


def test_a_task_of_several_cores_is_a_gang(read):
    log = Log().profile(1, cpus=4).job(0, stage(0, 2)).job(1, of_profile(1, 1, 2))
    workload = read(log)
    narrow, wide = (job.stages[0] for job in workload.jobs)
    assert (workload.executors, narrow.gang, wide.gang, wide.runs_on) == (8, 1, 4, "")
    assert wide.duration.seconds == (1, 1, 1, 1, 2, 2, 2, 2)
    assert "recorded_lost_s" not in workload.jobs[1].attributes
    assert workload.warnings == ()


def test_a_slot_is_what_the_smallest_task_needs(read):
    log = Log(executors=()).profile(0, cpus=1, gpu=1).profile(1, cpus=1).executor(0, 4, gpus=1)
    workload = read(log.job(0, stage(0, 2)).job(1, of_profile(1, 1, 2)))
    assert (workload.executors, [job.stages[0].gang for job in workload.jobs]) == (4, [4, 1])


def test_a_wait_behind_wide_tasks_is_no_driver_time(read):
    wide, late = of_profile(1, 0, 1), stage(1)
    log = Log(executors=(4,)).profile(1, cpus=4).start_job(0, wide).submit(wide).launch(wide, 0)
    log.start_job(1, late).submit(late).task(wide, 0, 9).complete(wide).end_job(0)
    log.launch(late, 1).task(late, 0, 1).complete(late).end_job(1)
    assert read(log).jobs[1].stages[0].delay_s == 0


def test_executors_of_another_profile_are_a_class(read, tmp_path):
    log = Log(executors=(4,)).profile(1, cpus=1).job(0, stage(0))
    log.executor(1, 2, profile=1).job(1, of_profile(1, 1, 1))
    workload = read(log)
    assert [job.stages[0].runs_on for job in workload.jobs] == ["profile-0", "profile-1"]
    assert workload.applications[0].class_timelines == {
        "profile-0": ((0, 4),),
        "profile-1": ((0, 0), (1, 2)),
    }
    save(workload, tmp_path / "saved.json")
    assert load(tmp_path / "saved.json") == workload


def test_a_barrier_stage_is_one_gang(read):
    barrier = {**of_profile(1, 0, 3), "RDD Info": [{"RDD ID": 1, "Barrier": True}, {"RDD ID": 0}]}
    (only,) = read(Log().profile(1, cpus=2).job(0, barrier)).jobs[0].stages
    assert (only.tasks, only.gang) == (6, 6)


@pytest.mark.parametrize(
    ("version", "settings", "mode"),
    [
        ("4.0.0", {}, "fair"),
        ("3.3.2-amzn-0", {}, "fair"),
        ("3.3.1", {}, "fifo"),
        ("3.2.4", {}, "fair"),
        ("2.4.8", {}, "fifo"),
        ("4.0.0", {"spark.scheduler.allocation.file": "pools.xml"}, "fifo"),
        ("4.0.0", {"spark.scheduler.mode": "FIFO"}, "fifo"),
    ],
)
def test_the_mode_of_the_default_pool(read, version, settings, mode):
    log = Log(settings={"spark.scheduler.mode": "FAIR"} | settings, version=version)
    assert read(log.job(0, stage(0))).applications[0].default_pool_mode == mode


@pytest.mark.parametrize(
    ("version", "settings", "tracks"),
    [
        ("3.4.0", {}, True),
        ("3.3.4", {}, False),
        ("3.3.4", {"spark.dynamicAllocation.shuffleTracking.enabled": "true"}, True),
        ("3.5.0", {"spark.shuffle.service.enabled": "true"}, False),
    ],
)
def test_shuffle_tracking_is_the_default_from_3_4(read, version, settings, tracks):
    log = Log(settings={"spark.dynamicAllocation.enabled": "true"} | settings, version=version)
    assert read(log.job(0, stage(0))).applications[0].dynamic_allocation.shuffle_tracking is tracks


@pytest.mark.parametrize(
    ("log", "named"),
    [
        (Log(settings={"spark.speculation": "true"}), "spark.speculation"),
        (Log().add("org.apache.spark.scheduler.SparkListenerExecutorExcluded", {}), "excluded"),
        (
            Log(settings={"spark.dynamicAllocation.enabled": "true"}).job(
                9, {**stage(9), "RDD Info": [{"RDD ID": 1, "Storage Level": {"Use Disk": True}}]}
            ),
            "cached data",
        ),
        (Log().job(9, of_profile(7, 9, 1)), "resource profile 7"),
        (Log(executors=(7,)).profile(1, cpus=2).job(9, of_profile(1, 9, 1)), "exact share"),
        (
            Log(settings={"spark.scheduler.mode": "FAIR", "spark.scheduler.allocation.file": "a"}),
            "--pools",
        ),
    ],
)
def test_what_is_not_modelled_is_named(read, log, named):
    (warning,) = read(log.job(0, stage(0))).warnings
    assert "is not modelled" in warning
    assert named in warning


def test_an_edge_carries_the_bytes_that_its_parent_shuffled(read):
    log = Log().start_query(0).job(0, stage(0, 2), query=0).job(1, stage(1), query=0, kind="Result")
    log.job(2, stage(3, 1, [2]), skipped=[stage(2, 2, rdd=100)], query=0).end_query(0)
    for event in log.events:
        if event["Event"].endswith("TaskEnd") and event["Stage ID"] == 0:
            event["Task Metrics"] = {"Shuffle Write Metrics": {"Shuffle Bytes Written": 500}}
    last = read(log).jobs[0].stages[-1]
    assert (last.parents, last.input_bytes) == ((0, 1), (1000, 0))


def test_a_warning_names_the_application_that_it_is_about(tmp_path):
    for name, settings in (("plain", {}), ("hasty", {"spark.speculation": "true"})):
        Log(name, settings=settings).job(0, stage(0)).save(tmp_path / name)
    (warning,) = load(tmp_path).warnings
    assert warning.endswith("(spark.speculation), in hasty")
