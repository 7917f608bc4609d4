"""A real Ray cluster of two nodes on 127.0.0.1, which cannot see the driver's files."""

import ipaddress
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from agents import Ray
from agents._actor.policy import read_tensors
from agents.workers.pool import Workers
from agents.workers.ray_start import loopback_only
from workloads import InputWarning

pytestmark = pytest.mark.ray

# While the file `victim` exists, the first process to get this far kills itself.
NEIGHBOUR = """
import os, signal

def die_once(victim):
    try:
        os.rename(victim, f"{victim}.dead")
    except FileNotFoundError:
        return
    os.kill(os.getpid(), signal.SIGKILL)
"""
OWN_CODE = """
import agents, sched_sim
from ray_neighbour import die_once

class Last(sched_sim.Scheduler):
    def decide(self, view):
        print("deciding")
        die_once({victim!r})
        return sched_sim.Order(view.open_stages[-1])

class Jct(agents.Objective):
    def cost(self, job, age_s, ideal_s):
        if len(age_s) > 1:  # in a rollout, and not in a validation
            die_once({victim!r})
        return age_s
"""
SCENARIO = "--workload jobs.csv --jobs 8 --load 0.5 --figures none --json"
TRAIN = f"train {SCENARIO} --iterations 3 --objective own.py:Jct --set training.rollouts=2"
TRAIN += " --set training.decisions_per_rollout=30 --set training.groups=3"
SCHEDULERS = "--schedulers random,weighted-fair,learned:policy,own.py:Last --sequences 3"


class Nodes(NamedTuple):
    cluster: object
    drivers_folder: Path
    scratch: Path


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    pytest.importorskip("ray")
    hidden = tmp_path_factory.mktemp("driver")
    # Not pytest's folder, because the path of a socket must be short.
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        paths = (Path(__file__).with_name("ray_nodes"), Path(__file__).parents[2])
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
        patch.setenv("DRIVERS_FOLDER", str(hidden))
        patch.setenv("FENCE_NOTES", f"{scratch}/notes")
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        with loopback_only():
            from ray.cluster_utils import Cluster

            cluster = Cluster()
        try:
            found = Nodes(cluster, hidden, Path(scratch))
            add_node(found)
            add_node(found)
            yield found
        finally:
            cluster.shutdown()


def add_node(nodes):
    with loopback_only() as settings:
        return nodes.cluster.add_node(num_cpus=1, **settings)


@pytest.fixture(autouse=True)
def victim(cli, nodes, monkeypatch):
    """Work in the folder that the nodes cannot see. Touching the file kills one worker."""
    (nodes.drivers_folder / "jobs.csv").write_text(Path("jobs.csv").read_text())
    monkeypatch.chdir(nodes.drivers_folder)
    victim = nodes.scratch / "victim"
    Path("own.py").write_text(OWN_CODE.format(victim=str(victim)))
    Path("ray_neighbour.py").write_text(NEIGHBOUR)
    if not Path("policy").exists():
        assert cli(f"{TRAIN} --workers 1 --out policy").status == 0
    yield victim
    notes = nodes.scratch / "notes"
    assert not notes.exists(), notes.read_text()


def results(document):
    keys = ("per_sequence_mean_jct_s", "p95_jct_s", "parameters")
    return {name: [row[key] for key in keys] for name, row in document["schedulers"].items()}


def on_each_worker(pool, function):
    """Workers are used as they start, so it takes a moment until all have a share."""
    deadline = time.monotonic() + 120
    while len(found := set(pool.deal(function, range(pool.count)))) < pool.count:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def test_workers_sit_on_both_nodes_see_no_files_and_keep_to_loopback(nodes):
    def node_id(*_):
        import ray

        return ray.get_runtime_context().get_node_id()

    with Ray(nodes.cluster.address) as backend, Workers(Path.cwd(), backend) as pool:
        assert len(on_each_worker(pool, node_id)) == 2
        with pytest.raises(FileNotFoundError, match="not on this node"):
            pool.map(lambda folder, name: (folder / name).read_text(), ["jobs.csv"])
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        living = [process for process in family if process.status() != psutil.STATUS_ZOMBIE]
        assert not [p for p in living if "dashboard.py" in " ".join(p.cmdline())]
        ends = [end for p in living for c in p.net_connections() for end in (c.laddr, c.raddr)]
    addresses = {end.ip.removeprefix("::ffff:") for end in ends if end}
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses), addresses


def test_compare_gives_the_local_results_although_a_worker_is_killed(cli, nodes, victim):
    local = cli(f"compare {SCENARIO} {SCHEDULERS} --workers 1").json
    victim.touch()
    remote = cli(f"compare {SCENARIO} {SCHEDULERS} --backend ray --address {nodes.cluster.address}")
    assert "a Ray worker died" in remote.err
    assert results(remote.json) == results(local)


def test_train_gives_the_local_weights_although_a_worker_is_killed(cli, nodes, victim):
    victim.touch()
    remote = cli(f"{TRAIN} --out remote --backend ray --address {nodes.cluster.address}")
    assert (remote.status, "a Ray worker died" in remote.err) == (0, True), remote.err
    for name in ("state.safetensors", "policy.safetensors"):
        ours, theirs = (read_tensors(Path(folder, name)) for folder in ("policy", "remote"))
        assert {k: v.tolist() for k, v in theirs.items()} == {
            k: v.tolist() for k, v in ours.items()
        }


def test_sweep_gives_the_local_results_on_one_ray_worker(cli, nodes, monkeypatch):
    monkeypatch.setenv("DRIVERS_FOLDER", "none of these")  # for local workers; the nodes are up
    line = f"sweep {SCENARIO} {SCHEDULERS} --over executors=2,3"
    local = cli(f"{line} --workers 2").json["points"]
    remote = cli(f"{line} --workers 1 --address {nodes.cluster.address}").json["points"]
    assert list(map(results, remote)) == list(map(results, local))


def test_the_work_goes_on_when_a_whole_node_is_lost_and_uses_one_that_comes_late(nodes):
    with Ray(nodes.cluster.address) as backend, Workers(10, backend) as pool:
        workers = [psutil.Process(pid) for pid in on_each_worker(pool, lambda *_: os.getpid())]
        (second,) = nodes.cluster.worker_nodes
        nodes.cluster.remove_node(second, allow_graceful=False)
        with suppress(psutil.NoSuchProcess):  # a worker outlives its node by a moment
            deadline = time.monotonic() + 60
            while all(worker.status() != psutil.STATUS_ZOMBIE for worker in workers):
                assert time.monotonic() < deadline
                time.sleep(0.1)
        with pytest.warns(InputWarning, match="a Ray worker died"):
            assert pool.deal(lambda held, n: held + n, [2, 3]) == [12, 13]
        add_node(nodes)
        assert len(on_each_worker(pool, lambda *_: os.getpid())) == 2


def test_a_node_with_other_code_is_refused(cli, nodes, monkeypatch):
    monkeypatch.setattr("agents.workers.ray.OWN_PACKAGES", ("agents",))
    outcome = cli(f"compare {SCENARIO} --schedulers fair --address {nodes.cluster.address}")
    assert (outcome.status, "this same version" in outcome.err) == (2, True)


def test_without_an_address_ray_is_started_and_stopped_and_the_json_stays_clean(cli, nodes):
    line = f"compare {SCENARIO} --schedulers fair,own.py:Last --sequences 2"
    command = [sys.executable, "-c", "from experiments._cli import main; main()", *line.split()]
    environment = os.environ | {"DRIVERS_FOLDER": "none of these", "PYTHONSAFEPATH": "1"}
    Path("agents.py").write_text("raise SystemExit('a file of the working folder was run')")
    with subprocess.Popen(
        [*command, "--backend=ray", "--workers=2"],
        env=environment,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        family = set()
        try:
            while process.poll() is None:
                family |= set(psutil.Process(process.pid).children(recursive=True))
                time.sleep(0.2)
        finally:
            process.kill()
        assert results(json.load(process.stdout)) == results(cli(line).json)
    assert len(family) > 4
    _, alive = psutil.wait_procs(family, timeout=30)
    assert not [p for p in alive if p.status() != psutil.STATUS_ZOMBIE]


def test_a_wrong_address_is_refused_at_once(cli):
    with socket.socket() as ours:  # bound, so that nobody else listens there
        ours.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{ours.getsockname()[1]}"
        for address, cause in ((closed, "no Ray cluster answers"), ("127.0.0.1", "HOST:PORT")):
            outcome = cli(f"compare {SCENARIO} --schedulers fair --address {address}")
            assert (outcome.status, cause in outcome.err) == (2, True)
