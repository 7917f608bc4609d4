"""`sched-sim deploy`, and what it builds."""

import json
import shlex
import subprocess
import sys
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


def test_the_printed_settings_start_spark_and_validate_knows_the_scheduler(tmp_path, monkeypatch):
    printed = sched_sim("deploy", "--scheduler", "learned", "--out", "plug in", cwd=tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "application.py").write_text(APPLICATION)
    settings = {
        "spark.master": "local[4]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": (tmp_path / "logs").as_uri(),
        "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.metrics.conf.driver.sink.jmx.class": "org.apache.spark.metrics.sink.JmxSink",
    }
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_HOME", str(find_spark().jars.parent))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    submit = [find_spark().jars.parent / "bin/spark-submit", *shlex.split(printed)]
    submit += [word for pair in settings.items() for word in ("--conf", "=".join(pair))]
    submit += ["application.py", sleeping(8, 100)]
    done = subprocess.run(submit, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]

    (checked,) = json.loads(sched_sim("validate", "logs", "--json", cwd=tmp_path))["applications"]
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
