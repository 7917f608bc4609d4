"""Pegasus DAX 2 and 3, with the runtimes that workflow generators add."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from workloads._io.errors import InputError, counted, located, quoted
from workloads._io.text import TextFile
from workloads._model.workload import Workload
from workloads._readers.workflows.task_graph import MAX_NESTING, TaskGraph, parse_number

_TASK_ELEMENTS = ("job", "dag", "dax")  # the last two run a sub-workflow as one task
_BELONGS_IN = {"job": ["adag"], "child": ["adag"], "parent": ["adag", "child"]}
# XML allows nothing before its declaration. Swapping the two keeps the line numbers.
_BLANKS_AND_DECLARATION = re.compile(r"\A(\s+)(<\?xml[^>]*>)")


class _Builder(TreeBuilder):
    """Drops namespaces, and gives every element the attribute `@`: its place in the file."""

    def __init__(self) -> None:
        super().__init__()
        self.xml = DefusedXMLParser(target=self)
        self._open: list[str] = []

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        name, place = tag.rpartition("}")[2], f"line {self.xml.parser.CurrentLineNumber}"
        if not self._open and name != "adag":
            raise InputError(f"not a Pegasus DAX: the root element is {quoted(name)}, not 'adag'")
        if _BELONGS_IN.get(name, self._open) != self._open:
            raise InputError(f"{place}: <{name}> cannot be inside <{self._open[-1]}>")
        if len(self._open) == MAX_NESTING:
            raise InputError(f"{place}: nested more than {MAX_NESTING} deep")
        self._open.append(name)
        return super().start(name, attributes | {"@": place})

    def end(self, tag: str, /) -> Element:
        return super().end(self._open.pop())


def read_dax(file: TextFile) -> Workload:
    root, graph, negative = _parse(file.read()), TaskGraph("dax"), 0
    for task in (element for element in root if element.tag in _TASK_ELEMENTS):
        name, runtime = _required(task, "id"), _runtime(task)
        with located(f"{task.attrib['@']}: task {quoted(name)}"):
            seconds = None if runtime is None else parse_number(runtime, "the runtime")
        if seconds is not None and seconds < 0:
            negative, seconds = negative + 1, 0.0
        graph.add_task(task.attrib["@"], name, seconds, task.get("cores", ""))
    for child in root.iterfind("child"):
        for parent in child.iterfind("parent"):
            graph.add_edge(parent.attrib["@"], _required(parent, "ref"), _required(child, "ref"))
    if negative:
        graph.warnings.append(f"set {counted(negative, 'negative runtime')} to 0")
    return graph.workload(file.path, "a runtime attribute or profile")


def _parse(text: str) -> Element:
    parser = _Builder().xml
    try:
        parser.feed(_BLANKS_AND_DECLARATION.sub(r"\2\1", text))
        root: Element = parser.close()
    except ParseError as error:
        place = f"line {error.position[0]}, column {error.position[1] + 1}"
        raise InputError(f"{place}: not valid XML: {ErrorString(error.code)}") from None
    except DefusedXmlException:
        raise InputError("XML entities and external DTDs are not expanded") from None
    return root


def _runtime(task: Element) -> str | None:
    profiles = (p for p in task.iterfind("profile") if p.get("key") in ("runtime", "job.runtime"))
    return task.get("runtime", next((profile.text or "" for profile in profiles), None))


def _required(element: Element, key: str) -> str:
    if not (value := element.get(key, "").strip()):
        raise InputError(f"{element.attrib['@']}: <{element.tag}> has no {key}")
    return value
