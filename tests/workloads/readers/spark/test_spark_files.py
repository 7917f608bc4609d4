"""Codecs, containers, encodings, limits and damage."""

import gzip
import json
import tarfile
import zipfile
from contextlib import suppress
from io import BufferedReader, BytesIO

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workloads.spark_logs import CODECS, gzipped, typical_log, zipped, zstd
from workloads import InputError, RecordedCluster
from workloads._readers.spark import lines as _lines
from workloads._readers.spark import looks_like_spark, read_spark
from workloads.io.codecs import unpack

LINES = typical_log().lines()
CONTENT = b"".join(LINES)

# Six times the line below, as written by the codec classes of Spark 4.3.
SPARKS_LINE = b'{"Event":"SparkListenerLogStart","Spark Version":"4.0.0"}\n'
WRITTEN_BY_SPARK = {
    "lz4": (
        "4c5a34426c6f636b25440000005c0100006c76cb0ff2127b224576656e74223a22537061726b4c697374656e"
        "65724c6f675374617274222c1800ff042056657273696f6e223a22342e302e30227d0a3a00ff0b502e30227d"
        "0a4c5a34426c6f636b15000000000000000000000000"
    ),
    "snappy": (
        "82534e4150505900000000010000000100000049dc02807b224576656e74223a22537061726b4c697374656e"
        "65724c6f675374617274222c0918482056657273696f6e223a22342e302e30227d0afe3a00fe3a00fe3a00fe"
        "3a00863a00"
    ),
    "lzf": (
        "5a56010042015c1f7b224576656e74223a22537061726b4c697374656e65724c6f67537461727422002c8017"
        "072056657273696f6e202707342e302e30227d0ae0ff39e10f21017d0a"
    ),
    "zstd": (
        "28b52ffd00481c0200a4037b224576656e74223a22537061726b4c697374656e65724c6f675374617274222c"
        "22537061726b2056657273696f6e223a22342e302e30227d0a0100fad1550505010000"
    ),
}


@pytest.fixture(scope="module")
def clean_jobs(tmp_path_factory):
    return read_spark(typical_log().save(tmp_path_factory.mktemp("clean") / "log")).jobs


@pytest.fixture
def save(tmp_path):
    def write(content, name="log"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    return write


@pytest.mark.parametrize("codec", WRITTEN_BY_SPARK)
def test_streams_that_spark_wrote_unpack_also_when_joined(codec):
    stream = bytes.fromhex(WRITTEN_BY_SPARK[codec])
    assert b"".join(unpack(BufferedReader(BytesIO(2 * stream)))) == 12 * SPARKS_LINE


@pytest.mark.parametrize("codec", CODECS)
def test_the_codec_is_found_by_content(save, clean_jobs, codec):
    path = save(CODECS[codec](CONTENT), "misleading.json")
    assert looks_like_spark(path)
    workload = read_spark(path)
    assert (workload.jobs, workload.warnings) == (clean_jobs, ())


@pytest.mark.parametrize("codec", CODECS)
def test_a_log_cut_inside_a_block_keeps_its_finished_jobs(save, clean_jobs, codec):
    unfinished = b"".join(LINES[:-4])  # without the last task
    workload = read_spark(save(CODECS[codec](unfinished)[:-30], "log.inprogress"))
    assert workload.jobs == clean_jobs[:1]
    assert workload.skipped == {"unfinished": 1}
    assert "stops inside a block; nothing after line" in workload.warnings[0]


def test_a_wrong_lz4_checksum_is_noticed(save):
    with pytest.raises(InputError, match="wrong checksum"):
        read_spark(save(CODECS["lz4"](CONTENT).replace(b"3.5.0", b"3.6.0")))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n \n\n"])
def test_encodings_and_line_ends_read_alike(save, clean_jobs, encoding, line_end):
    path = save(zstd(CONTENT.decode().replace("\n", line_end).encode(encoding)))
    assert looks_like_spark(path)
    workload = read_spark(path)
    assert (workload.jobs, workload.warnings) == (clean_jobs, ())


def test_windows_1252_is_read(save, clean_jobs):
    workload = read_spark(save(CONTENT.decode().encode("cp1252")))
    assert workload.jobs == clean_jobs


def test_the_order_of_keys_does_not_matter(save, clean_jobs):
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in LINES]
    assert read_spark(save("\n".join(lines).encode())).jobs == clean_jobs


def test_bad_lines_are_named_and_unknown_events_ignored(save, clean_jobs):
    odd = [b"my log\n", b'{"Event":"com.example.Ping"}\n', b'{"Event":"SparkListenerJobEnd"}\n']
    path = save(b"".join([*odd, *LINES, b'{"Event":"Spark']).replace(b"\n", b"\r\n"))
    assert looks_like_spark(path)
    workload = read_spark(path)
    assert workload.jobs == clean_jobs
    (warning,) = workload.warnings
    assert warning.startswith(f"{path}: bad lines ignored: 3 (line 1: ")
    assert "line 3: Object missing required field `Job ID`" in warning


@pytest.mark.parametrize(
    "content", [b"", b"job,stage\n1,2\n", b'{"Event":"Click"}', b"PK\x03\x04", zipped({"a": "b"})]
)
def test_other_files_are_not_spark_logs(save, content):
    path = save(content)
    assert not looks_like_spark(path)
    assert not looks_like_spark(path.parent)
    with pytest.raises(InputError, match=path.name):
        read_spark(path)


def test_no_sample_of_another_format_is_a_spark_log(samples):
    assert [path for path in [samples, *samples.iterdir()] if looks_like_spark(path)] == []


def test_a_missing_file_is_refused(tmp_path):
    assert not looks_like_spark(tmp_path / "gone")
    with pytest.raises(InputError, match="gone: No such file"):
        read_spark(tmp_path / "gone")


def rolled_parts():
    parts = [b"".join(LINES[start : start + 3]) for start in range(0, len(LINES), 3)]
    assert len(parts) > 10  # where the order of names and of numbers part ways
    return {f"eventlog_v2_a/events_{n}_a.zstd": zstd(part) for n, part in enumerate(parts, 1)}


def test_rolling_parts_are_read_in_numeric_order(save, tmp_path, clean_jobs):
    files = {**rolled_parts(), "eventlog_v2_a/appstatus_a": b"", "eventlog_v2_a/.x.crc": b"crc"}
    for name, content in files.items():
        save(content, f"logs/{name}")
    for path in (tmp_path / "logs/eventlog_v2_a", tmp_path / "logs", save(zipped(files))):
        assert looks_like_spark(path)
        calls = []
        workload = read_spark(path, lambda done, total, calls=calls: calls.append((done, total)))
        assert (workload.jobs, workload.warnings) == (clean_jobs, ())
        assert calls == sorted(calls)
        assert calls[0][0] == 0 < calls[-1][0] == calls[-1][1]


def test_a_gap_in_a_rolling_log_is_refused_and_a_lost_start_reported(save):
    parts = rolled_parts()
    del parts["eventlog_v2_a/events_1_a.zstd"]
    assert "lacks its parts before number 2" in read_spark(save(zipped(parts))).warnings[0]
    del parts["eventlog_v2_a/events_4_a.zstd"]
    with pytest.raises(InputError, match="part 4 of the rolling log is missing"):
        read_spark(save(zipped(parts)))


def test_a_compacted_part_supersedes_earlier_ones(save, clean_jobs):
    parts = {
        "events_1_a": b"stale\n",
        "events_2_a": b"stale\n",
        "events_2_a.compact": b"".join(LINES[:5]),
        "events_3_a": b"".join(LINES[5:]),
    }
    workload = read_spark(save(zipped(parts)))
    assert workload.jobs == clean_jobs
    (warning,) = workload.warnings
    assert "compacted parts 1 to 2" in warning


def test_databricks_parts_end_with_the_undated_one(save, tmp_path, clean_jobs):
    members = {
        "run/eventlog": b"".join(LINES[20:]),
        "run/eventlog-2024-01-01--10-00.gz": gzipped(b"".join(LINES[10:20])),
        "run/eventlog-2024-01-01--09-00.gz": gzipped(b"".join(LINES[:10])),
        "run/prices.json": b"{}",
        "__MACOSX/run/._eventlog": b"\0",
    }
    path = save(zipped(members))
    workload = read_spark(path)
    assert workload.jobs == clean_jobs
    assert workload.warnings == (f"{path}/run/prices.json: not a Spark event log; ignored",)
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_of_logs_shares_one_clock_and_one_cluster(save, tmp_path):
    save(typical_log(app="late", start_s=100).content(), "a")
    save(zipped({"log": typical_log(app="early").content()}), "b.zip")
    save(zstd(typical_log(app="overlap", start_s=5, executors=[4]).content()), "deeper/c")
    save(b"".join(typical_log(app="early").lines()[:-3]), "early.inprogress")
    save(b"PK\x03\x04", "broken.zip")
    (tmp_path / "deeper/loop").symlink_to(tmp_path)
    workload = read_spark(tmp_path)
    queries = {job.name: job.arrival_s for job in workload.jobs if "/sql-" in job.name}
    assert queries == {
        "early/sql-0 Umsätze": 0,
        "overlap/sql-0 Umsätze": 5,
        "late/sql-0 Umsätze": 100,
    }
    assert (len(workload.jobs), workload.skipped) == (6, {})
    assert workload.recorded_cluster == RecordedCluster(3, 4, 12)
    broken, copy = workload.warnings
    assert "broken.zip: the zip is damaged" in broken
    assert "early.inprogress: the same application as in" in copy


def test_logs_joined_in_one_file_stay_apart_even_with_one_id(save):
    workload = read_spark(save(CONTENT + typical_log(start_s=60).content()))
    assert [job.attributes["application"] for job in workload.jobs][1:3] == ["app-1", "app-1 (2)"]
    assert [job.tasks for job in workload.jobs] == [6, 3, 6, 3]


def test_a_zip_that_cannot_be_streamed_is_refused(save):
    with pytest.raises(InputError, match="another method than deflate"):
        read_spark(save(zipped({"log": CONTENT}, zipfile.ZIP_BZIP2)))


def test_a_tar_archive_is_not_misread_as_one_log(save, tmp_path):
    with tarfile.open(tmp_path / "logs.tgz", "w:gz") as archive:
        archive.add(save(CONTENT), "log")
    with pytest.raises(InputError, match="tar archive, so unpack it first"):
        read_spark(tmp_path / "logs.tgz")


def test_limits_on_lines_and_nesting(save, monkeypatch):
    deep = b'{"Event":"SparkListenerLogStart","x":' + b"[" * 200_000
    with pytest.raises(InputError, match="line 2: nested deeper than the limit"):
        read_spark(save(LINES[0] + deep))
    with pytest.raises(InputError, match="over 10,000 lines are no Spark events"):
        read_spark(save(CONTENT + b"x\n" * 10_001))
    monkeypatch.setattr(_lines, "MAX_LINE_CHARS", 300_000)
    with pytest.raises(InputError, match="line 2: over the limit of 300,000 characters"):
        read_spark(save(LINES[0] + b"x" * 300_001 + b"\n"))


def test_limit_on_the_unpacked_size(save, monkeypatch):
    with pytest.raises(InputError, match="unpacks to over 2,000,000 lines"):
        read_spark(save(gzip.compress(LINES[0] + b"\n" * (1 << 22))))
    monkeypatch.setattr(_lines, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to over 1,048,576 bytes"):
        read_spark(save(zstandard.compress(LINES[0] + b" " * (1 << 23))))


STORED = [
    CONTENT,
    CONTENT.decode().encode("utf-16"),
    zipped({"lög": CONTENT}),
    zipped(rolled_parts(), zipfile.ZIP_STORED),
    *(compress(CONTENT) for compress in CODECS.values()),
    *map(bytes.fromhex, WRITTEN_BY_SPARK.values()),
]
EDITS = st.tuples(st.integers(-200, 10**6), st.integers(0, 9), st.binary(max_size=4))


@settings(max_examples=400)
@given(st.sampled_from(STORED), st.lists(EDITS, min_size=1, max_size=3), st.booleans())
def test_damaged_bytes_give_a_result_or_an_input_error(tmp_path_factory, stored, edits, cut):
    data = bytearray(stored)
    for offset, removed, inserted in edits:
        start = offset % len(data)
        data[start : start + (len(inserted) if removed % 2 else removed)] = inserted
    path = tmp_path_factory.getbasetemp() / "damaged-bytes"
    path.write_bytes(data[:start] if cut else data)
    looks_like_spark(path)
    with suppress(InputError):
        assert read_spark(path).jobs


def places(value):
    """Every (container, key) pair inside a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


ODD_VALUES = st.integers(-2, 6) | st.sampled_from(
    [None, "", "0", "\ud800", 1.5, True, [], [3, 3], {}, 10**12, 4 * 10**12, 2**62 - 1, 10**30]
)


@settings(max_examples=400)
@given(st.data())
def test_damaged_events_give_a_result_or_an_input_error(tmp_path_factory, data):
    events = [json.loads(line) for line in LINES]
    for _ in range(data.draw(st.integers(0, 4))):
        source, target = data.draw(st.tuples(*[st.integers(0, len(events) - 1)] * 2))
        events.insert(target, events[source] if data.draw(st.booleans()) else events.pop(source))
    for container, key in data.draw(st.lists(st.sampled_from(list(places(events))), max_size=5)):
        container[key] = data.draw(ODD_VALUES)
    path = tmp_path_factory.getbasetemp() / "damaged-events"
    path.write_text("\n".join(map(json.dumps, events)))
    with suppress(InputError):
        assert all(job.attributes["recorded_jct_s"] >= 0 for job in read_spark(path).jobs)
