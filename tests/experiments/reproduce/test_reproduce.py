import csv
import json
from pathlib import Path

import numpy as np
import pytest

import agents
from experiments import Comparison
from experiments._config.files import Override, read_config
from experiments._reproduce import design
from experiments._reproduce.design import SHIPPED, Question, read_designs
from experiments._reproduce.findings import findings_blocks, judge
from experiments._reproduce.runner import trainings_of
from experiments._statistics import Estimate
from experiments._text import as_text

TINY = """
version = 1
rivals = ["fair", "fifo"]

[scenario]
workload.source = "jobs.csv"
arrivals = { jobs = 4, interarrival_s = 0 }
cluster.executors = 3

[budgets]
quick = { iterations = 2, sequences = 3, use_shipped = true }

[policies.own]
training = { imitate = false, groups = 1, decisions_per_rollout = 20 }

[policies.ready]
shipped = "learned"

[tests]
small = {}
large = { cluster.executors = 5 }

[[findings]]
scheduler = "own"
against = "fifo"
claimed_change = -0.9

[[findings]]
test = "large"
scheduler = "ready"
against = "fair"
metric = "makespan"
"""


@pytest.fixture
def tiny(cli):
    Path("tiny.toml").write_text(TINY)
    return lambda more="": cli(f"reproduce tiny.toml --out out --workers 1 --figures none {more}")


def test_findings_follow_from_the_saved_comparisons(tiny):
    results = tiny("--json --seeds 2").json["experiments"]["tiny"]
    own, ready = results["findings"]
    small, large = (
        Comparison.load(f"out/tiny/{test}").summary()["schedulers"] for test in ("small", "large")
    )
    assert own["change"] == pytest.approx(
        small["own"]["mean_jct_s"] / small["fifo"]["mean_jct_s"] - 1
    )
    assert own["change_low"] <= own["change"] <= own["change_high"]
    assert own["reproduced"] in ("no", "in direction only")
    assert small["own"]["members"] == ["own, seed 0", "own, seed 1"]
    assert (ready["scheduler"], ready["reproduced"]) == ("learned", None)
    assert ready["score_s"] == pytest.approx(np.mean(large["learned"]["per_sequence_makespan_s"]))
    assert large["fair"]["mean_jct_s"] < small["fair"]["mean_jct_s"]
    assert results["policies"]["ready"] == []
    assert len({run["folder"] for run in results["policies"]["own"]}) == 2
    with Path("out/tiny/findings.csv").open() as file:
        assert [float(r["change"]) for r in csv.DictReader(file)] == [
            own["change"],
            ready["change"],
        ]


def test_interrupted_training_resumes_and_is_shared(tiny, cli, monkeypatch):
    train, iterations = agents.train, []

    def interrupted_once(*arguments, **options):
        def progress(share, row):
            iterations.append(row["iteration"])
            if len(iterations) == 1:
                raise KeyboardInterrupt

        return train(*arguments, **options | {"progress": progress})

    monkeypatch.setattr(agents, "train", interrupted_once)
    stopped = tiny()
    assert stopped.status == 130
    assert "the same command continues" in stopped.err
    Path("twin.toml").write_text(
        TINY.replace("policies.own", "policies.'=b'").replace('"own"', '"=b"')
    )
    both = tiny("twin.toml")
    assert both.status == 0, both.err
    assert iterations == [1, 2]
    assert len(list(Path("out/policies").iterdir())) == 1
    assert "-90%" in both.out
    assert ",'=b," in Path("out/twin/findings.csv").read_text()

    other = tiny("--seed 1")
    assert other.status == 2
    assert "seed = 0, not 1" in other.err


@pytest.mark.parametrize(
    ("claim", "interval", "expected"),
    [
        ({"claimed_change": -0.2}, (-0.25, -0.1), "yes"),
        ({"claimed_change": -0.2}, (-0.5, -0.4), "yes"),
        ({"claimed_change": -0.2}, (-0.15, -0.1), "in direction only"),
        ({"claimed_change": -0.2}, (-0.15, 0.1), "no"),
        ({"claimed_change": -0.2}, (-0.3, 0.1), "unclear"),
        ({"claimed_change": -0.2}, (0.3, 0.4), "no"),
        ({"expect": "worse"}, (0.01, 0.02), "yes"),
        ({"expect": "worse"}, (-0.01, 0.02), "unclear"),
        ({"expect": "worse"}, (-0.02, -0.01), "no"),
        ({"expect": "better"}, None, "unclear"),
        ({}, (-0.2, -0.1), None),
    ],
)
def test_a_claim_needs_its_direction_and_its_size(claim, interval, expected):
    change = Estimate(np.mean(interval or -1), interval)
    assert judge(Question(scheduler="a", against="b", **claim), change) == expected


def test_shipped_experiments_are_listed_and_share_their_policies():
    assert {path.stem for path in design._FOLDER.glob("*.toml")} == set(SHIPPED)
    designs = read_designs(["all"])

    def folders(name, policy, budget="quick"):
        found = designs[name]
        trainings = trainings_of(found, found.policies[policy], found.budget(budget))
        return [training.folder_name for training in trainings]

    assert folders("ablations", "complete") == folders("generalisation", "complete")
    assert folders("ablations", "trained-on-batches") == folders("makespan", "for-jct")
    assert folders("streams", "default", "full") == folders("presets", "default", "full")
    assert folders("streams", "default") == []
    ablated = [
        name for policy in designs["ablations"].policies for name in folders("ablations", policy)
    ]
    assert len(set(ablated)) == len(designs["ablations"].policies)
    assert not any(
        agents.Recipe(**p.training).imitate for p in designs["ablations"].policies.values()
    )


def test_the_multi_resource_policy_is_tested_on_the_scenario_it_was_made_for():
    ours = read_designs(["multi-resource"])["multi-resource"].settings({})
    assert ours.model_dump().items() <= read_config("multi-resource").model_dump().items()


def test_the_workload_flag_yields_to_an_experiment_with_its_own():
    flag = [Override(("workload", "source"), "mine", "")]
    sources = {
        name: d.settings({}, flag).workload.source for name, d in read_designs(["all"]).items()
    }
    assert sources == dict.fromkeys(SHIPPED, "mine") | {"structure": "workflows"}


def test_paths_lie_relative_to_the_experiment(tmp_path):
    (tmp_path / "mine.toml").write_text(TINY.replace('"fifo"', '"rule.py:Rule"'))
    found = read_designs([str(tmp_path / "mine.toml")])["mine"]
    assert found.settings({}).workload.source == str(tmp_path / "jobs.csv")
    assert found.rivals[1] == found.findings[0].against == f"{tmp_path / 'rule.py'}:Rule"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "install a newer one"),
        ("imitate", "imitat", "policies.own: unknown key 'imitat'"),
        ('against = "fifo"', 'against = "fif"', "findings.0: unknown policy or rival 'fif'"),
        ('test = "large"', 'test = "huge"', "findings.1: unknown test 'huge'"),
        ("small = {}", '"../up" = {}', "cannot name a folder"),
        ("executors = 5", "executors = -5", "tests.large: cluster"),
        ("quick =", "slow =", "unknown budget 'quick'"),
        ("jobs.csv", "gone.csv", "gone.csv"),
        ('"fair"', '"fare"', "unknown scheduler 'fare'"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_work(tiny, old, new, message):
    Path("tiny.toml").write_text(TINY.replace(old, new))
    outcome = tiny()
    assert outcome.status == 2
    assert "tiny" in outcome.err
    assert message in outcome.err
    assert not Path("out").exists()


def test_unknown_names_and_foreign_folders_are_refused(tiny, cli):
    assert "did you mean 'ablations'" in cli("reproduce ablation --out out").err
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    assert "holds no reproduction" in tiny("--overwrite").err
    marker = {"format": "dag-sched-sim reproduction", "version": 2}
    Path("out/reproduce.json").write_text(json.dumps(marker))
    assert "install a newer one" in tiny().err


def test_a_finding_keeps_its_names_beside_its_verdict_in_80_columns():
    finding = {
        "experiment": "generalisation",
        "test": "test",
        "scheduler": "learned:multi-resource",
        "against": "weighted-fair",
        "metric": "jct",
        "change": -0.298,
        "change_low": -0.355,
        "change_high": -0.247,
        "claimed_change": -0.43,
        "reproduced": "in direction only",
        "backlog_grows": False,
    }
    lines = as_text(findings_blocks([finding])).splitlines()
    assert max(map(len, lines)) <= 80
    (row,) = (line for line in lines if "learned:multi-resource" in line)
    assert " ".join(row.split()[1:]) == "-29.8% -35.5% to -24.7% -43% in direction only"
