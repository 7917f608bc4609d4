"""Task graphs in DOT, as daggen and SimGrid write them or with durations in seconds."""

from workloads._io.errors import counted, located, quoted
from workloads._io.text import TextFile
from workloads._model.workload import Workload
from workloads._readers.workflows.dot_syntax import Digraph
from workloads._readers.workflows.task_graph import TaskGraph, parse_number

# The node attributes that give a duration, by precedence, and how much of each takes a second.
_PER_SECOND = {"duration": 1.0, "runtime": 1.0, "size": 1e9, "weight": 1.0}


def read_dot(file: TextFile) -> Workload:
    digraph = Digraph(file.read(), wanted=tuple(_PER_SECOND))
    graph = TaskGraph("dot")
    used = set()
    for name in digraph.declared | dict.fromkeys(digraph.nodes):
        node = digraph.nodes[name]
        seconds = None
        if key := next((key for key in _PER_SECOND if node.attributes.get(key)), None):
            used.add(key)
            with located(f"line {node.line}: task {quoted(name)}"):
                seconds = parse_number(node.attributes[key], key) / _PER_SECOND[key]
        graph.add_task(f"line {node.line}", name, seconds)
    for line, parent, child in digraph.edges:
        graph.add_edge(f"line {line}", parent, child)
    if "size" in used:
        graph.notes.append("a node's size is work in flop, and an executor does 1e9 a second")
    if "weight" in used:
        graph.notes.append("a node's weight is its duration in seconds")
    if repeats := len(digraph.edges) - len({edge[1:] for edge in digraph.edges}):
        graph.notes.append(f"merged {counted(repeats, 'repeated edge')}")
    return graph.workload(file.path, "a duration, runtime, size or weight attribute")
