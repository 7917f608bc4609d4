"""Running the plug-in in a real Spark, and reading what happened from its event log."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from agents._live.build import find_spark
from agents._live.deployment import deploy
from benchmarks.one_jvm import JMX, ClassPath, metric
from experiments._recording import spark

SLOTS = 4
PATIENCE_S = 120  # for what must happen at all, however busy the machine


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def sleeping(tasks, task_ms):
    sleep = f"reflect('java.lang.Thread', 'sleep', {task_ms}L)"
    return f"SELECT max(s) FROM (SELECT {sleep} AS s FROM range(0, {tasks}, 1, {tasks}))"


class Live:
    """A running application. Queries are known by their labels."""

    def __init__(self, session, logs, output):
        self.session, self.context = session, session.sparkContext
        self.logs = logs
        self._output, self._skipped = output
        self._threads = ThreadPoolExecutor(8)

    def start(self, label, work, pool=None):
        """`work` is SQL, or a function."""

        def run():
            self.context.setJobGroup(label, label, interruptOnCancel=True)
            self.context.setLocalProperty("spark.scheduler.pool", pool)
            return work() if callable(work) else self.session.sql(work).collect()

        return self._threads.submit(run)

    def run(self, label, work):
        return self.start(label, work).result(PATIENCE_S)

    def wait_for_tasks(self, label, count=1):
        tracker = self.context.statusTracker()

        def running():
            jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(label))
            stages = [tracker.getStageInfo(each) for job in jobs for each in job.stageIds]
            return sum(stage.numActiveTasks for stage in stages if stage)

        wait_until(lambda: running() >= count)

    def metric(self, name):
        return metric(self.context, name)

    def wait_for_policy(self):
        wait_until(lambda: self.metric("policyReady"))

    def said(self):
        """The plug-in's lines in the driver's log."""
        lines = self._output.read_bytes()[self._skipped :].decode(errors="replace").splitlines()
        return [line.partition("sched-sim: ")[2] for line in lines if "WARN Plugin: " in line]

    def events(self, kind):
        (log,) = self.logs.iterdir()
        events = map(json.loads, log.read_text().splitlines())
        return [event for event in events if event["Event"].endswith(kind)]

    def tasks(self, label):
        """(launch, end) of the successful tasks of its largest stage, once Spark has stopped.

        A busy driver notes a task's finish long after it has filled the slot again, so the end
        comes from the executor's own time.
        """
        stage = max(
            (
                event["Stage Info"]
                for event in self.events("StageSubmitted")
                if event["Properties"].get("spark.jobGroup.id") == label
            ),
            key=lambda info: info["Number of Tasks"],
        )
        return sorted(
            (at := event["Task Info"]["Launch Time"], at + _run_ms(event))
            for event in self.events("TaskEnd")
            if event["Stage ID"] == stage["Stage ID"] and not event["Task Info"]["Failed"]
        )


def _run_ms(event):
    return event["Task Metrics"]["Executor Run Time"]


def most_at_once(tasks):
    return max(sum(launch <= at < end for launch, end in tasks) for at, _ in tasks)


class Launcher:
    """Starts applications in one JVM, which is slow to start."""

    def __init__(self, folder):
        self._folder, self._count = folder, 0
        self._output = folder / "output.txt"
        self._class_path = None
        with self.application():  # the first one's settings stay with the JVM
            self._class_path = ClassPath()

    def deploy(self, scheduler, **options):
        self._count += 1
        folder = self._folder / f"plug in {self._count}"
        return deploy(scheduler, find_spark(), folder, **options).settings

    @contextmanager
    def application(self, settings=()):
        self._count += 1
        given = {
            "spark.driver.memory": "1g",
            "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.sql.shuffle.partitions": "3",
            "spark.ui.liveUpdate.period": "0",
            **JMX,
            **dict(settings),
        }
        logs = self._folder / f"logs-{self._count}"
        output = self._output, self._output.stat().st_size if self._output.exists() else 0
        given.pop("spark.driver.extraClassPath", None)  # the JVM is already running
        if self._class_path:
            self._class_path.use(given.get("spark.jars", ""))
        all_settings = spark.spark_settings("local", SLOTS, given)
        with spark.application(all_settings, logs, self._output) as app:
            yield Live(app.session, logs, output)
