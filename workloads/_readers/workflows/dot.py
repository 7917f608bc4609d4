"""Task graphs in DOT, as daggen and SimGrid write them or with durations in seconds."""

from workloads._model.workload import Workload
from workloads._readers.workflows.dot_syntax import Digraph, graph_start
from workloads._readers.workflows.task_graph import TaskGraph, parse_number
from workloads.io.errors import counted, located, quoted
from workloads.io.text import TextFile

# The node attributes that give a duration, by precedence, and how much of each takes a second.
_PER_SECOND = {"duration": 1.0, "runtime": 1.0, "size": 1e9, "weight": 1.0}


def read_dot(file: TextFile) -> Workload:
    text, graph = file.read(), TaskGraph("dot")
    if start := graph_start(text):
        lines, first = text.count("\n", 0, start), quoted(text.lstrip().partition("\n")[0])
        graph.warnings.append(f"ignored {counted(lines, 'line')} before the digraph, from {first}")
        text = "\n" * lines + text[start:]
    digraph = Digraph(text, wanted=(*_PER_SECOND, "bytes"))
    used = set()
    for name in digraph.declared | dict.fromkeys(digraph.nodes):
        node = digraph.nodes[name]
        seconds = None
        if key := next((key for key in _PER_SECOND if node.attributes.get(key)), None):
            used.add(key)
            with located(f"line {node.line}: task {quoted(name)}"):
                seconds = parse_number(node.attributes[key], key) / _PER_SECOND[key]
        graph.add_task(f"line {node.line}", name, seconds)
    # To Graphviz an edge's weight is a hint for the layout, but beside weighted nodes it is data.
    size_keys = ("bytes", "size", "weight") if "weight" in used else ("bytes", "size")
    for edge, parent, child in digraph.edges:
        size = None
        if key := next((key for key in size_keys if edge.attributes.get(key)), None):
            with located(f"line {edge.line}"):
                size = parse_number(edge.attributes[key], f"an edge's {key}")
        graph.add_edge(f"line {edge.line}", parent, child, size)
    if "size" in used:
        graph.notes.append("a node's size is work in flop, and an executor does 1e9 a second")
    if "weight" in used:
        graph.notes.append("a node's weight is its duration in seconds, and an edge's its bytes")
    if repeats := len(digraph.edges) - len({edge[1:] for edge in digraph.edges}):
        graph.notes.append(f"merged {counted(repeats, 'repeated edge')}")
    return graph.workload(file.path, "a duration, runtime, size or weight attribute")
