"""The DOT language, parsed down to nodes, their attributes and edges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from workloads._model.jobs import MAX_STAGES_PER_JOB
from workloads._readers.workflows.task_graph import MAX_EDGES_PER_JOB
from workloads.io.errors import InputError, quoted
from workloads.io.xml import MAX_NESTING

_GAP = r"(?:\s+|//[^\n]*|\#[^\n]*|/\*.*?\*/)*+"
_START = re.compile(rf"{_GAP}(?:strict\b{_GAP})?(?:di)?graph\b(?![,;|])", re.IGNORECASE | re.DOTALL)
_LATER_START = re.compile(r"(?im)^[ \t]*+(?:strict +)?digraph\b[^\n{]{0,200}+\s{0,9}\{")
_SKIP = re.compile(_GAP, re.DOTALL)
# Numbers may have an exponent, which Graphviz itself wants quoted.
_TOKEN = re.compile(
    r"""(?P<symbol>->|--|[][{}=;,:+])
    |(?P<number>-?(?:[0-9]++\.?+[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?+(?![\w.]))
    |(?P<word>[A-Za-z_\x80-\U0010ffff](?:(?!\s)[\w\x80-\U0010ffff])*+)
    |"(?P<string>(?:[^"\\]++|\\.)*+)" """,
    re.VERBOSE | re.DOTALL,
)
_BRACKET = re.compile("[<>]")
_KEYWORDS = ("strict", "graph", "digraph", "subgraph", "node", "edge")


def graph_start(text: str) -> int | None:
    """Where the DOT begins. Tools that print a graph often print some lines of their own first."""
    if _START.match(text) and "{" in text:
        return 0
    later = _LATER_START.search(text)
    return later.start() if later else None


class _Token(NamedTuple):
    kind: str  # "id", "end", or the keyword or symbol itself
    text: str
    line: int


@dataclass
class Node:
    """A node, or a statement of edges."""

    line: int
    attributes: dict[str, str]


@dataclass
class _Scope:
    defaults: dict[str, str] = field(default_factory=dict)
    edge_defaults: dict[str, str] = field(default_factory=dict)
    members: dict[str, None] = field(default_factory=dict)
    subgraphs: dict[str, "_Scope"] = field(default_factory=dict)


def _tokens(text: str) -> Iterator[_Token]:
    position, line = 0, 1
    counted_to = 0
    while gap := _SKIP.match(text, position):
        start = gap.end()
        line += text.count("\n", counted_to, start)
        counted_to = start
        if start == len(text):
            break
        if text[start] == "<":
            position = _html_end(text, start, line)
            yield _Token("id", text[start + 1 : position - 1], line)
            continue
        if not (match := _TOKEN.match(text, start)):
            rest = text[start : start + 30].partition("\n")[0]
            cause = "is never closed" if rest.startswith(('"', "/*")) else "needs quotes"
            raise InputError(f"line {line}: not valid DOT: {quoted(rest)} {cause}")
        position = match.end()
        if match["string"] is not None:
            yield _Token("id", match["string"].replace("\\\n", "").replace('\\"', '"'), line)
        else:
            is_reserved = match["symbol"] or match[0].lower() in _KEYWORDS
            yield _Token(match[0].lower() if is_reserved else "id", match[0], line)
    yield _Token("end", "", line)


def _html_end(text: str, start: int, line: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "<" else -1
        if not depth:
            return bracket.end()
    raise InputError(f"line {line}: not valid DOT: '<' is never closed")


class Digraph:
    """One parsed graph. Of the attributes, only those in `wanted` are kept, in lower case."""

    def __init__(self, text: str, wanted: tuple[str, ...]) -> None:
        self.nodes: dict[str, Node] = {}  # by first mention
        self.declared: dict[str, None] = {}  # by first node statement
        self.edges: list[tuple[Node, str, str]] = []  # its statement, the tail and the head
        self._wanted = wanted
        self._tokens = _tokens(text)
        self._next = next(self._tokens)
        self._accept("strict")
        if self._next.kind == "graph":
            raise self._error("the graph is undirected; dependencies need a digraph")
        self._expect("digraph")
        if self._next.kind == "id":
            self._id()
        self._block(_Scope(), {}, depth=0)
        self._accept(";")
        if self._next.kind != "end":
            raise self._error("there is more after the graph; a file holds one graph")

    def _error(self, cause: str) -> InputError:
        return InputError(f"line {self._next.line}: {cause}")

    def _accept(self, kind: str) -> bool:
        if found := self._next.kind == kind:
            self._next = next(self._tokens)
        return found

    def _expect(self, kind: str) -> str:
        text = self._next.text
        if not self._accept(kind):
            found = "the end of the file" if self._next.kind == "end" else quoted(text)
            wanted = "a name or a value" if kind == "id" else repr(kind)
            raise self._error(f"not valid DOT: expected {wanted}, found {found}")
        return text

    def _id(self) -> str:
        parts = [self._expect("id")]
        while self._accept("+"):
            parts.append(self._expect("id"))
        return "".join(parts)

    def _attributes(self) -> dict[str, str]:
        attributes = {}
        while self._accept("["):
            while not self._accept("]"):
                key = self._id().lower()
                self._expect("=")
                value = self._id()
                if key in self._wanted:
                    attributes[key] = value
                _ = self._accept(",") or self._accept(";")
        return attributes

    def _block(self, scope: _Scope, inherited: dict[str, str], depth: int) -> None:
        if depth > MAX_NESTING:
            raise self._error(f"nested more than {MAX_NESTING} deep")
        self._expect("{")
        while not self._accept("}"):
            if self._next.kind == "end":
                self._expect("}")
            elif self._accept("node"):
                scope.defaults |= self._attributes()
            elif self._accept("edge"):
                scope.edge_defaults = scope.edge_defaults | self._attributes()
            elif self._accept("graph"):
                self._attributes()
            elif not self._accept(";"):
                self._statement(scope, inherited | scope.defaults, depth)

    def _statement(self, scope: _Scope, defaults: dict[str, str], depth: int) -> None:
        line, is_node_statement = self._next.line, self._next.kind == "id"
        statement = Node(line, scope.edge_defaults)
        tails = self._operand(scope, defaults, depth, may_assign=True)
        while self._accept("->"):
            is_node_statement = False
            heads = self._operand(scope, defaults, depth)
            if len(self.edges) + len(tails) * len(heads) > MAX_EDGES_PER_JOB:
                raise self._error(f"over the limit of {MAX_EDGES_PER_JOB:,} edges in a job")
            self.edges += product([statement], tails, heads)
            tails = heads
        if self._next.kind == "--":
            raise self._error("'--' is an undirected edge; dependencies need '->'")
        attributes = self._attributes()
        statement.attributes = statement.attributes | attributes
        if is_node_statement:
            self.declared |= tails
        if is_node_statement and attributes:
            for name in tails:
                self.nodes[name] = Node(line, self.nodes[name].attributes | attributes)

    def _operand(
        self, scope: _Scope, defaults: dict[str, str], depth: int, *, may_assign: bool = False
    ) -> dict[str, None]:
        """Parse a subgraph or a list of nodes, and return the nodes. `key = value` has none."""
        if self._accept("subgraph") or self._next.kind == "{":
            is_named = self._next.kind == "id"
            inner = scope.subgraphs.setdefault(self._id(), _Scope()) if is_named else _Scope()
            inner.edge_defaults = scope.edge_defaults | inner.edge_defaults
            self._block(inner, defaults, depth + 1)
            scope.members |= inner.members
            return inner.members
        names: dict[str, None] = {}
        while not names or self._accept(","):
            line, name = self._next.line, self._id()
            if may_assign and not names and self._accept("="):
                self._id()
                if self._next.kind == "->":
                    raise self._error("not valid DOT: an edge cannot start at an attribute")
                break
            while self._accept(":"):  # a port
                self._id()
            if name not in self.nodes:
                if len(self.nodes) == MAX_STAGES_PER_JOB:
                    raise self._error(f"over the limit of {MAX_STAGES_PER_JOB:,} stages in a job")
                self.nodes[name] = Node(line, defaults)
            names[name] = scope.members[name] = None
        return names
