"""A network from a flag or a config, and in what a run stores."""

from pathlib import Path

import pytest

from experiments import Comparison, load_scenario
from sched_sim import Network
from workloads import InputError

# Only one child can run where the parent did, and the other waits for 250 MB.
FORK = """job,stage,parents,tasks,duration,output_bytes
fork,split,,1,1,250 MB
fork,left,split,1,10,
fork,right,split,1,10,
"""
MACHINES = """
[workload]
source = "fork.csv"
[cluster]
classes = [{name = "a", count = 1}, {name = "b", count = 1}]
network = {latency_s = 0.5, links = [{between = ["a", "b"], bandwidth = "50 MB/s"}]}
"""


@pytest.mark.parametrize(
    ("given", "makespan_s"),
    [
        ("--workload fork.csv --executors 2", 11),
        ("--workload fork.csv --executors 2 --bandwidth 1Gbit/s", 13),
        ("--config machines.toml", 16.5),
    ],
)
def test_a_network_is_used_and_stored(cli, given, makespan_s):
    Path("fork.csv").write_text(FORK)
    Path("machines.toml").write_text(MACHINES)
    line = "simulate --scheduler fifo --figures none --json"
    assert cli(f"{line} {given} --out run").json["makespan_s"] == makespan_s
    assert cli(f"{line} --config run/config.toml").json["makespan_s"] == makespan_s
    stored = Comparison.load("run").summary()["schedulers"]["fifo"]
    assert stored["makespan_s"] == makespan_s
    assert (load_scenario("run/config.toml").cluster.network is None) == (makespan_s == 11)


@pytest.mark.parametrize(
    "text", ["1 Gbit/s", "1Gbps", "1gbps", "1000 Mb/s", "125MB/s", "125 MBps", "0.125GB", "1.25e8"]
)
def test_bits_and_bytes_are_kept_apart(text):
    assert Network(bandwidth=text).bandwidth == 125e6


@pytest.mark.parametrize("text", ["100 mb/s", "10G", "fast", "1,5 Gbit/s", "-1", "0 MB/s", ""])
def test_a_rate_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match=r"^bandwidth: "):
        Network(bandwidth=text)
