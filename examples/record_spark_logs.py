"""Record the event logs in `spark-logs/` on real Spark: `python record_spark_logs.py FOLDER`.

The queries are made up, and their tasks sleep for each row in place of working. So two cores can
stand for eight, and the join is as skewed as its key.
"""

import json
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Process
from pathlib import Path

import zstandard
from pyspark.sql import SparkSession
from pyspark.sql import functions as f

# What tells of the recording machine, or is large and is not read.
LEFT_OUT = {"JVM Information", "Hadoop Properties", "System Properties", "Metrics Properties"}
LEFT_OUT |= {"Classpath Entries", "Accumulables", "Task Executor Metrics", "Details", "details"}


def busy(rows, milliseconds):
    sleep = f"java_method('java.lang.Thread', 'sleep', {milliseconds}L + pmod(hash(id), 7))"
    return rows.where(f"length({sleep}) > 0")


def run(spark, description, rows):
    spark.sparkContext.setJobDescription(description)
    rows.write.format("noop").mode("overwrite").save()


def totals(spark, tasks, milliseconds):
    rows = busy(spark.range(0, 10 * tasks, 1, tasks), milliseconds)
    return busy(rows.groupBy((f.col("id") % 40).alias("id")).count(), milliseconds)


def nightly_etl(spark):
    run(spark, "load orders", totals(spark, 32, 120))
    customer = f.when(f.col("id") % 5 < 2, 0).otherwise(f.col("id") % 97)
    orders = busy(spark.range(0, 640, 1, 32), 40).withColumn("customer", customer)
    customers = busy(spark.range(0, 97, 1, 8), 60).select(f.col("id").alias("customer"))
    joined = busy(orders.join(customers, "customer"), 90)
    run(
        spark,
        "join orders and customers",
        busy(joined.groupBy((f.col("id") % 30).alias("id")).count(), 150),
    )
    run(spark, "daily revenue", totals(spark, 16, 100))


def analytics(spark):
    def analyst(seed):
        rng, end = random.Random(seed), time.monotonic() + 70
        sizes = {"dashboard": (4, 15), "funnel": (12, 30), "cohort report": (48, 70)}
        while time.monotonic() < end:
            time.sleep(rng.expovariate(1 / 3))
            (name,) = rng.choices(list(sizes), [6, 3, 1])
            run(spark, name, totals(spark, *sizes[name]))

    run(spark, "dashboard", totals(spark, 4, 15))
    with ThreadPoolExecutor() as threads:
        list(threads.map(analyst, range(5)))


def record(application, user, folder):
    os.environ["SPARK_USER"] = user
    name = application.__name__.replace("_", "-")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "spark.ui.enabled": False,
            "spark.driver.host": "127.0.0.1",
            "spark.eventLog.enabled": True,
            "spark.eventLog.dir": scratch,
            "spark.eventLog.compress": False,
            "spark.eventLog.rolling.enabled": False,
            "spark.sql.shuffle.partitions": 16,
            "spark.sql.autoBroadcastJoinThreshold": -1,
            "spark.sql.adaptive.coalescePartitions.enabled": False,
        }
        with (
            SparkSession.builder.master("local[8]")
            .appName(name)
            .config(map=settings)
            .getOrCreate() as spark
        ):
            application(spark)
        (log,) = Path(scratch).glob("local-*")
        events = [json.loads(line, object_hook=portable) for line in log.read_text().splitlines()]
    text = "".join(f"{json.dumps(event, separators=(',', ':'))}\n" for event in events)
    (folder / f"{name}.zstd").write_bytes(zstandard.compress(text.encode(), 19))


def portable(fields):
    def is_local(key):
        return key.startswith("spark.") and "/" in str(fields[key])

    return {
        key: value for key, value in fields.items() if key not in LEFT_OUT and not is_local(key)
    }


if __name__ == "__main__":
    for application, user in ((nightly_etl, "etl"), (analytics, "analysts")):
        process = Process(target=record, args=(application, user, Path(sys.argv[1])))
        process.start()  # a JVM keeps its first user
        process.join()
