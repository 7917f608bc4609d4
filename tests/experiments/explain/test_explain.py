import json
from copy import deepcopy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from agents import make_scheduler
from agents._actor.scores import explain_decision
from experiments import load_scenario
from sched_sim import Scheduler

SMALL = "--workload synthetic --executors 12 --jobs 6 --interarrival 0 --sequences 2"


class Noting(Scheduler):
    def __init__(self, inner):
        self.inner, self.orders = inner, []

    def reset(self, rng):
        self.inner.reset(rng)

    def decide(self, view):
        order = self.inner.decide(view)
        self.orders.append(order and (order.stage.job.number, order.stage.position, order.limit))
        return order


@pytest.fixture(scope="module")
def batch():
    settings = {"cluster.executors": 12, "arrivals.jobs": 6, "arrivals.interarrival_s": 0}
    return load_scenario(None, settings)


def test_parallelism_and_load_of_a_schedule_worked_by_hand(cli):
    # `long` runs 9 task seconds from 0 to 5, with 1.8 jobs present on average.
    # `short` runs 2 from 4 to 6, with 1.5.
    line = "explain --workload jobs.csv --executors 2 --scheduler fifo --figures none --out out"
    found = cli(line, "--json").json
    short, long = (band["schedulers"]["fifo"] for band in found["by_size"])
    assert [band["middle"] for band in found["by_size"]] == [2, 9]
    assert (short["parallelism"], long["parallelism"]) == pytest.approx((1, 1.8))
    assert (short["mean_jct_s"], long["inflation"]) == pytest.approx((5, 1))
    (both,) = found["by_load"]
    assert (both["low"], both["high"], both["schedulers"]["fifo"]["jobs"]) == (2, 2, 2)
    assert list(found["mean_jct_s"]) == ["fifo", "fair"]
    assert found["decision"] is None
    assert json.loads(Path("out/explanation.json").read_text()) | {"folder": "out"} == found
    assert "already holds a run" in cli(line).err


def test_every_job_is_in_one_band_of_the_runs_that_compare_makes(cli):
    found = cli(f"explain {SMALL} --scheduler learned --figures none --json").json
    compared = cli(f"compare {SMALL} --schedulers learned,fair --figures none --json").json
    for name, row in compared["schedulers"].items():
        for bands in (found["by_size"], found["by_load"]):
            own = [band["schedulers"][name] for band in bands]
            assert sum(each["jobs"] for each in own) == 12
            total_s = sum(each["jobs"] * (each["mean_jct_s"] or 0) for each in own)
            assert total_s / 12 == pytest.approx(row["mean_jct_s"])


@pytest.mark.parametrize("sample", [True, False])
def test_an_opened_decision_is_the_one_that_the_run_took(batch, sample):
    policy = make_scheduler("learned", None, {"sample": sample})
    noting = Noting(deepcopy(policy))
    assert batch.run(noting).mean_jct_s == batch.run(policy).mean_jct_s
    choices_of_limit = 0
    for number in [None, *range(0, len(noting.orders), len(noting.orders) // 15)]:
        decision = explain_decision(policy, batch, 0, number)
        assert number in (None, decision.number)
        if not decision.candidates:
            assert number is not None
            assert noting.orders[number] is None
            continue
        (chosen,) = (candidate for candidate in decision.candidates if candidate.is_chosen)
        limits = [limit.executors for limit in decision.limits if limit.is_chosen]
        taken = chosen.stage and (chosen.stage.job, chosen.stage.stage, *limits)
        assert taken == noting.orders[decision.number]
        assert sample or chosen is decision.candidates[0]
        weights = np.exp([candidate.score for candidate in decision.candidates])
        weights[weights / weights[0] < (0.05 if sample else 1)] = 0  # those are never drawn
        chances = [candidate.probability for candidate in decision.candidates]
        assert chances == pytest.approx(weights / weights.sum())
        assert sum(limit.probability for limit in decision.limits) == pytest.approx(len(limits))
        choices_of_limit += len(decision.limits) > 1
    assert choices_of_limit


def test_names_stay_text(cli):
    name = "$\\x$<b>\u202e"
    Path("odd.csv").write_text(f"job,stage,parents,tasks,duration\n{name},a,,4,1\nplain,a,,3,2\n")
    Path("=rule.py").write_text(
        "from sched_sim import Order, Scheduler\n"
        "class First(Scheduler):\n"
        "    def decide(self, view): return Order(view.open_stages[0])\n"
    )
    line = "explain --workload odd.csv --executors 3 --scheduler learned --figures svg --out out"
    outcome = cli(line, "--baseline", "=rule.py:First")
    assert outcome.status == 0, outcome.err
    assert "\u202e" not in outcome.out
    assert "$\\x$<b>" in outcome.out
    assert "$\\x$<b>" in "".join(ElementTree.parse("out/decision.svg").getroot().itertext())
    assert "=rule.py:First" in Path("out/parallelism.svg").read_text()
    assert ",'=rule.py:First," in Path("out/parallelism.csv").read_text()

    cli(line.replace("learned", "fifo").replace("svg", "none"), "--overwrite")
    assert not list(Path("out").glob("*.svg"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--scheduler fair --decision 0", "needs a learned policy"),
        ("--scheduler learned --decision 999", "there is no decision 999: sequence 0 has"),
        ("--scheduler learned --decision -1", "counts from 0"),
        ("--scheduler fifo --baseline fare", "did you mean 'fair'"),
        ("--scheduler fifo --sequence 0 --sequences 1", "either"),
    ],
)
def test_bad_input_is_refused(cli, flags, message):
    outcome = cli(f"explain --workload jobs.csv --executors 2 --out out {flags}")
    assert outcome.status == 2
    assert message in outcome.err
    assert not Path("out").exists()
