import gzip
import io
import os
import tarfile
import zipfile

import pytest
import zstandard

from workloads import InputError, load
from workloads.io import text as _text
from workloads.io.text import read_text

TEXT = "café = 1\nb = 2\n"


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(**members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encodings_and_line_ends_read_the_same(written, encoding, line_end):
    long = TEXT * 20_000  # characters and line ends fall across chunks
    assert read_text(written(long.replace("\n", line_end).encode(encoding))) == long


def test_windows_text_is_read_even_if_it_shows_late(written):
    text = "a\n" * 100_000 + TEXT
    assert read_text(written(text.encode("cp1252"))) == text


def test_text_that_begins_as_ascii_goes_on_as_utf_8(written):
    text = "hello " * 800_000 + TEXT
    assert read_text(written(text)).endswith(TEXT)


def test_a_pipe_can_be_read():
    reading, writing = os.pipe()
    os.write(writing, TEXT.encode("utf-16"))
    os.close(writing)
    assert read_text(f"/dev/fd/{reading}") == TEXT
    os.close(reading)


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        zstandard.compress,
        lambda data: zipped(**{"a/b.csv": data, "__MACOSX/a/._b.csv": b"\0"}),
        lambda data: tarred(**{"../b.csv": data}),
        lambda data: tarred(**{"./._b.csv": b"\0", "./b.csv": data}),
    ],
)
def test_a_packed_file_reads_the_same_and_writes_nothing(samples, written, tmp_path, pack):
    path = written(pack((samples / "batch_task.csv").read_bytes()), "inner/packed")
    assert load(path).jobs == load(samples / "batch_task.csv").jobs
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"a\n\x89PNG\0\0\0\0\0\0\0\0\0\0", "line 2: holds a NUL"),
        (gzip.compress(TEXT.encode())[:-10], "stops inside a block"),
        (zipped(a="1", b="2"), "holds 2 files"),
        (tarred(a=b"digraph { a [size=1] }", b=b"2"), "more than one file"),
        (
            zipped(**{"[Content_Types].xml": "", "xl/workbook.xml": ""}),
            "cannot be read as a spreadsheet",
        ),
        (b"sequence,arrival_s,job\n0,0,a\n", "holds arrivals"),
        (b'pegasus: "5.0"\n', "Pegasus 5"),
        (b"task_id\thash\tnative_id\tname\tstatus\n1\ta/b\t7\tX\tFAILED" + b"\t-" * 9, "Nextflow"),
        (b"Dag Id,Task Id,Run Id,x,State,a,b,c,d\nd,t,r,-1,failed,1,2,9,1\n", "from Airflow"),
        (b"JobID|JobName|State|Elapsed\n7|a|FAILED|00:01:00\n", "Slurm"),
        (b'{"apiVersion": "argoproj.io/v1alpha1"}', "Argo"),
        (b"d,t,r,-1,failed,2025-04-01 02:00,2025-04-01 02:01,9.0,2\n", "unknown format"),
        (b"task_name,status,start_time,end_time\nload,failed,1,2\n", "unknown format"),
        (b"hello\n", "unknown format, starting with 'hello'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(refusal, content, message):
    assert message in refusal(content)


def test_limits_stop_a_file_that_unpacks_without_end(refusal, monkeypatch):
    endless = gzip.compress(b"job,stage,parents,tasks,duration\n" + b"x" * 2**25, 1)
    assert refusal(endless) == "line 2: over the limit of 16,777,216 characters"
    monkeypatch.setattr(_text, "MAX_DOCUMENT_BYTES", 2**20)
    assert "over 1,048,576 bytes, the limit" in refusal(endless, read_text)


def test_missing_files_pipes_and_unknown_formats_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="is a pipe"):
        load(tmp_path / "pipe")
    with pytest.raises(InputError, match="absent: no such file"):
        load(tmp_path / "absent")
    with pytest.raises(InputError, match="absent: No such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(InputError, match="did you mean 'alibaba'"):
        load(tmp_path, format="alibab")


def test_progress_rises_to_the_size_of_the_file(written):
    path = written("".join(f"M1,1,j_{n},1,Terminated,1,2,100,1\n" for n in range(5000)))
    calls = []
    load(path, progress=lambda done, total: calls.append((done, total)))
    assert len(set(calls)) > 2
    assert calls == sorted(calls)
    assert calls[-1] == (path.stat().st_size,) * 2
