"""Pegasus DAX 2 and 3, with the runtimes that workflow generators add."""

from collections import Counter, defaultdict
from xml.etree.ElementTree import Element

from workloads._model.workload import Workload
from workloads._readers.workflows.task_graph import TaskGraph, parse_number
from workloads.io.errors import InputError, counted, located, quoted
from workloads.io.text import TextFile
from workloads.io.xml import parse_xml

_TASK_ELEMENTS = ("job", "dag", "dax")  # the last two run a sub-workflow as one task
_BELONGS_IN = {"job": "adag", "child": "adag", "parent": "child"}


def read_dax(file: TextFile) -> Workload:
    root, graph = _parse(file.read()), TaskGraph("dax")
    programs = {_program(each): _runtimes(each) for each in root.iterfind("executable")}
    listed = {each.get("name"): _size(each) for each in root.iterfind("file")}
    negative: Counter[str] = Counter()
    overridden = 0

    def amount(text: str, what: str) -> float:
        # Some of the standard benchmark files hold negative numbers, so those are no error.
        number = parse_number(text, f"the {what}")
        negative[what] += number < 0
        return max(number, 0.0)

    for task in (element for element in root if element.tag in _TASK_ELEMENTS):
        name, own = _required(task, "id"), _runtimes(task)
        # In Pegasus an executable's profile overrides its job's, and `job.runtime` is deprecated.
        profiles = own | programs.get(_program(task), {})
        overridden += not own.items() <= profiles.items()
        runtime = task.get("runtime") or profiles.get("runtime") or profiles.get("job.runtime")
        files: dict[str, dict[str, float]] = defaultdict(dict)
        with located(f"{task.attrib['@']}: task {quoted(name)}"):
            seconds = amount(runtime, "runtime") if runtime else None
            for use in task.iterfind("uses"):
                used = use.get("file") or use.get("name", "")
                size = _size(use) or listed.get(used) or "0"
                files[use.get("link", "")][used] = amount(size, "file size")
        graph.add_task(task.attrib["@"], name, seconds, task.get("cores", ""))
        graph.add_files(name, files["input"] | files["inout"], files["output"] | files["inout"])
    for child in root.iterfind("child"):
        for parent in child.iterfind("parent"):
            graph.add_edge(parent.attrib["@"], _required(parent, "ref"), _required(child, "ref"))
    for what, count in (+negative).items():
        graph.warnings.append(f"set {counted(count, f'negative {what}')} to 0")
    if overridden:
        jobs = counted(overridden, "job")
        graph.warnings.append(f"as in Pegasus, the executable's runtime overrides that of {jobs}")
    return graph.workload(file.path, "a runtime attribute or profile")


def _parse(text: str) -> Element:
    root = parse_xml(text)
    if root.tag != "adag":
        raise InputError(f"not a Pegasus DAX: the root element is {quoted(root.tag)}, not 'adag'")
    for outer in root.iter():
        for inner in outer:
            if _BELONGS_IN.get(inner.tag, outer.tag) != outer.tag or inner.tag == "adag":
                place = inner.attrib["@"]
                raise InputError(f"{place}: <{inner.tag}> cannot be inside <{outer.tag}>")
    return root


def _program(element: Element) -> tuple[str, str, str]:
    return element.get("namespace", ""), element.get("name", ""), element.get("version", "1.0")


def _runtimes(element: Element) -> dict[str, str]:
    return {
        profile.attrib["key"]: profile.text
        for profile in element.iterfind("profile")
        if profile.get("namespace", "pegasus").lower() == "pegasus" and profile.text
        if profile.get("key") in ("runtime", "job.runtime")
    }


def _size(element: Element) -> str | None:
    return element.get("size") or element.findtext("metadata[@key='size']")


def _required(element: Element, key: str) -> str:
    if not (value := element.get(key, "").strip()):
        raise InputError(f"{element.attrib['@']}: <{element.tag}> has no {key}")
    return value
