"""No command that reads Spark logs passes their literals or credentials on."""

import gzip
import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.workloads.spark_logs import Log, stage

SECRETS = (b"hunter2", b"731904628")
TEXTS = (
    "SELECT * FROM pay WHERE n = 'hunter2' AND id = 731904628",
    "jdbc:mysql://ana:hunter2@db/pay?password=hunter2",
)
ONE = "--workload log --sequences 1 --workers 1"
CAN_DEPLOY = find_spec("pyspark") and shutil.which("javac")


def log_with_secrets():
    sql, url = TEXTS
    log = Log(settings={"spark.jdbc.url": url, "spark.master": url})
    log.events[2]["App Name"] = url
    for number, text in enumerate(TEXTS * 3):
        info = stage(number, 3) | {"Stage Name": text}
        query = number if number < 2 else None
        key = "spark.job.description" if number < 4 else "callSite.short"
        if query is not None:
            log.start_query(number, text, {"nodeName": text, "simpleString": text})
        log.job(number, info, query=query, properties={key: text, "spark.scheduler.pool": url})
        if query is not None:
            log.end_query(number)
    log.start_query(9, sql).start_job(9, stage(9), query=9).end_job(9, failure=sql)
    log.end_query(9, errorMessage=sql).add("JobStart", {"Job ID": sql})
    return log.add("ApplicationEnd", {"Timestamp": log.now})


def contents(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "inspect log",
        "inspect log --json",
        "convert log saved.json",
        "simulate --workload log --scheduler fifo --tasks-csv t.csv --trace t.json --out o",
        "simulate --workload log --scheduler fifo --only query=absent",
        f"compare {ONE} --schedulers fifo,fair --out o --json",
        f"sweep {ONE} --schedulers fifo --over cluster.executors=2,4 --out o",
        "diagnose --workload log --out o",
        "diagnose --workload log --json",
        "size --workload log --target p95<1h --out o",
        "validate log --out o",
        "validate log --json",
        "explain --workload log --scheduler fair --out o",
        "optimum --workload log --schedulers fifo --instances 1 --json",
        "tune --workload log --out tuned.json --workers 1 --generations 1",
        "train --workload log --out o --iterations 1 --workers 1",
        pytest.param(
            "deploy --workload log --out o",
            marks=pytest.mark.skipif(not CAN_DEPLOY, reason="needs Spark and a JDK"),
        ),
    ],
)
def test_no_output_holds_a_secret(cli, line):
    log = log_with_secrets().save(Path("log"))
    status, out, err = cli(line)
    assert status == (2 if "absent" in line else 0), err
    assert "absent" not in line or "SELECT * FROM pay WHERE n = '?'" in err.replace("\n", " ")
    files = [path for path in Path().rglob("*") if path.is_file() and path != log]
    outputs = {path: contents(path) for path in files} | {"terminal": (out + err).encode()}
    assert not [name for name, data in outputs.items() if any(map(data.__contains__, SECRETS))]
