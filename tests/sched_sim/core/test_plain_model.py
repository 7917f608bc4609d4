"""The simulator and the plain model make the same offers and schedules, whatever the answers."""

import math
import random

import pytest

from sched_sim import Order, Wait, simulate, validate
from sched_sim._processes.executors import Executors
from tests.sched_sim.cases import FEATURES, Deciding, random_case
from tests.sched_sim.plain_cluster import PlainCluster
from tests.sched_sim.plain_draws import microseconds
from tests.sched_sim.plain_model import Answer, Offer


class Whim:
    """Gives every kind of legal answer, and remembers the offers."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.waiting, self.standing = self.rng.choice((0, 0.3)), self.rng.choice((0, 0.7, 1))
        self.offers = []

    def __call__(self, offer):
        self.offers.append(offer)
        assert len(self.offers) < 10_000, "the run makes no progress"
        rng = self.rng
        if offer.may_wait and rng.random() < self.waiting:
            return None
        if rng.random() < self.waiting / 4:
            return offer.now + rng.choice((500_000, 2_000_000))
        job, position, _, _, held, kinds = rng.choice(offer.stages)
        limit = held + rng.choice((1, 2, 3, math.inf))
        kind = rng.choice((None, rng.choice(kinds)))
        usable = [
            e
            for e, its_kind, _ in offer.executors
            if its_kind in kinds and kind in (None, its_kind)
        ]
        executor = rng.choice(usable) if rng.random() < 0.2 else None
        return Answer(job, position, limit, kind, rng.random() < self.standing, executor)


def as_scheduler(policy):
    def decide(view):
        by_class = view.offered_by_class
        stages = {(stage.job.number, stage.position): stage for stage in view.open_stages}
        choices = [
            (*key, s.is_runnable, s.unclaimed_tasks, s.job.executors, usable)
            for key, s in stages.items()
            for usable in [[kind for kind, count in enumerate(by_class) if count and s.fits(kind)]]
        ]
        now, source = microseconds(view.now_s), view.source and view.source.number
        answer = policy(
            Offer(
                now,
                source,
                by_class,
                view.offered_later,
                view.may_wait,
                view.offered_executors,
                choices,
            )
        )
        if not isinstance(answer, Answer):
            return answer and Wait(answer / 1e6)
        limit = None if answer.limit == math.inf else answer.limit
        return Order(stages[answer[:2]], limit, answer.kind, answer.standing, answer.executor)

    return Deciding(decide)


def assert_same_run(seed, sequence, cluster, outages, processes=()):
    fast, plain = Whim(seed), Whim(seed)
    scheduler = as_scheduler(fast)
    result = simulate(sequence, scheduler, cluster, seed=seed, task_log=True, processes=processes)
    validate(result)
    model = PlainCluster(sequence, cluster, seed, plain, outages)
    log = [(*row[:4], *map(microseconds, row[4:])) for row in result.task_log.tolist()]
    assert fast.offers == plain.offers, f"seed {seed}"
    assert log == model.log, f"seed {seed}"
    assert (result.decisions, result.lost_tasks) == (len(plain.offers), model.lost_tasks)
    return result


@pytest.fixture
def outages(monkeypatch):
    """The failures and repairs that the simulator draws, for the plain model to replay."""
    seen = []

    def spy_on(name):
        original = getattr(Executors, name)

        def spy(executors, number):
            seen.append((executors._engine.now(), number, name == "fail"))
            original(executors, number)

        monkeypatch.setattr(Executors, name, spy)

    spy_on("fail")
    spy_on("repair")
    return seen


@pytest.mark.parametrize("features", [(), *zip(FEATURES), FEATURES], ids="+".join)
def test_each_feature(features, outages):
    for seed in range(25):
        outages.clear()
        assert_same_run(seed, *random_case(seed, features), outages)


@pytest.mark.parametrize("transfers", ["transfers", "fetches"])
def test_transfers_with_failures_on_streams(transfers, outages):
    moved = lost = 0
    for seed in range(60):
        outages.clear()
        result = assert_same_run(
            seed, *random_case(seed, (transfers, "failures", "classes", "names")), outages
        )
        moved, lost = moved + len(result.transfers), lost + result.lost_tasks
    assert moved > 300
    assert lost > 100


def test_mixed_features(outages):
    for seed in range(100, 250):
        outages.clear()
        assert_same_run(seed, *random_case(seed), outages)


def test_failures_at_the_instants_when_other_things_happen():
    lost = 0
    for seed in range(60):
        rng = random.Random(seed)
        features = [f for f in FEATURES if f not in ("draws", "failures") and rng.random() < 0.5]
        sequence, cluster = random_case(seed, features)
        outages = []
        for number in range(cluster.executors):
            times = sorted(rng.choices(range(0, 15_000_000, 500_000), k=4))
            outages += [(time, number, turn % 2 == 0) for turn, time in enumerate(times)]
        outages.sort(key=lambda outage: outage[0])

        def strike(simulation, outages=outages):
            for time, number, breaks in outages:
                yield simulation.env.timeout(time / 1e6 - simulation.env.now)
                (simulation._run.executors.fail if breaks else simulation._run.executors.repair)(
                    number
                )

        lost += assert_same_run(seed, sequence, cluster, outages, [strike]).lost_tasks
    assert lost > 100
