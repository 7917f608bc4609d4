"""Starting Spark, and running queries on it. Nothing else imports pyspark."""

import logging
import os
import shutil
import signal
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from experiments._recording.queries import Database, Query
from workloads import InputError
from workloads.io.errors import located, warn_about

MISSING_EXTRA = 'install the extra: run pip install ".[spark]" in a clone'
LOCAL = "local"
OUTPUT_FILE = "spark-output.txt"

_LINES_OF_A_MESSAGE = 6
_STEADY_COLLECTOR = "-XX:+UseParallelGC -XX:MetaspaceSize=512m"


def check_installed() -> None:
    if find_spec("pyspark") is None:
        raise InputError(f"pyspark is not installed; {MISSING_EXTRA}")
    if home := os.environ.get("JAVA_HOME"):
        if not shutil.which("java", path=Path(home, "bin")):
            raise InputError(f"JAVA_HOME is {home}, which has no bin/java; Spark needs Java 17")
    elif not shutil.which("java"):
        raise InputError("Java was not found; install Java 17, and put it on PATH or in JAVA_HOME")


def warn_about_cores(master: str, level: int) -> None:
    if master == LOCAL and level > (cores := os.cpu_count() or level):
        cause = f"{level} task slots would share {cores} cores, which makes their tasks slower"
        warn_about("levels", [cause])


def spark_settings(master: str, level: int, given: Mapping[str, str]) -> dict[str, str]:
    """Return the settings of an application with `level` task slots. Those `given` win."""
    settings = {
        "spark.app.name": "sched-sim record",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        # Spark would otherwise split the data by the number of cores, differently at each level.
        "spark.sql.files.minPartitionNum": "1",
        "spark.sql.adaptive.coalescePartitions.parallelismFirst": "false",
        # The default of 100 classes would forget what the warm-up compiled.
        "spark.sql.codegen.cache.maxEntries": "10000",
        "spark.sql.artifact.isolation.enabled": "false",  # or each session compiles it again
        "spark.scheduler.listenerbus.eventqueue.capacity": "100000",
        "spark.sql.ui.retainedExecutions": "20",  # their plans would fill the heap
    }
    if master == LOCAL:
        memory = given.get("spark.driver.memory", "4g")
        settings |= {
            "spark.master": f"local[{level}]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": memory,
            # A growing heap and a concurrent collector would take cores from the tasks at random.
            "spark.driver.defaultJavaOptions": f"-Xms{memory} {_STEADY_COLLECTOR}",
        }
    else:
        settings |= {
            "spark.master": master,
            "spark.dynamicAllocation.enabled": "false",
            "spark.executor.cores": "1",
            "spark.executor.instances": str(level),  # YARN and Kubernetes
            "spark.cores.max": str(level),  # standalone
            "spark.scheduler.minRegisteredResourcesRatio": "1",
        }
    return settings | dict(given)


class Application:
    """A running Spark application. Several threads may run queries that it has prepared."""

    def __init__(self, session: Any, fixed: Mapping[str, str]) -> None:
        self.session = session
        self._fixed = fixed
        self._sessions: list[tuple[Database, Any]] = []

    def prepare(self, query: Query) -> Any:
        """Register the query's tables and analyse it, which runs none of it."""
        session = self._session_of(query.database)
        with _as_input_error(query.statement.place):
            # Only a query parses in brackets, so no INSERT or DROP is ever run and repeated.
            return session.sql(f"({query.statement.sql}\n)")

    def run(self, query: Query, label: str, pool: str | None = None) -> None:
        """Compute all rows and discard them. `label` becomes the description in the log."""
        rows, context = self.prepare(query), self.session.sparkContext
        context.setLocalProperty("spark.scheduler.pool", pool)
        context.setJobDescription(label)
        with _as_input_error(query.statement.place):
            rows.write.format("noop").mode("overwrite").save()
        context.setJobDescription(None)

    def _session_of(self, database: Database) -> Any:
        for known, session in self._sessions:
            if known == database:
                return session
        session = self.session.newSession()
        for key in database.settings.keys() - self._fixed.keys():
            session.conf.set(key, database.settings[key])
        for name, path in database.tables.items():
            with _as_input_error(path):
                view = "`{}`".format(name.replace("`", "``"))
                session.read.parquet(str(path)).createOrReplaceTempView(view)
        for statement in database.setup:
            with _as_input_error(statement.place):
                session.sql(statement.sql)
        self._sessions.append((database, session))
        return session


@contextmanager
def application(settings: Mapping[str, str], logs: Path, output: Path) -> Iterator[Application]:
    """Start an application that writes its event log into `logs`, and its messages to `output`.

    Applications of one process share a JVM, which takes its memory and `output` from the first.
    """
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    with located(logs):
        logs.mkdir(parents=True, exist_ok=True)
    conf = SparkConf(loadDefaults=False)
    conf.set("spark.sql.warehouse.dir", str(output.resolve().with_name("warehouse")))
    conf.setAll(list(settings.items()))
    conf.set("spark.eventLog.enabled", "true").set("spark.eventLog.dir", logs.resolve().as_uri())
    if settings.get("spark.driver.bindAddress") == "127.0.0.1":
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with _without_chatter():
        with _as_input_error(f"Spark did not start (its messages are in {output})"):
            with output.open("ab") as file:
                streams = {"stdout": file, "stderr": file}
                gateway = SparkContext._gateway or launch_gateway(conf, streams)  # noqa: SLF001
            interrupt = signal.getsignal(signal.SIGINT)
            context = SparkContext(conf=conf, gateway=gateway)
            # pyspark's own handler calls into the JVM, on a connection that a query is using.
            with suppress(ValueError):  # only the main thread has handlers
                signal.signal(signal.SIGINT, interrupt)
        try:
            yield Application(SparkSession(context), settings)
        finally:
            with suppress(Exception):  # a JVM that has died must not hide the cause
                context.stop()


@contextmanager
def _without_chatter() -> Iterator[None]:
    """pyspark logs a traceback for each error that it also raises, and warns about pandas."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
            yield
    finally:
        logging.disable(disabled)


@contextmanager
def _as_input_error(place: object) -> Iterator[None]:
    from py4j.protocol import Py4JError, Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException, ConnectionError) as error:
        cause = error.java_exception.toString() if isinstance(error, Py4JJavaError) else error
        lines = str(cause).strip().partition("\n\tat ")[0].partition(";\n")[0].splitlines()
        raise InputError("\n  ".join([f"{place}:", *lines[:_LINES_OF_A_MESSAGE]])) from None
