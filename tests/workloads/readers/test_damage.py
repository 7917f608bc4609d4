"""Whatever is done to a file, reading it gives a result or an InputError that names it."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sched_sim._core.jobs.packed import packed
from workloads import FORMATS, InputError, load, load_arrivals, save

FILES = [
    "jobs.csv",
    "batch_task.csv",
    "diamond.dot",
    "diamond.xml",
    "diamond.json",
    "version-1.json",
    "problem.json",
    "book.xlsx",
]
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0 -_.<>{}[]\\&=0\xff"),
    *(b"nan", b"1e999", b"9" * 5000, b"->", b"/*", b"null", b"1.000", "²٣\u2028".encode()),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2000),
        st.sampled_from([0, 0, 1, 1, 2, 5, 40, 10_000]),
        st.sampled_from(SPLINTERS) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=3,
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def damaged(content, edits):
    for at, removed, inserted in edits:
        at %= len(content) + 1
        content = content[:at] + inserted + content[at + removed :]
    return content


def result_or_none(read, path, **options):
    try:
        return read(path, **options)
    except InputError as error:
        message = str(error)
    assert message.startswith(str(path))
    assert len(message) < 2000
    return None


def check_workload(path, **options):
    if workload := result_or_none(load, path, **options):
        assert len(packed(workload).jobs) == workload.summary()["jobs"]
        save(workload, path)
        assert load(path) == workload


@pytest.mark.parametrize("name", FILES)
@given(EDITS)
def test_damaged_workloads(samples, written, name, edits):
    check_workload(written(damaged((samples / name).read_bytes(), edits)))


@pytest.mark.filterwarnings("ignore::workloads.InputWarning")
@given(EDITS)
def test_damaged_arrivals(samples, written, edits):
    path = written(damaged((samples / "arrivals.csv").read_bytes(), edits))
    workload = load(samples / "jobs.csv")
    if arrivals := result_or_none(load_arrivals, path, workload=workload):
        assert all(len(arrivals.sequence(workload, number)) for number in arrivals.sequences)


@given(st.sampled_from(["zip", "tar", "gzip", "utf-16"]), EDITS)
def test_damaged_containers(samples, written, kind, edits):
    content, packed = (samples / "jobs.csv").read_bytes(), io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo("jobs.csv"), content, zipfile.ZIP_DEFLATED)
    elif kind == "tar":
        member = tarfile.TarInfo("jobs.csv")
        member.size = len(content)
        packed.write(member.tobuf() + content.ljust(1536, b"\0"))
    else:
        packed.write(
            gzip.compress(content, mtime=0) if kind == "gzip" else content.decode().encode(kind)
        )
    check_workload(written(damaged(packed.getvalue(), edits)))


def slots(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("name", ["diamond.json", "version-1.json", "problem.json"])
@given(st.integers(0, 1000), JSON_VALUES)
def test_json_with_any_value_replaced(samples, written, name, choice, value):
    document = json.loads((samples / name).read_bytes())
    places = list(slots(document))
    container, key = places[choice % len(places)]
    container[key] = value
    check_workload(written(json.dumps(document)))


@pytest.mark.parametrize("format", FORMATS)
def test_any_file_in_any_forced_format(samples, written, format):
    for content in [b"", b"\n", b"[]", *((samples / name).read_bytes() for name in FILES)]:
        check_workload(written(content), format=format)
