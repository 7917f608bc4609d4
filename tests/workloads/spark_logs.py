"""Writing small Spark event logs for tests."""

import gzip
import io
import json
import struct
import zipfile

import cramjam
import xxhash
import zstandard

SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQL"
EPOCH_MS = 1_700_000_000_000


def stage(number, tasks=1, parents=(), rdd=None, metrics=()):
    info = {
        "Stage ID": number,
        "Stage Name": f"map at etl.py:{number}",
        "Number of Tasks": tasks,
        "RDD Info": [{"RDD ID": 0}, {"RDD ID": 100 + number if rdd is None else rdd}],
        "Accumulables": [{"ID": metric} for metric in metrics],
    }
    return info if parents is None else {**info, "Parent IDs": list(parents)}


def operator(metric, *children):
    return {"metrics": [{"accumulatorId": metric}], "children": list(children)}


class Log:
    """A log under construction. Its clock moves on with every task."""

    def __init__(
        self,
        app="app-1",
        executors=(4, 4),
        settings=None,
        start_s=0,
        user="analyst",
        version="3.5.0",
    ):
        self.events = []
        self.now = EPOCH_MS + 1000 * start_s
        self.add("LogStart", {"Spark Version": version})
        self.add("EnvironmentUpdate", {"Spark Properties": settings or {}})
        start = {"App Name": "nightly", "App ID": app, "User": user, "Timestamp": self.now}
        self.add("ApplicationStart", start)
        for number, cores in enumerate(executors):
            self.executor(number, cores)

    def add(self, kind, fields):
        self.events.append({"Event": kind if "." in kind else f"SparkListener{kind}", **fields})
        return self

    def wait(self, seconds):
        self.now += round(1000 * seconds)
        return self

    def executor(self, number, cores, profile=0, gpus=0):
        resources = {"gpu": {"addresses": list(map(str, range(gpus)))}} if gpus else {}
        info = {"Total Cores": cores, "Resource Profile Id": profile, "Resources": resources}
        fields = {"Executor ID": str(number), "Executor Info": info}
        return self.add("ExecutorAdded", {**fields, "Timestamp": self.now})

    def profile(self, number, **needs):
        requests = {name: {"Amount": amount} for name, amount in needs.items()}
        fields = {"Resource Profile Id": number, "Task Resource Requests": requests}
        return self.add("ResourceProfileAdded", fields)

    def together(self, number, info, seconds, **options):
        """Run a Spark job of one stage, whose tasks all start at once and take as long."""
        self.start_job(number, info, **options).submit(info)
        tasks = range(info["Number of Tasks"])
        for index in tasks:
            self.launch(info, 1000 * number + index)
        for index in tasks:
            self.task(info, index, seconds).wait(-seconds)
            self.events[-1]["Task Info"]["Task ID"] = 1000 * number + index
        return self.wait(seconds).complete(info).end_job(number)

    def remove_executor(self, number):
        return self.add("ExecutorRemoved", {"Executor ID": str(number), "Timestamp": self.now})

    def start_query(self, number, description="report", plan=None, root=None):
        fields = {"executionId": number, "time": self.now, "description": description}
        fields["rootExecutionId"] = number if root is None else root
        return self.add(f"{SQL}ExecutionStart", {**fields, "sparkPlanInfo": plan})

    def end_query(self, number, **fields):
        return self.add(f"{SQL}ExecutionEnd", {"executionId": number, "time": self.now, **fields})

    def start_job(self, number, *stages, query=None, properties=None):
        execution = {} if query is None else {"spark.sql.execution.id": str(query)}
        fields = {
            "Job ID": number,
            "Submission Time": self.now,
            "Stage Infos": stages,
            "Stage IDs": [info["Stage ID"] for info in stages],
            "Properties": {**execution, **(properties or {})},
        }
        return self.add("JobStart", fields)

    def end_job(self, number, failure=None):
        failed = {"Result": "JobFailed", "Exception": {"Message": failure}}
        result = failed if failure else {"Result": "JobSucceeded"}
        fields = {"Job ID": number, "Completion Time": self.now, "Job Result": result}
        return self.add("JobEnd", fields)

    def submit(self, info):
        return self.add("StageSubmitted", {"Stage Info": {**info, "Submission Time": self.now}})

    def launch(self, info, number=-1, locality="PROCESS_LOCAL", attempt=0):
        task = {"Task ID": number, "Launch Time": self.now}
        task |= {"Locality": locality, "Attempt": attempt}
        return self.add("TaskStart", {"Stage ID": info["Stage ID"], "Task Info": task})

    def complete(self, info, failure=None):
        failed = {"Failure Reason": failure} if failure else {}
        return self.add("StageCompleted", {"Stage Info": {**info, **failed}})

    def task(
        self, info, index, seconds, reason="Success", attempt=0, partition=-1, kind="ShuffleMap"
    ):
        task = {"Index": index, "Partition ID": partition, "Launch Time": self.now}
        fields = {
            "Stage ID": info["Stage ID"],
            "Stage Attempt ID": attempt,
            "Task Type": f"{kind}Task",
            "Task End Reason": {"Reason": reason},
            "Task Info": {**task, "Finish Time": self.wait(seconds).now, "Executor ID": "0"},
        }
        return self.add("TaskEnd", fields)

    def run(self, info, kind="ShuffleMap"):
        """Run a stage whose task `i` takes `i + 1` seconds."""
        self.submit(info)
        for index in range(info["Number of Tasks"]):
            self.task(info, index, index + 1, kind=kind)
        return self.complete(info)

    def job(self, number, *stages, skipped=(), kind="ShuffleMap", **options):
        self.start_job(number, *stages, *skipped, **options)
        for info in stages:
            self.run(info, kind)
        return self.end_job(number)

    def query(self, number, planning_s, seconds):
        """Run a query of one task."""
        info = stage(number)
        self.start_query(number).wait(planning_s).start_job(number, info, query=number)
        return (
            self.submit(info)
            .task(info, 0, seconds)
            .complete(info)
            .end_job(number)
            .end_query(number)
        )

    def lines(self):
        return [json.dumps(event, ensure_ascii=False).encode() + b"\n" for event in self.events]

    def content(self):
        return b"".join(self.lines())

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.content())
        return path


def typical_log(**options):
    """An adaptive query with a broadcast, then a plain job of two stages."""
    log = Log(**options).start_query(0, "Umsätze", operator(3, operator(1), operator(2))).wait(0.5)
    log.job(0, stage(0, metrics=[1]), query=0).job(1, stage(1, 3, metrics=[2]), query=0)
    log.job(2, stage(3, 2, [2], metrics=[3]), skipped=[stage(2, 3, rdd=101)], query=0)
    log.end_query(0).wait(2).job(3, stage(4, 2), stage(5, 1, [4]))
    return log.add("ApplicationEnd", {"Timestamp": log.now})


def _blocks(data):
    return [data[start : start + 500] for start in range(0, len(data), 500)]


def lz4(data):
    stream = b""
    for number, block in enumerate(_blocks(data)):
        compressed = bytes(cramjam.lz4.compress_block(block, store_size=False))
        token, payload = (0x15, block) if number % 3 == 2 else (0x25, compressed)
        checksum = xxhash.xxh32_intdigest(block, 0x9747B28C) % 2**28
        stream += b"LZ4Block" + struct.pack("<BIII", token, len(payload), len(block), checksum)
        stream += payload
    return stream + b"LZ4Block\x15" + bytes(12)


def snappy(data):
    payloads = [bytes(cramjam.snappy.compress_raw(block)) for block in _blocks(data)]
    header = b"\x82SNAPPY\x00" + struct.pack(">II", 1, 1)
    return header + b"".join(len(payload).to_bytes(4) + payload for payload in payloads)


def lzf(data):
    """Stored chunks in turn with compressed ones that hold only literals."""
    stream = b""
    for number, block in enumerate(_blocks(data)):
        runs = [block[start : start + 32] for start in range(0, len(block), 32)]
        payload = b"".join(bytes([len(run) - 1]) + run for run in runs)
        if number % 2:
            stream += b"ZV\x01" + struct.pack(">HH", len(payload), len(block)) + payload
        else:
            stream += b"ZV\x00" + len(block).to_bytes(2) + block
    return stream


def zstd(data):
    compressor = zstandard.ZstdCompressor(write_content_size=False)
    return b"".join(compressor.compress(block) for block in _blocks(data))


def gzipped(data):
    return b"".join(gzip.compress(block, mtime=0) for block in _blocks(data))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


CODECS = {"lz4": lz4, "snappy": snappy, "lzf": lzf, "zstd": zstd, "gzip": gzipped}
