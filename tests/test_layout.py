"""The tree stays one that a newcomer can find their way in."""

from collections import Counter
from pathlib import Path

import grimp
import networkx as nx

PACKAGES = ("agents", "experiments", "sched_sim", "workloads")
ROOT = Path(__file__).parents[1]


def test_no_folder_has_more_than_eight_modules():
    modules = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    sizes = Counter(path.parent for path in modules if path.name != "__init__.py")
    assert max(sizes.values()) <= 8, sizes.most_common(1)


def test_no_imports_go_round_in_a_circle():
    imports = grimp.build_graph(*PACKAGES, cache_dir=None)
    graph = nx.DiGraph({m: imports.find_modules_directly_imported_by(m) for m in imports.modules})
    assert not [group for group in nx.strongly_connected_components(graph) if len(group) > 1]
