"""The settings that `size` writes, on a standalone Spark cluster of 3 cores on 127.0.0.1."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workloads.spark_logs import Log, stage

pytestmark = pytest.mark.spark

SITE_DEFAULTS = """
spark.master local-cluster[1,3,2048]
spark.executor.memory 512m
spark.driver.host 127.0.0.1
spark.driver.bindAddress 127.0.0.1
spark.master.rest.enabled false
spark.ui.enabled false
spark.site.marker kept
"""
# Runs a shuffle, and says what executors it had for that and a while later.
APPLICATION = """
import json, time
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
context = spark.sparkContext._jsc.sc()
executors = lambda: context.getExecutorIds().size()
rows = spark.range(0, 100, 1, 4).repartition(2)
rows.collect()  # `rows` stays, so Spark cannot clean its shuffle up
busy, deadline = executors(), time.time() + 30
while spark.conf.get("spark.dynamicAllocation.enabled") == "true" and executors():
    if time.time() > deadline:
        break
    time.sleep(0.5)
pool = context.getPoolForName("etl")
seen = {"busy": busy, "idle": executors(), "site": spark.conf.get("spark.site.marker")}
json.dump(seen | {"weight": pool.isDefined() and pool.get().weight()}, open("seen.json", "w"))
"""


def follow_the_advice(folder, *flags):
    """Size two queries of 2 tasks, an hour apart, and run Spark as advised."""
    import pyspark

    log = Log(executors=(1, 1, 1), user="etl")
    for number in range(2):
        info = stage(number, 2)
        log.start_job(number, info).submit(info).task(info, 0, 100).wait(-100).task(info, 1, 100)
        log.complete(info).end_job(number).wait(3600)
    log.save(folder / "log")
    command = [sys.executable, "-c", "from experiments._cli import main; main()", "size", *flags]
    command += ["--workload=log", "--target=max<150s", "--out=my advice", "--figures=none"]
    subprocess.run(command, cwd=folder, check=True)

    home = folder / "spark"  # workers write into Spark's home
    (home / "conf").mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    (home / "conf/spark-defaults.conf").write_text(SITE_DEFAULTS)
    (folder / "application.py").write_text(APPLICATION)
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    submit = ["sh", "my advice/size-submit.sh", "application.py"]
    subprocess.run(submit, cwd=folder, env=environment, check=True, timeout=300)
    return json.loads((folder / "seen.json").read_text())


def test_a_fixed_size_is_kept_and_the_pools_and_site_defaults_are_read(tmp_path):
    seen = follow_the_advice(tmp_path, "--fixed", "--pool-by=user", "--pool=etl:weight=3")
    assert seen == {"busy": 2, "idle": 2, "site": "kept", "weight": 3}


def test_autoscaled_executors_leave_although_they_hold_shuffle_data(tmp_path):
    seen = follow_the_advice(tmp_path, "--idle-timeout=3", "--start-up=5")
    assert (seen["busy"] in (1, 2), seen["idle"]) == (True, 0)
