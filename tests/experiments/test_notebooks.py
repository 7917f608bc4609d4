"""Results as DataFrames, figures on a user's axes, and the example notebook."""

import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure

from agents import Recipe, TrainingRun
from experiments import Comparison, Sweep, compare, plot_learning
from experiments._compare.entrants import without_paths
from sched_sim import Cluster, Scenario
from workloads import InputError, Poisson, generate

ROOT = Path(__file__).parents[2]


def scenario_at(load):
    return Scenario(generate("synthetic", jobs=8), Poisson(6, load=load), Cluster(executors=10))


@pytest.fixture(scope="module")
def comparison():
    return compare(scenario_at(0.4), {"Fair": "fair", "<b>": "fifo", "srpt": "srpt"}, sequences=3)


@pytest.fixture
def ax():
    return Figure().subplots()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_the_frames_agree_with_plain_runs_and_the_json(comparison):
    jobs, table = comparison.jobs(), comparison.table()
    own = jobs[(jobs.scheduler == "srpt") & (jobs.sequence == 2)]
    assert own.jct_s.tolist() == scenario_at(0.4).run("srpt", 2).jct_s.tolist()
    assert jobs.groupby("scheduler", sort=False).jct_s.mean().to_dict() == pytest.approx(
        table.mean_jct_s.to_dict()
    )
    row = comparison.summary()["schedulers"]["srpt"]
    assert set(table.columns) >= row.keys()
    assert table.change["srpt"] == row["against_baseline"]["change"]
    assert "&lt;b&gt;</td>" in comparison._repr_html_()


def test_pandas_and_matplotlib_wait_until_they_are_asked_for():
    code = "import sys; from experiments import Sweep, compare; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "matplotlib"} & set(loaded)


def test_the_cdf_is_that_of_the_jobs(comparison, ax):
    assert comparison.plot_cdf(ax) is ax
    assert [line.get_label() for line in ax.lines] == legend_of(ax) == ["Fair", "<b>", "srpt"]
    times_s, shares = ax.lines[0].get_data()
    assert times_s[1:].tolist() == sorted(comparison.jobs().query("scheduler == 'Fair'").jct_s)
    assert shares == pytest.approx(np.linspace(0, 1, 19))


def test_the_other_figures_draw_on_the_users_axes(comparison):
    tail, sizes, gantt = Figure().subplots(3)
    assert comparison.plot_tail(tail).lines[0].get_ydata()[-1] == pytest.approx(1 / 18)
    assert min(comparison.plot_by_size(sizes, slowdown=True).lines[0].get_ydata()) >= 1
    assert len(legend_of(comparison.plot_gantt("srpt", gantt))) == 6
    with pytest.raises(InputError, match="did you mean 'Fair'"):
        comparison.plot_gantt("fair", gantt)
    with pytest.raises(InputError, match="ax: must be one"):
        comparison.plot_cdf(Figure().subplots(2))


def test_a_selection_has_its_order_and_labels_everywhere(comparison, ax, tmp_path):
    comparison.select({"Ours": "srpt", "Theirs": "Fair"}).save(tmp_path, figures=())
    chosen = Comparison.load(tmp_path)
    assert legend_of(chosen.plot_cdf(ax)) == chosen.table().index.tolist() == ["Ours", "Theirs"]
    assert chosen.table().change["Ours"] == comparison.table().change["srpt"]
    assert comparison.select(["srpt", "<b>"]).summary()["baseline"] == "srpt"


def test_a_selected_group_keeps_its_members():
    groups = {"queues": ["fifo", "srpt"]}
    whole = compare(scenario_at(0.4), ["fair"], groups=groups, sequences=2)
    chosen = whole.select({"Queues": "queues", "Fair": "fair"})
    assert re.findall(r"(?m)^(\w+).* & \$", chosen.latex()) == ["Queues", "Fair"]
    assert chosen.table().mean_jct_s["Queues"] == whole.table().mean_jct_s["queues"]


def test_a_papers_labels_have_no_paths(cli):
    names = [
        "learned:runs/tb",
        "tuned",
        "tuned:fits/a.json",
        "src/mine.py:Mine",
        "learned:benchmark",
    ]
    short = ["learned (tb)", "tuned", "tuned (a)", "Mine", "learned:benchmark"]
    assert list(without_paths(names)) == short
    cli("compare --workload jobs.csv --schedulers fair,fifo,srpt --figures none --out run")
    assert cli("plot run --paper out --figures none --schedulers Ours=srpt,fair").status == 0
    assert re.findall(r"(?m)^(\w+) & \$", Path("out/results.tex").read_text()) == ["Ours", "fair"]
    assert "needs --paper" in cli("plot run --schedulers fair").err


def test_a_sweep_from_python_and_from_a_folder(cli, ax):
    sweep = Sweep("Load", {x: compare(scenario_at(x), "fifo", sequences=2) for x in (0.5, 0.2)})
    means_s = sweep.table().mean_jct_s
    points = [[load, means_s[load, "fifo"]] for load in (0.2, 0.5)]
    assert sweep.plot(ax).lines[0].get_xydata().tolist() == points
    cli("sweep --workload jobs.csv --schedulers fifo --over executors=2,3 --figures none --out run")
    assert Sweep.load("run").table().mean_jct_s[2, "fifo"] == 5


def test_a_learning_curve_has_its_start_and_the_end_of_imitation(ax):
    steps = [("imitation", np.nan), ("imitation", 11), ("ppo", 9)]
    log = [
        {"minutes": k, "phase": phase, "validation_score": score}
        for k, (phase, score) in enumerate(steps, 1)
    ]
    run = TrainingRun(Path("runs/tb"), Recipe(), "mean JCT (s)", {"fair": 10, "start": 12}, log)
    plot_learning({"Ours": run}, ax, schedulers=["Ours", "fair"])
    assert ax.lines[0].get_xydata().tolist() == [[0, 12], [2, 11], [3, 9]]
    assert legend_of(ax) == ["Ours", "fair"]
    assert [(text.get_position()[0], text.get_text()) for text in ax.texts] == [
        (2, " imitation ends")
    ]


def test_inspect_writes_only_if_asked(cli):
    assert cli("inspect jobs.csv").status == 0
    assert [path.name for path in Path().iterdir()] == ["jobs.csv"]
    cli("inspect jobs.csv --out drawn")
    assert Path("drawn/dag.png").exists()


def test_the_example_notebook(tmp_path):
    notebook = nbformat.read(ROOT / "examples/study.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=900, startup_timeout=300).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [kind for output in outputs for kind in output.get("data", ())]
    assert (shown.count("image/png"), shown.count("text/html")) == (4, 2)
    assert not any("._" in cell.source for cell in notebook.cells)
