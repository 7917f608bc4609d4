import csv
import re
from pathlib import Path

from experiments._sweep import sweep as _sweep

SCENARIO = "--workload jobs.csv --jobs 6 --schedulers fifo,fair --sequences 3 --figures none --json"


def means(document):
    return [row["per_sequence_mean_jct_s"] for row in document["schedulers"].values()]


def test_each_point_is_the_comparison_at_its_values(cli):
    grid = "--over executors=1,3 --over move-delay=0,0.5"
    points = cli(f"sweep {SCENARIO} {grid} --out run").json["points"]
    assert [tuple(p["values"].values()) for p in points] == [(1, 0), (1, 0.5), (3, 0), (3, 0.5)]
    assert means(points[3]) == means(cli(f"compare {SCENARIO} --executors 3 --move-delay .5").json)
    with Path("run/results.csv").open() as file:
        assert [row["cluster.executors"] for row in csv.DictReader(file)] == ["1"] * 4 + ["3"] * 4
    assert cli("plot run --json").json["figures"] == ["sweep-1.png", "sweep-2.png"]
    assert "Sweep over cluster.executors" in Path("run/report.html").read_text("utf-8")


def test_resuming_runs_only_the_points_that_are_missing_or_changed(cli, monkeypatch):
    real, loads = _sweep.compare_as_configured, []

    def interrupted_once(scenario, config, *rest):
        loads.append(config.arrivals.load)
        if len(loads) == 2:
            raise KeyboardInterrupt
        return real(scenario, config, *rest)

    monkeypatch.setattr(_sweep, "compare_as_configured", interrupted_once)
    line = f"sweep {SCENARIO} --over load=0.2,0.4 --out run"
    assert "--resume" in cli(line).err
    assert cli(line).status == 2
    resumed = cli(line, "--resume").json["points"]
    assert loads == [0.2, 0.4, 0.4]
    cli(line, "--resume", "--seed=1")
    assert loads[3:] == [0.2, 0.4]
    afresh = cli(line, "--overwrite").json["points"]
    assert list(map(means, resumed)) == list(map(means, afresh))
    assert len(list(Path("run").glob("point-*"))) == 2


def test_the_report_has_the_warnings_of_every_point(cli):
    line = f"sweep {SCENARIO} --jobs 60 --exclude nobody --over load=0.2,1.5 --out run"
    assert "cannot sustain" in cli(line).err
    assert cli("plot run").status == 0
    shown = re.findall("<li>Warning: (.*?)</li>", Path("run/report.html").read_text("utf-8"))
    general, load, backlog = shown
    assert general.startswith("exclude: ")
    assert load.startswith("at arrivals.load = 1.5: load: the cluster cannot sustain")
    assert backlog.startswith("at arrivals.load = 1.5: fifo, fair: the backlog keeps growing")
