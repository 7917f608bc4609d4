"""Record five slow jobs with known causes on local Spark, and three of them after their remedy.

    python benchmarks/slow_jobs.py FOLDER [NAME ...]

Tasks sleep for each row, so that two cores can stand for eight. docs/diagnose.md has the results.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as f


def busy(rows, milliseconds):
    sleep = f"java_method('java.lang.Thread', 'sleep', {milliseconds}L + pmod(hash(id), 3))"
    return rows.where(f"length({sleep}) > 0")


def write(rows):
    rows.write.format("noop").mode("overwrite").save()


def skewed_key(spark, salts=1):
    customer = f.when(f.col("id") % 5 < 2, 0).otherwise(f.col("id"))
    orders = spark.range(0, 1600, 1, 8).withColumn("customer", customer)
    orders = orders.withColumn("salt", f.col("id") % salts)
    customers = spark.range(0, 1600, 1, 8).select(f.col("id").alias("customer"))
    customers = customers.withColumn("salt", f.explode(f.sequence(f.lit(0), f.lit(salts - 1))))
    write(busy(orders.join(customers, ["customer", "salt"]), 100))


def few_partitions(spark, partitions=2):
    spark.conf.set("spark.sql.shuffle.partitions", partitions)
    write(busy(spark.range(0, 1200, 1, 8).repartition("id"), 100))


def few_slots(spark):
    write(busy(spark.range(0, 1200, 1, 40), 100))


def lost_executor(spark):
    def kill_one():
        tracker = spark.sparkContext.statusTracker()
        while not any(tracker.getStageInfo(s).numActiveTasks for s in tracker.getActiveStageIds()):
            time.sleep(1)
        time.sleep(45)
        jvm = spark.sparkContext._gateway.proc.pid  # noqa: SLF001
        executors = subprocess.check_output(["pgrep", "-P", str(jvm), "java"]).split()
        os.kill(int(executors[0]), signal.SIGKILL)

    while spark.sparkContext.defaultParallelism < 4:
        time.sleep(1)
    threading.Thread(target=kill_one, daemon=True).start()
    write(busy(spark.range(0, 2400, 1, 4), 100))


def slow_driver(spark):
    for _ in range(4):
        for _ in busy(spark.range(0, 160, 1, 8), 100).collect():
            time.sleep(0.08)


JOBS = {
    "warm-up": ("local[8]", lambda spark: skewed_key(spark, 97)),
    "skewed-key": ("local[8]", skewed_key),
    "skewed-key-mended": ("local[8]", partial(skewed_key, salts=97)),
    "few-partitions": ("local[8]", few_partitions),
    "few-partitions-mended": ("local[8]", partial(few_partitions, partitions=8)),
    "few-slots": ("local[2]", few_slots),
    "few-slots-mended": ("local[4]", few_slots),
    "slow-driver": ("local[8]", slow_driver),
    "lost-executor": ("local-cluster[2,2,1024]", lost_executor),
}


def record(name, folder):
    master, job = JOBS[name]
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "spark.ui.enabled": False,
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.eventLog.enabled": True,
            "spark.eventLog.dir": scratch,
            "spark.eventLog.compress": False,
            "spark.eventLog.rolling.enabled": False,
            "spark.sql.shuffle.partitions": 8,
            "spark.sql.autoBroadcastJoinThreshold": -1,
            "spark.sql.adaptive.coalescePartitions.enabled": False,
        }
        builder = SparkSession.builder.master(master).appName(name).config(map=settings)
        with builder.getOrCreate() as spark:
            job(spark)
        (log,) = Path(scratch).glob("[!.]*")
        (folder / name).write_bytes(log.read_bytes())


if __name__ == "__main__":
    os.environ["SPARK_LOCAL_IP"] = os.environ["SPARK_LOCAL_HOSTNAME"] = "127.0.0.1"
    for each in sys.argv[2:] or JOBS:
        record(each, Path(sys.argv[1]))
