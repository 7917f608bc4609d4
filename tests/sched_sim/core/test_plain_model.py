"""The simulator and the plain model make the same offers and schedules, whatever the answers."""

import math
import random

import pytest

from agents import SCHEDULERS, make_scheduler
from sched_sim import Order, Scheduler, Wait, simulate, validate
from sched_sim._processes.executors import Executors
from tests.sched_sim.cases import FEATURES, LIMITING, Deciding, random_case
from tests.sched_sim.plain_cluster import PlainCluster
from tests.sched_sim.plain_draws import microseconds
from tests.sched_sim.plain_model import Answer, Decline, Offer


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
            return Decline(offer.now + rng.choice((500_000, 2_000_000)), rng.random() < 0.5)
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


def offer_of(view):
    by_class = view.offered_by_class
    choices = []
    for s in view.open_stages:
        usable = [kind for kind, count in enumerate(by_class) if count and s.fits(kind)]
        choices.append(
            (s.job.number, s.position, s.is_runnable, s.unclaimed_tasks, s.job.executors, usable)
        )
    now, source = microseconds(view.now_s), view.source and view.source.number
    return Offer(
        now, source, by_class, view.offered_later, view.may_wait, view.offered_executors, choices
    )


def as_scheduler(policy):
    def decide(view):
        answer = policy(offer_of(view))
        if not isinstance(answer, Answer):
            return answer and Wait(answer.until / 1e6, answer.whole_line)
        stages = {(stage.job.number, stage.position): stage for stage in view.open_stages}
        limit = None if answer.limit == math.inf else answer.limit
        return Order(stages[answer[:2]], limit, answer.kind, answer.standing, answer.executor)

    return Deciding(decide)


class PassingOn(Scheduler):
    """Gives another scheduler's answers, and keeps them for the plain model to give again."""

    def __init__(self, inner):
        self.inner, self.turns = inner, []

    def reset(self, rng):
        self.inner.reset(rng)

    def decide(self, view):
        answer = order = self.inner.decide(view)
        if isinstance(order, Wait):
            until = math.inf if order.until_s == math.inf else microseconds(order.until_s)
            answer = Decline(until, order.decline_all)
        elif order:
            stage, limit = order.stage, order.limit or math.inf
            how = order.executor_class, order.standing, order.executor
            answer = Answer(stage.job.number, stage.position, limit, *how)
        self.turns.append((offer_of(view), answer))
        return order

    def replay(self, offer):
        seen, answer = self.turns.pop(0)
        assert offer == seen
        return answer


def log_of(result):
    return [(*row[:4], *map(microseconds, row[4:])) for row in result.task_log.tolist()]


def assert_same_run(seed, sequence, cluster, outages, processes=()):
    fast, plain = Whim(seed), Whim(seed)
    scheduler = as_scheduler(fast)
    result = simulate(sequence, scheduler, cluster, seed=seed, task_log=True, processes=processes)
    validate(result)
    model = PlainCluster(sequence, cluster, seed, plain, outages)
    assert fast.offers == plain.offers, f"seed {seed}"
    assert log_of(result) == model.log, f"seed {seed}"
    assert (result.decisions, result.lost_tasks) == (len(plain.offers), model.lost_tasks)
    return result


def some_with_limits(seed):
    rng = random.Random(seed)
    return [f for f in FEATURES + LIMITING if f == "limits" or rng.random() < 0.4]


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


@pytest.mark.parametrize("features", [(), *zip(FEATURES + LIMITING), FEATURES], ids="+".join)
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


@pytest.mark.parametrize("name", SCHEDULERS)
def test_passing_on_a_built_in_schedulers_answers_gives_its_schedule(name, outages):
    parameters = {"effort": 20} if name == "lookahead" else None
    built_in = make_scheduler(name, None, parameters)
    for seed in range(300, 335):
        sequence, cluster = random_case(seed, None if seed < 325 else some_with_limits(seed))
        expected = log_of(simulate(sequence, built_in, cluster, seed=seed, task_log=True))
        outages.clear()
        wrapper = PassingOn(built_in)
        assert log_of(simulate(sequence, wrapper, cluster, seed=seed, task_log=True)) == expected
        assert PlainCluster(sequence, cluster, seed, wrapper.replay, outages).log == expected
        assert not wrapper.turns


@pytest.mark.parametrize("others", ["fetches", "gangs delays", "gangs failures transfers reclaim"])
def test_the_autoscaler_beside_other_features(others, outages):
    resizes = 0
    for seed in range(60):
        outages.clear()
        case = random_case(seed, ["autoscaler", *others.split()])
        resizes += len(assert_same_run(seed, *case, outages).capacity)
    assert resizes > 300


def test_mixed_features(outages):
    for seed in range(100, 250):
        outages.clear()
        assert_same_run(seed, *random_case(seed), outages)


def test_limits_beside_other_features(outages):
    for seed in range(200):
        outages.clear()
        assert_same_run(seed, *random_case(seed, some_with_limits(seed)), outages)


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
                if time / 1e6 > simulation.env.now:
                    yield simulation.env.timeout(time / 1e6 - simulation.env.now)
                (simulation._run.executors.fail if breaks else simulation._run.executors.repair)(
                    number
                )

        lost += assert_same_run(seed, sequence, cluster, outages, [strike]).lost_tasks
    assert lost > 100
