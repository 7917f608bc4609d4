"""Whatever ends a training run, its folder can be resumed, or says what is wrong with it."""

import ctypes
import json
import os
import pickle
import resource
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from agents import Recipe, TrainingRun, make_scheduler, train
from agents._actor.policy import read_tensors
from agents._training import iteration, loop
from sched_sim import Cluster, Scenario
from workloads import InputError, InputWarning, batch, generate

SCENARIO = Scenario(generate("synthetic", jobs=5), batch(3), Cluster(executors=4))
RECIPE = Recipe(groups=2, rollouts=2, decisions_per_rollout=10, minibatches=1, imitate=False)


def run(folder, **settings):
    return train(SCENARIO, folder, RECIPE, **{"iterations": 4, "workers": 1} | settings)


def weights(folder):
    files = ("state.safetensors", "policy.safetensors")
    return [{k: v.tolist() for k, v in read_tensors(folder / f).items()} for f in files]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return run(tmp_path_factory.mktemp("whole")).folder


@pytest.fixture
def halfway(tmp_path):
    def interrupt(_, row):
        if row["iteration"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "run", progress=interrupt)
    return tmp_path / "run"


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.filterwarnings("ignore:.*holds no run to resume")
def test_a_crash_at_any_moment_resumes_to_the_same_weights(
    uninterrupted, tmp_path, crash_states, monkeypatch
):
    with monkeypatch.context() as patch, crash_states(tmp_path) as copies:
        patch.setattr(loop, "_SAVE_INTERVAL_S", 0)
        run(tmp_path)
    assert len(copies) >= 1 + 4 * 2 + 2  # the run's file, each log and state, and a policy
    for copy in copies:
        assert [row["iteration"] for row in run(copy, resume=True).log] == [1, 2, 3, 4]
        assert weights(copy) == weights(uninterrupted)
        assert files_in(copy).keys() == files_in(uninterrupted).keys()


def test_resuming_nothing_starts_a_run_and_says_so(tmp_path):
    with pytest.warns(InputWarning, match="holds no run to resume"):
        assert len(run(tmp_path / "new", iterations=1, resume=True).log) == 1


@contextmanager
def no_room_for(size):
    """The kernel cuts a write off at `size` bytes, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_the_last_checkpoint_whole(uninterrupted, halfway):
    before = weights(halfway)
    room = (halfway / "policy.safetensors").stat().st_size // 2
    with pytest.raises(InputError, match=r"\.safetensors: cannot be written"), no_room_for(room):
        run(halfway, resume=True)
    assert weights(halfway) == before
    assert not list(halfway.glob(".*"))
    assert weights(run(halfway, resume=True).folder) == weights(uninterrupted)


@contextmanager
def read_only(folder):
    """Root ignores permissions, so it gives up that right for the time being."""
    if os.geteuid() == 0 and sys.platform != "linux":
        pytest.skip("root can write anywhere")
    header, rights = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    libc = ctypes.CDLL(None) if os.geteuid() == 0 else None
    if libc:
        assert libc.capget(header, rights) == 0
        assert libc.capset(header, (ctypes.c_uint32 * 6)(rights[0] & ~0b10, *rights[1:])) == 0
    folder.chmod(0o555)
    try:
        yield
    finally:
        folder.chmod(0o755)
        if libc:
            libc.capset(header, rights)


def test_a_read_only_folder_is_refused_and_its_policy_still_loads(halfway):
    before = files_in(halfway)
    with read_only(halfway):
        for folder in (halfway, halfway / "inside"):
            with pytest.raises(InputError, match="cannot be written: Permission denied"):
                run(folder, resume=True)
        assert SCENARIO.run(make_scheduler(f"learned:{halfway}")).mean_jct_s > 0
    assert files_in(halfway) == before


def test_a_loss_that_is_not_finite_harms_no_weights(uninterrupted, halfway, monkeypatch):
    def spoilt(*arguments, real=iteration.weighted_loss):
        total, sums = real(*arguments)
        return total * np.nan, sums

    before = weights(halfway)
    with monkeypatch.context() as patch:
        patch.setattr(iteration, "weighted_loss", spoilt)
        with pytest.raises(InputError, match="iteration 3: the gradient is not finite"):
            run(halfway, resume=True)
    assert weights(halfway) == before
    assert weights(run(halfway, resume=True).folder) == weights(uninterrupted)


def resume(folder):
    run(folder, resume=True)


def load_policy(folder):
    make_scheduler(f"learned:{folder}")


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("training.json", resume),
        ("state.safetensors", resume),
        ("log.csv", resume),
        ("log.csv", TrainingRun.load),
        ("policy.json", load_policy),
        ("policy.safetensors", load_policy),
    ],
)
def test_a_truncated_file_is_named(uninterrupted, tmp_path, name, use):
    shutil.copytree(uninterrupted, tmp_path, dirs_exist_ok=True)
    content = (tmp_path / name).read_bytes()
    for length in (0, len(content) // 2, len(content) - 3):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(InputError, match=f"{name}: is truncated"):
            use(tmp_path)


def test_a_run_of_a_newer_format_is_not_resumed(halfway):
    document = json.loads((halfway / "training.json").read_text())
    (halfway / "training.json").write_text(json.dumps(document | {"version": 4, "new": 1}))
    before = files_in(halfway)
    with pytest.raises(InputError, match=r"has format version 4.*install a newer one"):
        resume(halfway)
    assert files_in(halfway) == before


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(("name", "use"), [("state", resume), ("policy", load_policy)])
def test_a_pickle_in_place_of_the_weights_is_not_run(halfway, name, use):
    (halfway / f"{name}.safetensors").write_bytes(pickle.dumps(LeavesAMark(halfway / "mark")))
    with pytest.raises(InputError, match="truncated or damaged"):
        use(halfway)
    assert not (halfway / "mark").exists()
