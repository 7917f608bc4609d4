import json
import re
import shutil
from dataclasses import replace

import pytest

from workloads import Constant, InputError, Job, Stage, load

DIAMOND = Job(
    "diamond",
    [
        Stage(1, Constant(1), (), "split"),
        Stage(1, Constant(2), (0,), "left"),
        Stage(1, Constant(5), (0,), "right"),
        Stage(1, Constant(0.5), (1, 2), "merge"),
    ],
)


def edges(job):
    names = [stage.name for stage in job.stages]
    return {f"{names[parent]}>{stage.name}" for stage in job.stages for parent in stage.parents}


def wfformat(tasks, version="1.4", key="tasks"):
    return json.dumps({"schemaVersion": version, "workflow": {key: tasks}})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("suffix", "format"), [("json", "wfformat"), ("xml", "dax"), ("dot", "dot")]
)
def test_three_formats_give_the_same_job(samples, written, suffix, format, encoding):
    text = "\r\n" + (samples / f"diamond.{suffix}").read_text().replace("\n", "\r\n")
    workload = load(written(text.encode(encoding), "diamond"))
    (job,) = workload.jobs
    assert replace(job, stages=[replace(stage, input_bytes=()) for stage in job.stages]) == DIAMOND
    assert (workload.format, workload.warnings) == (format, ())


@pytest.mark.parametrize(
    ("version", "key", "runtime"),
    [("1.0", "jobs", "runtime"), ("1.3", "tasks", "runtime"), ("1.4", "tasks", "runtimeInSeconds")],
)
def test_older_wfformat_links_tasks_by_name(written, version, key, runtime):
    tasks = [{"name": "b", "id": "a", "parents": ["a"], runtime: 2}, {"name": "a", runtime: 3}]
    job = load(written(wfformat(tasks, version, key))).jobs[0]
    assert (edges(job), job.critical_path_s) == ({"a>b"}, 5)


def test_negative_and_missing_dax_runtimes_become_zero_with_warnings(written):
    text = '<adag><job id="a" runtime="-3"/><job id="b" runtime="2" cores="8"/><dax id="c"/></adag>'
    workload = load(written(text))
    assert workload.jobs[0].work_s == 2
    assert workload.warnings == (
        "set 1 negative runtime to 0",
        "the duration is 0 for 1 task without a runtime, such as 'c'",
        "the workflow has no edges, so all tasks may run at once; are its parents lost?",
    )
    assert "several cores" in workload.notes[-1]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a -> b -> c; a -> b", {"a>b", "b>c"}),
        ("{a b} -> subgraph s {c -> d}", {"a>c", "a>d", "b>c", "b>d", "c>d"}),
        ("subgraph s {a} subgraph s {b} -> c", {"a>c", "b>c"}),
        ("a, b -> c:port:ne", {"a>c", "b>c"}),
        ('"x \\" // y" -> "no" + "de" /* b -> c */ // c -> d\n# d -> e\n', {'x " // y>node'}),
        ("rankdir=LR; EDGE [size=1] é->1.5 [label=<<b>a -&gt; }</b>>][x=y]", {"é>1.5"}),
    ],
)
def test_dot_syntax(written, body, expected):
    job = load(written(f'/* */ strict DiGraph "g" {{ node [duration=1] {body} }}')).jobs[0]
    assert edges(job) == expected
    assert {stage.name for stage in job.stages} == {n for edge in expected for n in edge.split(">")}


def test_dot_defaults_apply_to_later_nodes_of_their_scope(written):
    text = """digraph {
        a; node [Weight=2]; b; { node [weight=3]; c; b }
        d -> e [weight=9]; e [size=4e9]
    }"""
    stages = load(written(text)).jobs[0].stages
    assert {s.name: s.duration.nominal_s for s in stages} == {
        "a": 0,
        "b": 2,
        "c": 3,
        "d": 2,
        "e": 4,
    }


def sizes(workload):
    stages = workload.jobs[0].stages
    return {
        f"{stages[parent].name}>{stage.name}": size
        for stage in stages
        for parent, size in zip(stage.parents, stage.input_bytes, strict=False)
    }


# For each task: its parents, the files that it reads, and those that it writes.
FLOW = {"a": ("", "i", "xyz"), "b": ("a", "xyi", "w"), "c": ("b", "wz", "")}
BYTES = {"i": 1, "x": 10, "y": 200, "z": 3000, "w": 40000}


def flow_as(format):
    def uses(read, written):
        return [*((f, "input") for f in read), *((f, "output") for f in written)]

    if format == "dax":
        text = ""
        for task, (parents, *files) in FLOW.items():
            text += f'<job id="{task}" runtime="1">'
            text += "".join(
                f'<uses file="{f}" link="{to}" size="{BYTES[f]}"/>' for f, to in uses(*files)
            )
            text += "</job>" + "".join(
                f'<child ref="{task}"><parent ref="{p}"/></child>' for p in parents
            )
        return f"<adag>{text}</adag>"
    tasks = [
        {
            "id": task, "name": task, "runtime": 1, "parents": list(parents),
            "inputFiles": list(read), "outputFiles": list(written),
            "files": [{"name": f, "link": to, "size": BYTES[f]} for f, to in uses(read, written)],
        }
        for task, (parents, read, written) in FLOW.items()
    ]  # fmt: skip
    if format == "1.3":
        return wfformat(tasks, format)
    files = [{"id": name, "sizeInBytes": size} for name, size in BYTES.items()]
    parts = {"specification": {"tasks": tasks, "files": files}, "execution": {"tasks": tasks}}
    return json.dumps({"schemaVersion": format, "workflow": parts})


@pytest.mark.parametrize("format", ["dax", "1.3", "1.5", "1.6"])
def test_an_edge_carries_the_files_that_its_parent_writes_and_its_child_reads(written, format):
    workload = load(written(flow_as(format)))
    assert (sizes(workload), workload.warnings) == ({"a>b": 210, "b>c": 40000}, ())
    assert "1 input file written by a task that is no parent" in workload.notes[0]


def test_without_any_edge_the_files_give_them(written):
    workload = load(written(re.sub("<child.*?</child>", "", flow_as("dax"))))
    assert sizes(workload) == {"a>b": 210, "b>c": 40000, "a>c": 3000}
    assert "3 edges come from the files" in workload.warnings[0]


def test_dot_edges_have_sizes(written):
    text = """digraph {
        node [duration=1]
        a -> b -> c [size="2e3"]; a -> b [size=9]; a -> d [weight=5]
        { edge [bytes=7] c -> d } d -> e
    }"""
    assert sizes(load(written(text))) == {"a>b": 2000, "b>c": 2000, "a>d": 0, "c>d": 7}
    assert sizes(load(written("digraph { node [Weight=1] a -> b [Weight=5] }"))) == {"a>b": 5}


def test_lines_before_a_digraph_are_ignored_and_counted(written, refusal):
    before = "Building DAG of jobs...\nUsing shell: /bin/bash\n"
    workload = load(written(before + "digraph g\n{ node [duration=2] a -> b }"))
    assert workload.jobs[0].critical_path_s == 4
    assert workload.warnings[0].startswith("ignored 2 lines before the digraph")
    assert refusal(before + "digraph { a [size=x] }").startswith("line 3: ")


def test_where_a_dax_runtime_comes_from(written):
    def profile(key, seconds, namespace="pegasus"):
        return f'<profile namespace="{namespace}" key="{key}">{seconds}</profile>'

    text = f"""<adag>
      <executable name="p" version="1.0">{profile("runtime", 20)}</executable>
      <executable name="p" version="2.0">{profile("job.runtime", 30)}</executable>
      <job id="a" name="p"/><job id="b" name="p" version="2.0">{profile("runtime", 9, "env")}</job>
      <job id="c" name="q">{profile("job.runtime", 5)}{profile("runtime", 50)}</job>
      <job id="d" name="p">{profile("runtime", 7)}</job><job id="e" name="p" runtime="3"/>
    </adag>"""
    workload = load(written(text))
    assert [stage.work_s for stage in workload.jobs[0].stages] == [20, 30, 50, 20, 3]
    assert "overrides that of 1 job" in workload.warnings[0]


MANY = " ".join(map(str, range(4000)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (wfformat([{"name": "a", "runtime": -1}]), "workflow.tasks[0]: task 'a': a duration must"),
        (wfformat([{"name": "a", "runtime": True}]), "workflow.tasks[0].runtime: expected `float"),
        (wfformat([{"name": "a", "runtime": 1, "parents": ["x"]}]), "unknown parent 'x'"),
        (wfformat([{"name": "a", "runtime": 1}] * 2), "task 'a' is already at workflow.tasks[0]"),
        (wfformat([{"name": "a"}]), "no task has a runtime"),
        (wfformat([]), "has no tasks"),
        (wfformat([], "2.0"), "WfFormat 2.0 is newer"),
        ('{"workflow": {\n"tasks": [}', "line 2, column 11: not valid JSON"),
        ("<html/>", "the root element is 'html'"),
        ('<adag>\n<job id="a" runtime="nan"/></adag>', "line 2: task 'a': the runtime must be"),
        ("<adag>\n<job/></adag>", "line 2: <job> has no id"),
        (
            '<adag><job id="a" runtime="1"/><child ref="b"><parent ref="a"/></child></adag>',
            "child 'b'",
        ),
        ('\n\n<adag><job id="a" runtime="1"/>', "line 3, column"),
        ('<!DOCTYPE adag [<!ENTITY e "1">]><adag><job id="a" runtime="&e;"/></adag>', "entities"),
        ("<adag>" + "<a>" * 200, "nested more than 100"),
        ("digraph { a [size=1]\na -> b [size=-4] }", "line 2: the edge from 'a' to 'b': a size"),
        (flow_as("1.5").replace('Bytes": 10', 'Bytes": -1'), "files[1]"),
        ("graph { a -- b }", "undirected"),
        ("digraph { a -- b }", "undirected"),
        ("digraph { a [size=1]; a -> b = c }", "found '='"),
        ("digraph { a [size=1]; a = b -> c }", "cannot start at an attribute"),
        ("digraph { a -> b }", "no task has a duration"),
        ("digraph { a [size=1]; a -> b -> a }", "cycle: a -> b -> a"),
        ('digraph {\na [size="big"] }', "line 2: task 'a': size must be a number, not 'big'"),
        ('digraph {\na [size="1] }', "line 2: not valid DOT: '\"1] }' is never closed"),
        ("digraph { a [size=1]", "expected '}', found the end of the file"),
        ("digraph { a [size=1] } digraph { b }", "a file holds one graph"),
        ("digraph " + "{" * 200, "nested more than 100"),
        (f"digraph {{ {{ {MANY} }} -> {{ {MANY} }} }}", "10,000,000 edges"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(refusal, content, message):
    assert message in refusal(content)


def test_a_format_can_be_forced(samples, refusal):
    assert "not valid XML" in refusal((samples / "diamond.dot").read_text(), format="dax")


def test_a_folder_gives_a_job_for_each_workflow(samples, tmp_path, written):
    shutil.copy(samples / "diamond.dot", tmp_path)
    shutil.copy(samples / "diamond.xml", tmp_path)
    written((samples / "diamond.json").read_text(), "deeper/other.json")
    written("notes", "README")
    written(b"\0", ".DS_Store")
    workload = load(tmp_path)
    assert [job.name for job in workload.jobs] == ["other", "diamond.dot", "diamond.xml"]
    assert workload.warnings == (
        "read only the workflows, and ignored 1 other file, such as 'README'",
    )
    written("digraph {", "bad.dot")
    with pytest.raises(InputError, match=r"bad\.dot: line 1"):
        load(tmp_path)
