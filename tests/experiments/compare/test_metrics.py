"""Metrics beside the mean JCT, a scenario's processes, and what goes into a paper."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from agents import Recipe, TrainingRun, make_scheduler
from experiments import Comparison, compare
from experiments._report.figures.learning import band_charts
from sched_sim import Cluster, Scenario
from workloads import Constant, InputError, Job, Poisson, Stage, Workload, batch, generate

EXAMPLES = Path(__file__).parents[3] / "examples"
SCENARIO = Scenario(generate("batch-trace", 12), Poisson(8, load=0.8), Cluster(executors=6))
SMALL = "--workload batch-trace --jobs 8 --load 0.8 --executors 6 --sequences 3 --workers 1"


def longest_task(result):
    return (result.task_log["end_s"] - result.task_log["start_s"]).max()


def test_any_function_of_a_result_gets_a_paired_interval_and_is_saved(tmp_path):
    metrics = {"longest": longest_task, "twice": lambda result: 2 * result.mean_jct_s}
    comparison = compare(SCENARIO, ["fair", "srpt"], sequences=5, workers=1, metrics=metrics)
    row = comparison.summary()["schedulers"]["srpt"]
    runs = [SCENARIO.run(make_scheduler("srpt"), k, task_log=True) for k in range(5)]
    assert row["metrics"]["longest"]["per_sequence"] == list(map(longest_task, runs))
    paired = row["metrics"]["twice"]["against_baseline"]["interval"]
    assert paired == pytest.approx(2 * np.array(row["against_baseline"]["interval_s"]))
    comparison.save(tmp_path, figures=())
    assert Comparison.load(tmp_path).summary() == comparison.summary()
    assert "srpt,twice," in (tmp_path / "metrics.csv").read_text()


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"all": lambda result: result.jct_s}, "the metric all: must be a finite number"),
        ({"p99_jct_s": longest_task}, "a figure of that name already"),
        (["p99_jct"], "did you mean 'p99_jct_s'"),
        (["signal_total"], "unknown metric of this scenario"),
        ([longest_task], "as {name: function}"),
    ],
)
def test_a_faulty_metric_gets_a_message(metrics, message):
    with pytest.raises(InputError, match=message):
        compare(SCENARIO, ["fair"], sequences=1, workers=1, metrics=metrics)


@pytest.mark.parametrize("warm_up", [0, 0.25])
def test_a_figure_has_one_value_in_a_comparison(warm_up):
    keys = ["mean_jct_s", "p50_jct_s", "p99_jct_s", "mean_slowdown", "max_slowdown", "makespan_s"]
    groups = {"both": ["fifo", "srpt"]}
    found = compare(SCENARIO, ["fair"], sequences=4, metrics=keys, warm_up=warm_up, groups=groups)
    for row in found.summary()["schedulers"].values():
        for key in keys:
            low, high = row["metrics"][key]["interval"]
            assert 0 <= low < row[key] == pytest.approx(row["metrics"][key]["mean"])
            assert row[key] < high


def test_no_interval_of_a_change_goes_below_minus_100_percent():
    jobs = [Job(f"{s} s", [Stage(1, Constant(s))]) for s in (1, 2, 3, 100)]
    scenario = Scenario(Workload(jobs, executors=1), batch(6))
    rows = compare(scenario, ["fifo", "srpt"], sequences=2).summary()["schedulers"]
    against = rows["srpt"]["against_baseline"]
    assert against["interval_s"][0] < -rows["fifo"]["mean_jct_s"]
    assert -1 < against["change_interval"][0] < against["change"]


def test_deadlines_are_reported_beside_an_own_metric(cli):
    line = f"compare {SMALL} --schedulers fifo,edf --figures none --json"
    assert cli(line).json["schedulers"]["edf"]["deadline_miss_rate"] is None
    rows = cli(f"{line} --deadline 6 --metrics {EXAMPLES}/own_metric.py:fairness").json[
        "schedulers"
    ]
    assert 0 < rows["edf"]["deadline_miss_rate"] < rows["fifo"]["deadline_miss_rate"] < 1
    assert rows["edf"]["mean_tardiness_s"] == rows["edf"]["metrics"]["mean_tardiness_s"]["mean"]
    assert 0 < rows["edf"]["metrics"]["fairness"]["mean"] < 1


def test_a_configs_processes_run_in_a_comparison_and_its_report(cli):
    Path("study").mkdir()
    Path("study/more.py").write_text(
        "from workloads import Constant, Job, Stage\n"
        "def backup(simulation):\n"
        "    yield simulation.env.timeout(1)\n"
        "    simulation.submit(Job('backup', [Stage(1, Constant(90000))]))\n"
    )
    Path("study/study.toml").write_text('sources = ["more.py:backup"]\n')
    found = cli(
        f"compare --config study/study.toml {SMALL} --schedulers fifo --out run --json"
    ).json
    assert found["schedulers"]["fifo"]["makespan_s"] > 90000
    assert found["lower_bound_mean_jct_s"] is None
    assert Path("run/per-job.csv").read_text().count("(submitted)") == 3
    assert Comparison.load("run").summary()["schedulers"] == found["schedulers"]


def test_the_carbon_example_trades_carbon_for_time_and_goes_into_a_paper(cli):
    for name in ("carbon.py", "carbon.toml", "carbon.csv"):
        shutil.copy(EXAMPLES / name, name)
    over = '--over parameters."carbon.py:Threshold".quantile=0.4,1'
    line = (
        "sweep --config carbon.toml --schedulers tuned,carbon.py:Threshold --jobs 10 --sequences 3"
    )
    points = cli(f"{line} {over} --workers 1 --figures none --out run --json").json["points"]
    strict, lax = (point["schedulers"]["carbon.py:Threshold"] for point in points)
    assert strict["signal_total"] < 0.95 * lax["signal_total"]
    assert strict["mean_jct_s"] > 1.5 * lax["mean_jct_s"]
    cli("plot run --paper paper --figures none")
    assert {path.name for path in Path("paper").glob("[!.]*")} == {
        "results.tex",
        "sweep.pdf",
        "trade-off-1.pdf",
    }
    assert b"/MediaBox [ 0 0 239.76 " in Path("paper/sweep.pdf").read_bytes()  # 3.33 inches


def test_latex_keeps_a_name_as_text_and_figures_fit_a_column():
    schedulers = {"fair": make_scheduler("fair"), r"[a_b] 5% \x & $": make_scheduler("srpt")}
    comparison = compare(SCENARIO, schedulers, sequences=3, workers=1)
    row = comparison.latex().splitlines()[6]
    assert row.startswith(r"{[}a\_b{]} 5\% \textbackslash{}x \& \$ & $")
    change = list(comparison.summary()["schedulers"].values())[1]["against_baseline"]["change"]
    assert f"${100 * change:+.1f}\\ [" in row
    figure = comparison.figures(paper=True)["jct-distribution"]
    figure.draw_without_rendering()
    assert figure.get_figwidth() == 3.33
    assert 0 <= figure.get_tightbbox().x0 < figure.get_tightbbox().x1 <= 3.33


def test_a_band_is_the_range_of_a_recipes_seeds_against_their_own_fair():
    def run(folder, fair, scores):
        log = [
            {"minutes": k + 1, "decisions": 1e6, "validation_score": score}
            for k, score in enumerate(scores)
        ]
        return TrainingRun(Path(folder), Recipe(), "mean JCT (s)", {"fair": fair, "tuned": 1}, log)

    seeds = run("runs/ppo-1", 10, [12, np.nan, 8]), run("runs/ppo-2", 20, [20, 18, 12])
    other = replace(run("runs/plain", 10, [9, 9, 9]), recipe=Recipe(algorithm="reinforce"))
    figure = next(band_charts([*seeds, other])).figure
    assert [text.get_text() for text in figure.legends[0].texts][:2] == ["ppo (2 seeds)", "plain"]
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx([1.1, 0.95, 0.7])
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert sorted(set(band[band[:, 0] == 3, 1])) == pytest.approx([0.6, 0.8])
