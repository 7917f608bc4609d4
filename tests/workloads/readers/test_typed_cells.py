"""Times, sizes and lists as people type them, and workbooks."""

import io
import re
import zipfile

import pytest

from agents import make_scheduler
from sched_sim import Scenario
from workloads import InputError, InputWarning, Replay, load, load_arrivals, save

HEADER = "job;stage;parents;tasks;duration"


@pytest.mark.parametrize(
    ("title", "cell", "seconds"),
    [
        ("", "5 min", 300),
        ("", "1,5 h", 5400),
        ("", "1m 22s", 82),
        ("", "1 Hour, 30 Mins.", 5400),
        ("", "250ms", 0.25),
        ("", "1e2", 100),
        ("", "00:12:30", 750),
        ("", "26:00:00.5", 93600.5),
        ("", "12:30.5", 750.5),
        ("", "1 days 00:00:05", 86405),
        ("", "2-00:00:05", 172805),
        ("", "PT1H2M3.5S", 3723.5),
        (" (min)", "2", 120),
        ("_ms", "2", 0.002),
        (" in hours", "30 s", 30),
        (" (mm:ss)", "12:30", 750),
        (" [hh:mm]", "12:30", 45000),
        (" (min);duration (s)", "2;121", 121),
    ],
)
def test_durations(written, title, cell, seconds):
    assert load(written(f"{HEADER}{title}\nj;a;;1;{cell}\n")).jobs[0].work_s == seconds


def arrivals_table(cells):
    return HEADER + ";arrival\n" + "".join(f"j{n};a;;1;1;{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "seconds", "note"),
    [
        (["1800", "1 h"], [1800, 3600], ""),
        (["02:00:00", "2:30"], [7200, 9000], "from midnight"),
        (["12:15 AM", "1 pm"], [900, 46800], "from midnight"),
        (["2025-03-02", "2025-03-01 23:30"], [1800, 0], "first arrival, 2025-03-01 23:30"),
        (["2025-03-01T12:00:00Z", "2025-03-01 14:01 UTC+2"], [0, 60], "time 0"),
        (["01.02.2025 10:00", "02.02.2025 10:00"], [0, 86400], "time 0"),
        (["31/01/2025 10:00", "01/02/2025 10:00"], [0, 86400], "time 0"),
        (["1/31/25 10:00 PM", "2/1/25 10:00 AM"], [0, 43200], "time 0"),
        (["01/02/2025 10:00", "01/02/2025 11:00"], [0, 3600], "time 0"),
        (["Mar 1, 2025 10:00", "2 March 2025 10:00"], [0, 86400], "time 0"),
        (["1740000000", "1740000060"], [0, 60], "2025-02-19 21:20"),
        (["1740000000000", "1740000060500"], [0, 60.5], "2025-02-19 21:20"),
        (["1740000000000000000", "1740000060000000000"], [0, 60], "2025-02-19 21:20"),
        (["20250228", "20250301"], [0, 86400], "2025-02-28"),
        (["202502282330", "202503010015"], [0, 2700], "2025-02-28 23:30"),
        (["2025-03-01 23:00", "2025-03-01 24:00"], [0, 3600], "time 0"),
        (["2025-03-30 01:30 CET", "2025-03-30 03:30 CEST"], [0, 3600], "time 0"),
        (["23:30", "23:50", "00:15"], [84600, 85800, 87300], "from midnight"),
        (["23:30", "00:15", "23:50"], [84600, 87300, 85800], "from midnight"),
        (["08:00", "22:00", "06:00"], [28800, 79200, 108000], "from midnight"),
        (["06:00", "23:00"], [21600, 82800], "from midnight"),
    ],
)
def test_arrivals_are_replayed_as_typed_or_with_a_note(written, tmp_path, cells, seconds, note):
    workload = load(written(arrivals_table(cells)))
    save(workload, tmp_path / "saved")
    for each in (workload, load(tmp_path / "saved")):
        assert Replay().sequence(each).arrivals_s.tolist() == seconds
    assert [note in text for text in workload.notes] == [True] * bool(note)


@pytest.mark.parametrize(("unit", "seconds"), [("days", [0, 10800]), ("s", [45730.875, 45731])])
def test_a_title_settles_numbers_that_may_be_a_spreadsheets_dates(written, unit, seconds):
    text = arrivals_table(["45730.875", "45731"]).replace("arrival", f"arrival ({unit})")
    assert [job.arrival_s for job in load(written(text)).jobs] == seconds


@pytest.mark.parametrize(
    "cell",
    [
        "['a','b c']",
        '["a", "b c"]',
        "(a, b c)",
        "A, B c",
        '{a,"b c"}',
        "\u2018a\u2019, \u2018b c\u2019",
    ],
)
def test_lists_of_parents(written, cell):
    (job,) = load(written(f"{HEADER}\nj;a;[];1;1\nj;b c;N/A;1;1\nj;d;{cell};1;1\n")).jobs
    assert [stage.parents for stage in job.stages] == [(), (), (0, 1)]


def test_jobs_wait_for_jobs_in_a_column_or_among_the_parents(written):
    text = f"{HEADER};after\nx;a;;1;1\ny;a;x;1;1\ny;b;a;1;1;-\nz;a;;1;1;x and y\n"
    workload = load(written(text))
    assert Replay().sequence(workload).predecessors == {1: [0], 2: [0, 1]}
    assert workload.warnings == ()


def test_a_job_waits_for_both_its_arrival_and_the_jobs_before_it(written):
    rows = "x;a;;1;10;0\ny;a;;1;1;5;x\nz;a;;1;1;60;x\n"
    result = Scenario(load(written(f"{HEADER};arrival;after\n{rows}"))).run(make_scheduler("fifo"))
    assert result.end_s.tolist() == [10, 11, 61]


def test_sizes_come_from_the_child_or_else_from_its_parents(written):
    rows = "j;a;;1;1;;2\nj;b;;1;1;;1 KiB\nj;c;b a;1;1\nj;d;a c;1;1;1,5 GB | 0\n"
    (job,) = load(written(f"{HEADER};input_bytes;Output (MB)\n{rows}")).jobs
    assert [stage.input_bytes for stage in job.stages] == [(), (), (1024, 2e6), (1.5e9, 0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{HEADER}\nj;a;;1;12:30", "line 2: duration '12:30' could be hours and minutes, or"),
        (f"{HEADER}\nj;a;;1;5 weeks", "must be a number, not '5 weeks'; write it like"),
        (f"{HEADER}\nj;a;;1;-5 min", "a duration must be from 0"),
        (f"{HEADER}\nj;a;;1;1.500 s", "could be 1.5 or 1500"),
        (arrivals_table(["01/02/2025", "01/03/2025"]), "could be 02 January or 01 February"),
        (arrivals_table(["2025-03-01", "60"]), "line 3: arrival '60': has no date"),
        (arrivals_table(["45730.92", "45749.27"]), "could be seconds, or a spreadsheet's date"),
        (arrivals_table(["22:00", "06:00", "15:00", "12:00"]), "line 3: this time may be on the"),
        (arrivals_table(["00:15", "23:30"]), "line 2: this time may be on the next day"),
        (f"{HEADER}\nx;a;;1;1\ny;a;x;1;1\ny;b;;1;1", "only some of its first stages name the job"),
        (arrivals_table(["2025-03-01 10:00Z", "2025-03-02"]), "need a time zone, or none"),
        (arrivals_table(["2025-02-30 10:00"]), "is no date and time"),
        (f"{HEADER};arrival;deadline\nj;a;;1;1;2:00;2025-03-01 06:00", "looks like a moment"),
        (
            f"{HEADER};after\nx;a;;1;1;y\ny;a;;1;1;x",
            "jobs wait for each other: x -> y -> x",
        ),
        (f"{HEADER};after\nx;a;;1;1;w", "line 2: job 'x': unknown job 'w'"),
        (f"{HEADER}\nx;a;;1;1\ny;b;x.a;1;1", "only for the whole of another"),
        (f"{HEADER};output_bytes\nj;a;;1;1;-1", "line 2: a size must be 0 bytes or more"),
        (f"{HEADER};input_bytes\nj;a;;1;1\nj;b;;1;1\nj;c;a b;1;1;5", "each of the 2 parents"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(refusal, content, message):
    assert message in refusal(content)


def test_a_workbook_with_typed_cells_merged_cells_and_several_sheets(samples):
    workload = load(samples / "book.xlsx")
    nightly, report = workload.jobs
    stages = [(s.name, s.parents, s.tasks, s.duration.nominal_s) for s in nightly.stages]
    assert stages == [("1", (), 4, 1.125), ("2", (0,), 2, 750), ("3", (0, 1), 1, 93600)]
    assert (report.work_s, report.arrival_s) == (90, 1800)
    assert workload.warnings == ("read the sheet 'Jobs', and ignored 'Read me', 'Arrivals'",)
    with pytest.warns(InputWarning, match="read the sheet 'Arrivals'"):
        assert load_arrivals(samples / "book.xlsx").sequences == {0: ((90, "report"),)}


def test_a_cell_with_an_error_is_not_taken_for_an_empty_one(samples, tmp_path):
    broken = rb'<c r="D4" t="e"><v>#REF!</v></c>'
    with zipfile.ZipFile(samples / "book.xlsx") as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb'<c r="D4".*?</c>', broken, old.read(name)))
    with pytest.raises(InputError, match="the cell D4 holds an error"):
        load(tmp_path / "b")


def test_an_open_document_sheet(written):
    def row(*cells):
        return (
            f"<table:table-row>{''.join(f'<table:table-cell {c}' for c in cells)}</table:table-row>"
        )

    text = 'office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = row(*map(text, HEADER.split(";"))) + row(
        *map(text, "ja-"),
        'office:value-type="float" office:value="3"/>',
        'office:value-type="time" office:time-value="PT00H01M30S"/>',
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert load(written(content.getvalue())).jobs[0].work_s == 270
