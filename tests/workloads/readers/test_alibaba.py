import pytest

from workloads import Constant, Job, Stage, load

HEADER = "task_name,instance_num,job_name,task_type,status,start_time,end_time,plan_cpu,plan_mem\n"


def row(name, job="j_1", *, instances=1, status="Terminated", times="10,20", requests="100,0.5"):
    return f"{name},{instances},{job},1,{status},{times},{requests}\n"


def test_the_sample_trace(samples):
    workload = load(samples / "batch_task.csv")
    first = [
        Stage(2, Constant(20), (1, 2), "R3_1_2", 0.5, 0.005),
        Stage(4, Constant(5), (), "M1", 1, 0.0025),
        Stage(1, Constant(0), (), "M2", 1, 0.0025),
    ]
    assert workload.jobs[0] == Job("j_1", first, 100)
    assert [stage.parents for stage in workload.jobs[1].stages] == [(), ()]
    assert (workload.skipped, workload.warnings) == ({"status": 1}, ())


def test_a_stage_does_not_count_the_time_of_its_parents(written):
    times = {
        "R3_2_1": "50,150",
        "M1": "50,90",
        "R2_1": "50,120",
        "R4_3": "160,170",
        "R5_3": "50,140",
    }
    (job,) = load(written("".join(row(name, times=span) for name, span in times.items()))).jobs
    assert [stage.work_s for stage in job.stages] == [30, 40, 30, 10, 0]
    assert job.critical_path_s == 110


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: HEADER + text,
        lambda text: (HEADER.upper() + text).replace(",", ";").replace(".", ",").encode("utf-16"),
        lambda text: text.replace(",", ", ").replace("\n", ",\r\n\r\n"),
        lambda text: "".join(
            f"{n or ''},{line}\n" for n, line in enumerate((HEADER + text).split())
        ),
        lambda text: text.replace(",4,", ",4.0,").replace(",105,", ',"105.0",').strip(),
    ],
)
def test_copies_read_the_same(samples, written, resave):
    text = (samples / "batch_task.csv").read_text()
    assert load(written(resave(text))).jobs == load(samples / "batch_task.csv").jobs


@pytest.mark.parametrize(
    "name", ["J10_7_9", "J10_7_9_7", "J10_7_9_", "J10_7_9_Stg4", "J10_07_9Stg4"]
)
def test_parents_are_read_from_the_name(written, name):
    job = load(written(row(name) + row("M7") + row("M9") + row("M4"))).jobs[0]
    assert job.stages[0].parents == (1, 2)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (row("M1", times="0,5") + row("M2", status="Failed"), "status"),
        (row("M1", times="9,5") + row("M2", instances=0), "time"),
        (row("M1", times=",5"), "time"),
        (row("R2_1", status="Done") + row("M1"), "status"),
        (row("what") + row("M1"), "name"),
        (row("M1", instances=""), "instances"),
        (row("M1", instances=1.5), "instances"),
        (row("M1") + row("what"), "name"),
        (row("M1") + row("R1"), "duplicate"),
        (row("R2_1"), "missing_parent"),
        (row("R1_2") + row("R2_1"), "cycle"),
        (row("R1_1"), "cycle"),
    ],
)
def test_a_broken_job_counts_under_its_first_reason(written, rows, reason):
    workload = load(written(rows + row("M1", "good")))
    assert ([job.name for job in workload.jobs], workload.skipped) == (["good"], {reason: 1})


def test_rows_of_a_job_may_lie_far_apart(written, refusal):
    filler = "".join(row("M1", f"other{n}") for n in range(4000))
    first = row("R2_1") + row("M1", "late") + row("M1", "early", status="Failed")
    last = row("M1") + row("M2", "late", status="Failed") + row("M2", "early")
    workload = load(written(HEADER + first + filler + last))
    assert (workload.jobs[0].edges, len(workload.jobs), workload.skipped) == (
        1,
        4001,
        {"status": 2},
    )
    assert refusal(HEADER + filler + "M1,1,j") == "line 4002: 3 cells, where 9 are needed"


def test_doubtful_values_are_reported(written):
    cut = "J2" + "_1" * 24
    rows = row("M1", requests="100,101") + row(cut, requests=",-1") + row("M1", "k", status="Done")
    workload = load(written(rows))
    assert [(stage.cpu, stage.memory) for stage in workload.jobs[0].stages] == [(1, 0), (0, 0)]
    expected = ["line 3: unknown status 'Done'", "as 0 in 2 stages", "so 1 stage may have"]
    assert all(part in text for part, text in zip(expected, workload.warnings, strict=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("10,20,3,4,15,Terminated,50,0.007\n", "2017 trace"),
        ("ins_1,M1,j_1,1,Terminated,1,2,m_1,1,1,50,60,0.1,0.2\n", "batch_instance.csv"),
        (row("M1", status="Failed"), "no job that can be simulated (left out: 1 status)"),
        (row("M1") + row("M2", ""), "line 2: job_name is empty"),
        (row("M1", requests="100,x").replace(",", ";").replace("x", "1.250"), "line 1: plan_mem"),
    ],
)
def test_refusals(refusal, content, message):
    assert message in refusal(content)
