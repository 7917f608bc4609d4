"""The tree stays one that a newcomer can find their way in."""

import grimp
import networkx as nx
import pytest

PACKAGES = ("agents", "experiments", "sched_sim", "workloads")


@pytest.fixture(scope="module")
def imports():
    found = grimp.build_graph(*PACKAGES, cache_dir=None)
    return nx.DiGraph({m: found.find_modules_directly_imported_by(m) for m in found.modules})


def test_no_package_imports_a_private_module_of_another(imports):
    def package(module):
        return module.partition(".")[0]

    assert not [(a, b) for a, b in imports.edges if package(a) != package(b) and "._" in b]


def test_no_imports_go_round_in_a_circle(imports):
    assert not [group for group in nx.strongly_connected_components(imports) if len(group) > 1]
