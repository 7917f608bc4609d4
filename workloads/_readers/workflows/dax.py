"""Pegasus DAX 2 and 3, with the runtimes that workflow generators add."""

import re
from dataclasses import dataclass
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.expatreader import DefusedExpatParser

from workloads._io.errors import InputError, counted, located, quoted
from workloads._io.text import MAX_LINE_CHARS, TextFile
from workloads._model.workload import Workload
from workloads._readers.workflows.task_graph import MAX_NESTING, TaskGraph, parse_number

_TASK_ELEMENTS = ("job", "dag", "dax")  # the last two run a sub-workflow as one task
# XML allows nothing before its declaration. Swapping the two keeps the line numbers.
_BLANKS_AND_DECLARATION = re.compile(r"\A(\s+)(<\?xml[^>]*>)")


@dataclass
class _OpenTask:
    place: str
    name: str
    runtime: str | None
    cores: str


class _Handler(ContentHandler):
    def __init__(self, parser: DefusedExpatParser) -> None:
        super().__init__()
        self.graph = TaskGraph("dax")
        self.negative_runtimes = 0
        self.chars_since_element = 0
        self._parser = parser
        self._open: list[str] = []
        self._task: _OpenTask | None = None
        self._child = ""
        self._runtime_text: list[str] | None = None

    @property
    def place(self) -> str:
        return f"line {self._parser.getLineNumber()}"

    def startElement(self, name: str, attrs: AttributesImpl) -> None:  # noqa: N802
        self.chars_since_element = 0
        self._open.append(name.rpartition(":")[2])
        match self._open:
            case [root] if root != "adag":
                raise InputError(
                    f"not a Pegasus DAX: the root element is {quoted(root)}, not 'adag'"
                )
            case [_, element] if element in _TASK_ELEMENTS:
                usage = attrs.get("runtime"), attrs.get("cores", "1")
                self._task = _OpenTask(self.place, self._required(attrs, "id"), *usage)
            case [_, _, "profile"] if self._task and self._task.runtime is None:
                if attrs.get("key") in ("runtime", "job.runtime"):
                    self._runtime_text = []
            case [_, "child"]:
                self._child = self._required(attrs, "ref")
            case [_, "child", "parent"]:
                self.graph.add_edge(self.place, self._required(attrs, "ref"), self._child)
            case [*_, "job" | "child" | "parent" as element]:
                raise InputError(f"{self.place}: <{element}> cannot be inside <{self._open[-2]}>")
            case _ if len(self._open) > MAX_NESTING:
                raise InputError(f"{self.place}: nested more than {MAX_NESTING} deep")

    def characters(self, content: str) -> None:
        if self._runtime_text is not None:
            self._runtime_text.append(content)

    def endElement(self, name: str) -> None:  # noqa: N802
        self._open.pop()
        if self._task and self._runtime_text is not None:
            self._task.runtime, self._runtime_text = "".join(self._runtime_text), None
        if self._task and len(self._open) == 1:
            self._add(self._task)
            self._task = None

    def _add(self, task: _OpenTask) -> None:
        with located(f"{task.place}: task {quoted(task.name)}"):
            seconds = None if task.runtime is None else parse_number(task.runtime, "the runtime")
        if seconds is not None and seconds < 0:
            self.negative_runtimes += 1
            seconds = 0.0
        cores = float(task.cores) if task.cores.isdecimal() else 1
        self.graph.add_task(task.place, task.name, seconds, cores)

    def _required(self, attrs: AttributesImpl, key: str) -> str:
        if not (value := attrs.get(key, "").strip()):
            raise InputError(f"{self.place}: <{self._open[-1]}> has no {key}")
        return value


def read_dax(file: TextFile) -> Workload:
    parser = DefusedExpatParser()
    handler = _Handler(parser)
    parser.setContentHandler(handler)
    try:
        for number, chunk in enumerate(file.chunks()):
            if number == 0:
                chunk = _BLANKS_AND_DECLARATION.sub(r"\2\1", chunk)
            handler.chars_since_element += len(chunk)
            if handler.chars_since_element > MAX_LINE_CHARS:
                raise InputError(
                    f"{handler.place}: a tag or text is over {MAX_LINE_CHARS:,} characters"
                )
            parser.feed(chunk)
        parser.close()
    except SAXParseException as error:
        place = f"line {error.getLineNumber()}, column {(error.getColumnNumber() or 0) + 1}"
        raise InputError(f"{place}: not valid XML: {error.getMessage()}") from None
    except DefusedXmlException:
        raise InputError(
            f"{handler.place}: XML entities and external DTDs are not expanded"
        ) from None
    if handler.negative_runtimes:
        runtimes = counted(handler.negative_runtimes, "negative runtime")
        handler.graph.warnings.append(f"set {runtimes} to 0")
    return handler.graph.workload(file.path, "a runtime attribute or profile")
