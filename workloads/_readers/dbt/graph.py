"""Which of the nodes that ran waited for which, by the rules of dbt's linker and its tasks."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from workloads._model.jobs import in_order

Parents = dict[str, list[str]]

_CYCLE = "manifest.json: the nodes form a cycle"


def waits(depends_on: Mapping[str, Sequence[str]], ran: Collection[str], command: str) -> Parents:
    """Return the parents of each node that `ran`, by id. An id starts with its node's type."""
    parents = {node: [] if command == "clone" else list(own) for node, own in depends_on.items()}
    if command == "build":
        _add_tests(parents, [node for node in ran if node.startswith("test.")])
        unit_tests = [node for node in ran if node.startswith("unit_test.") and parents[node]]
        for test, model in [(test, parents[test][0]) for test in unit_tests]:
            if model in ran:  # they run one after another, just before the model
                parents[test], parents[model] = parents[model], [test]
    # A node that did not run, such as an ephemeral model, passes its own parents on.
    nearest: Parents = {}
    for node in in_order(parents, _CYCLE):
        found = (each for p in parents.get(node, ()) for each in ([p] if p in ran else nearest[p]))
        nearest[node] = list(dict.fromkeys(found))
    return {node: nearest[node] for node in ran}


def add_hooks(parents: Parents, first: Sequence[str], last: Sequence[str]) -> None:
    """The hooks of `on-run-start` and `on-run-end` run one at a time, around everything else."""
    waited_for = {parent for own in parents.values() for parent in own}
    leaves = [node for node in parents if node not in waited_for] or list(first[-1:])
    parents |= {node: list(first[-1:]) for node, own in parents.items() if not own}
    for hooks, before in ((first, []), (last, leaves)):
        parents |= dict.fromkeys(hooks[:1], before)
        parents |= {hook: [earlier] for earlier, hook in pairwise(hooks)}


def _add_tests(parents: Parents, tests: Sequence[str]) -> None:
    """A node waits for every test whose own parents are all among its ancestors.

    Only the first such nodes get an edge, since their descendants wait through them.
    """
    order = [
        node for node in in_order(parents, _CYCLE) if not node.startswith(("test.", "unit_test."))
    ]
    below = dict.fromkeys(order, 0)  # each node's descendants, as a bit per place in the order
    for place, node in reversed(list(enumerate(order))):
        for parent in filter(below.__contains__, parents.get(node, ())):
            below[parent] |= below[node] | 1 << place
    for test in tests:
        waiting = -1 if parents[test] else 0
        for parent in parents[test]:
            waiting &= below.get(parent, 0)
        while waiting:
            first = waiting & -waiting
            node = order[first.bit_length() - 1]
            parents[node].append(test)
            waiting &= ~(below[node] | first)
