"""The project as users get it: installed from a wheel or a git URL, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel

ROOT = Path(__file__).parents[1]
SHIPPED = "tuned,decima,learned,learned:benchmark,learned:multi-resource"


def run(*command, cwd):
    # Python would cache bytecode in the package, which is no write of ours.
    environment = os.environ | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files that git knows, as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message=Copy"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    yield folder
    shutil.rmtree(folder)


def install(environment, source):
    pip = environment / "bin/pip"
    run(pip, "uninstall", "--yes", "dag-sched-sim", cwd=environment)
    run(pip, "install", "--constraint", ROOT / "constraints.txt", source, cwd=environment)


def snapshot(environment):
    return {path: path.lstat().st_mtime_ns for path in environment.rglob("*")}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_compares_and_trains_without_writing_to_itself(
    route, clone, environment, tmp_path
):
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, clone, cwd=tmp_path)
        install(environment, next(tmp_path.glob("*.whl")))
    else:
        install(environment, f"git+{clone.as_uri()}")
    before, command = snapshot(environment), environment / "bin/sched-sim"
    run(command, "train", "--jobs=10", "--iterations=2", "--out=mine", cwd=tmp_path)
    names = f"fair,{SHIPPED},learned:mine"
    flags = ("--jobs=20", "--sequences=2", f"--schedulers={names}", "--out=run", "--json")
    results = json.loads(run(command, "compare", *flags, cwd=tmp_path))["schedulers"]
    assert list(results) == names.split(",")
    assert all(row["mean_jct_s"] > 0 for row in results.values())
    assert (tmp_path / "run/report.html").exists()
    run(command, "simulate", "--config=batch20", "--scheduler=fair", cwd=tmp_path)
    if pyspark := find_spec("pyspark"):
        home = f"--spark-home={Path(pyspark.origin).parent}"
        run(command, "deploy", "--scheduler=learned:mine", home, "--out=plugin", cwd=tmp_path)
        assert (tmp_path / "plugin/sched-sim-plugin.jar").exists()
    assert snapshot(environment) == before
