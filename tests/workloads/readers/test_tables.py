import csv
import io
import re
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workloads import Constant, InputWarning, Job, Stage, load, load_arrivals
from workloads.io.tables.numbers import Numbers

HEADER = "job,stage,parents,tasks,duration\n"


def rewritten(text, separator=",", change=lambda row: row, **options):
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, **options)
    writer.writerows(change(row) for row in csv.reader(io.StringIO(text)))
    return output.getvalue()


def test_the_sample_table(samples):
    workload = load(samples / "jobs.csv")
    nightly = [
        Stage(40, Constant(12.5), (), "extract", memory=0.25),
        Stage(4, Constant(30), (), "lookup", memory=0.25),
        Stage(10, Constant(20), (0, 1), "join", memory=1),
    ]
    assert workload.jobs[0] == Job("nightly", nightly, 0)
    assert workload.jobs[1].arrival_s == 60
    assert workload.warnings == ()
    assert workload.executors == 9  # 862.5 s of work over twice the critical path of 50 s


def test_the_examples_in_the_docs_can_be_read(written):
    docs = Path(__file__).parents[3] / "docs"
    page = "".join((docs / name).read_text("utf-8") for name in ("pipelines.md", "formats.md"))
    examples = re.findall(r"```(?:csv|json|dot)\n(.*?)```", page, re.DOTALL)
    assert [load(written(text)).format for text in examples] == ["table", "dot", "json"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: rewritten(text, "\t").encode("utf-16"),
        lambda text: rewritten(text, ";", lambda row: [cell.replace(".", ",") for cell in row]),
        lambda text: rewritten(text, ",", lambda row: [cell.replace(".", ",") for cell in row]),
        lambda text: rewritten(text, change=lambda row: row[::-1], quoting=csv.QUOTE_ALL),
        lambda text: rewritten(text, change=lambda row: [f" {cell} " for cell in row] + [""]),
        lambda text: "\ufeffsep=;\n" + rewritten(text, ";"),
        lambda text: text.replace("\n", "\n\n,,,\n"),
        lambda text: text.replace("duration,arrival", " Duration (s),ARRIVAL_S"),
        lambda text: text.replace('"extract, lookup"', "extract lookup").rstrip(),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(samples, written, resave):
    workload = load(written(resave((samples / "jobs.csv").read_text())))
    assert workload.jobs == load(samples / "jobs.csv").jobs
    assert workload.warnings == ()


def test_all_that_is_ignored_or_guessed_is_reported(written):
    text = (
        "Plan for May\n\njob,stage,parents,tasks,duration,arrival,owner\né,a,,1,1,5,x\nÉ,a,,1,1\n"
    )
    workload = load(written(text.encode("cp1252")))
    assert [(job.name, job.arrival_s) for job in workload.jobs] == [("é", 5), ("É", 0)]
    expected = ["'Plan for May'", "column 'owner'", "separate jobs", "arrival is 0"]
    assert all(part in text for part, text in zip(expected, workload.warnings, strict=True))


@pytest.mark.parametrize(
    ("cell", "parents"),
    [
        ("load é", (0,)),
        (normalize("NFD", "load é; 2"), (0, 1)),
        ("2 3", (1, 2)),
        ("2.0", (1,)),
        ("-", ()),
    ],
)
def test_ways_to_list_parents(written, cell, parents):
    job = load(written(f"{HEADER}j,load é,,1,1\nj,2,,1,1\nj,3,,1,1\nj,last,{cell},1,1\n")).jobs[0]
    assert job.stages[3].parents == parents


def test_weight_and_deadline_reach_the_job(written):
    job = load(written(HEADER.strip() + ",weight,deadline,cpu\nj,a,,1,1,2,90,4")).jobs[0]
    assert (job.attributes, job.stages[0].cpu) == ({"weight": 2, "deadline_s": 90}, 4)


@pytest.mark.parametrize(
    ("separator", "cell", "other", "value"),
    [
        (",", "1.200", "", 1.2),
        (";", "1.200", "0,5", 1200),
        (";", "1.200", "0.5", 1.2),
        (",", "1,200", "2.5", 1200),
        (";", "1\u00a0200,5", "", 1200.5),
    ],
)
def test_other_cells_settle_the_decimal_mark(separator, cell, other, value):
    assert Numbers(separator, lambda: [cell, other]).parse(cell, "x") == value


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_is_read_exactly(value, mark):
    assert Numbers(";", lambda: [f"0{mark}5"]).parse(repr(value).replace(".", mark), "x") == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "j,a,b,1,1\nj,b,a,1,1", "line 2: job 'j': its stages form a cycle: a -> b -> a"),
        (HEADER + "j,scan,,1,1\nj,b,scam,1,1", "line 3: job 'j': unknown parent 'scam'; did you"),
        (HEADER + "j,a,,1,1\nj,b,a a,1,1", "parent 'a' is named twice"),
        (HEADER + "j,a,,1,1\n\nj,a,,1,1", "line 4: stage 'a' is already on line 2"),
        (HEADER + "j,a,,1,-1", "line 2: a duration must be from 0"),
        (HEADER + "j,a,,1,NaN", "line 2: duration must be a number, not 'NaN'"),
        (HEADER + "j,a,,1,10²", "must be a number"),
        (HEADER + "j,a,,2.5,1", "line 2: tasks must be a whole number"),
        (HEADER + "j,a,,1e9,1", "1 to 10,000,000 tasks"),
        (HEADER + 'j,a,,"1,000",1', "tasks '1,000' could be 1 or 1000"),
        (HEADER.replace(",", ";") + "j;a;;1;1.200", "duration '1.200' could be 1.2 or 1200"),
        (HEADER + "j,a,,1,1\n,b,,1,1", "line 3: job is empty"),
        (HEADER + "j,a,,1,12,5", "line 2: 6 cells under a header of 5"),
        (HEADER.strip() + ",arrival\nj,1,,1,1,\nj,2,,1,1,\nj,3,1,2,4,9,", "line 4: 7 cells"),
        (HEADER + 'j,a,,1,1\nj,"b,,1,1\nj,c,,1,1\n', "line 3: a quote is never closed"),
        (HEADER.strip() + ",arrival\nj,a,,1,1,0\nj,b,,1,1,5", "line 3: a job has one arrival"),
        (HEADER.strip() + ",arival\nj,a,,1,1,0", "did you mean 'arrival'"),
        (HEADER.strip() + " (ticks)\nj,a,,1,1", "The unit is unknown"),
        (HEADER.strip() + ",Job\nj,a,,1,1,k", "2 columns stand for 'job'"),
        ("job,stage,duration\nj,a,1", "the header lacks 'parents'"),
        (HEADER, "no rows below the header"),
    ],
)
def test_a_bad_table_is_refused_with_line_and_cause(refusal, content, message):
    assert message in refusal(content)


def test_arrivals_are_grouped_by_sequence(samples, written):
    expected = {0: ((0, "nightly"), (12.345, "report")), 1: ((0.5, "report"),)}
    assert load_arrivals(samples / "arrivals.csv", load(samples / "jobs.csv")).sequences == expected
    text = (samples / "arrivals.csv").read_text().replace(",", ";").replace(".", ",")
    with pytest.warns(InputWarning, match="'Monday'"):
        assert load_arrivals(written(f"Monday\n{text}")).sequences == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,1,reprot", "line 3: unknown job 'reprot'; did you mean 'report'?"),
        ("0,-1,report", "line 3: an arrival must be from 0"),
        ("-1,1,report", "line 3: sequence must be from 0"),
        ("0,,report", "line 3: arrival_s is empty"),
    ],
)
def test_bad_arrivals_are_refused(samples, refusal, row, message):
    text = f"sequence,arrival_s,job\n0,0,report\n{row}\n"
    assert message in refusal(text, load_arrivals, workload=load(samples / "jobs.csv"))
