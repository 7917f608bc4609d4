"""`sched-sim deploy`, and what it builds."""

import json
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agents._live.build import SOURCE, compile_java, find_spark
from tests.spark.live import sleeping

pytestmark = pytest.mark.spark

COMMAND = [sys.executable, "-c", "from experiments._cli import main; main()"]
APPLICATION = """
import sys, time
from pyspark.sql import SparkSession
from benchmarks.one_jvm import metric

spark = SparkSession.builder.getOrCreate()
while not metric(spark.sparkContext, "policyReady"):
    time.sleep(0.1)
spark.sql(sys.argv[1]).collect()
assert metric(spark.sparkContext, "policyDecisions")
spark.stop()
"""


def sched_sim(*words, cwd):
    done = subprocess.run([*COMMAND, *words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A Spark whose defaults turn on the event log, and a jar of the user's."""
    (tmp_path / "logs").mkdir()
    (tmp_path / "application.py").write_text(APPLICATION)
    zipfile.ZipFile(tmp_path / "users.jar", "w").close()
    defaults = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": (tmp_path / "logs").as_uri(),
        "spark.executor.memory": "512m",
        "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.driver.extraClassPath": "/opt/site/*",
        "spark.metrics.conf.driver.sink.jmx.class": "org.apache.spark.metrics.sink.JmxSink",
    }
    (tmp_path / "spark-defaults.conf").write_text(
        "".join(f"{k} {v}\n" for k, v in defaults.items())
    )
    home = find_spark().jars.parent
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_HOME", str(home))
    monkeypatch.setenv("PYSPARK_PYTHON", os.environ.get("PYSPARK_PYTHON", sys.executable))
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    return tmp_path


def test_spark_starts_beside_jars_keeps_its_defaults_and_validate_knows_the_scheduler(site):
    printed = sched_sim("deploy", "--scheduler", "learned", "--out", "plug in", cwd=site)
    assert "spark.driver.extraClassPath=/opt/site/*:" in printed
    script = shlex.split((site / "plug in/submit.sh").read_text(), comments=True)
    assert [word for word in script if word.strip()][2:-1] == shlex.split(printed)

    submit = [
        "sh",
        "plug in/submit.sh",
        "--master",
        "local-cluster[1,4,600]",
        "--jars",
        "users.jar",
    ]
    submit += ["application.py", sleeping(8, 100)]
    done = subprocess.run(submit, cwd=site, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]

    (checked,) = json.loads(sched_sim("validate", "logs", "--json", cwd=site))["applications"]
    assert checked["scheduler"] == "learned"
    assert checked["gain"]["recorded"]["mean_s"] > 0.2


def test_memory_stays_level_over_many_queries(tmp_path):
    spark = find_spark()
    sources = [*SOURCE.glob("schedsim/*.java"), Path(__file__).with_name("Flood.java")]
    compile_java(spark, sources, tmp_path)
    exact = "-XX:+UseSerialGC", "-XX:MarkSweepDeadRatio=0"  # or some garbage stays in the heap
    flood = ["java", *exact, "-cp", f"{tmp_path}:{spark.jars}/*", "schedsim.Flood"]
    heaps = list(map(int, subprocess.check_output(flood, text=True).split()))
    assert len(heaps) == 4
    assert heaps[-1] < 1.02 * heaps[1] < 60e6
