"""A training run from start to end: setting up, iterating, validating and saving."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import inf, isnan, nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from agents._actor.familiarity import ranges_of
from agents._actor.memory import ActorMemory
from agents._actor.network.actor import build_network, load_weights, weights_of
from agents._actor.network.widening import widened
from agents._actor.policy import Policy, Weights, load_policy
from agents._objectives import check_scores, make_objective
from agents._training import folder as store
from agents._training.recipe import Recipe
from agents._training.record import RUN_FILE, START, LogRow, RunFile, read_run_file
from agents._training.rollouts.cases import Case, best_on, plan_cases
from agents._training.rollouts.worker import Worker
from agents._training.updates.learner import Learner
from agents._training.updates.losses import Loss, Ppo, Reinforce
from agents._training.updates.time_based_baseline import Baseline, TimeBasedBaseline
from agents.names import SchedulerName
from agents.registry import make_scheduler
from agents.user_code import make_user_object
from agents.workers.backend import Backend
from agents.workers.pool import Workers
from sched_sim import Scenario, Scheduler
from sched_sim.objectives import Objective
from sched_sim.runs import packed
from workloads import InputError

_TRAINING_PER_VALIDATION = 32  # in decisions
_CHEAP_INTERVAL = 1_000_000  # of validations that take under a second
_SAVE_INTERVAL_S = 20
_BASELINES = ("fair", "sjf-cp", "tuned")
_LABELS = (("jct", "mean JCT (s)"), ("makespan", "makespan (s)"), ("slowdown", "mean slowdown"))


@dataclass(frozen=True)
class Budget:
    minutes: float | None
    iterations: int | None

    def schedule(self, log: Sequence[LogRow]) -> float:
        """The share that sets the phase and the learning rate.

        With a count of iterations, time plays no part. Otherwise it counts from the end of the
        first iteration, so that setting up and compiling do not use up the time for imitation.
        """
        if self.iterations or not log:
            return len(log) / (self.iterations or 1)
        first, latest = log[0]["minutes"], log[-1]["minutes"]
        return float((latest - first) / max(self.minutes - first, 1e-9))

    def spent(self, iterations: int, minutes: float) -> float:
        return max(iterations / (self.iterations or inf), minutes / (self.minutes or inf))


class Parts(NamedTuple):
    """A user's objects, which replace those that the recipe names."""

    objective: Objective | None
    loss: Loss | None
    baseline: Baseline | None
    teacher: Scheduler | None


def _parts_of(recipe: Recipe, given: Parts) -> tuple[Loss, Baseline, Scheduler]:
    time_based = TimeBasedBaseline(recipe.discount_horizon, recipe.critic_horizon)
    ours = {"ppo": Ppo(recipe.clip_range), "reinforce": Reinforce(), "time-based": time_based}

    def part(name: str, own: object, base: type) -> Any:
        if own is None and name.startswith("object:"):
            raise InputError(f"the run was started from Python with an {name}; pass it again")
        if own is not None and not isinstance(own, base):
            raise InputError(f"{own!r} is no instance of a subclass of {base.__name__}")
        make = make_scheduler if base is Scheduler else partial(make_user_object, base=base)
        return own or (ours[name] if isinstance(ours.get(name), base) else make(name))

    return (
        part(recipe.algorithm, given.loss, Loss),
        part(recipe.baseline, given.baseline, Baseline),
        part(recipe.teacher, given.teacher, Scheduler),
    )


class _Validator:
    """Scores on the validation sequences. A mix gets the geometric mean of its ratios to fair."""

    def __init__(self, workers: Workers[Worker], cases: Sequence[Case], recipe: Recipe) -> None:
        self._workers, self._cases = workers, cases
        # A hand's sequences run in lockstep, so they must not depend on the number of workers.
        self._hands = [
            (position, hand.tolist())
            for position, case in enumerate(cases)
            for hand in np.array_split(np.arange(case.validation_sequences), recipe.groups)
            if len(hand)
        ]
        self._units = self._by_case(make_scheduler("fair")) if len(cases) > 1 else None

    def score(self, scheduler: Weights | Scheduler) -> float:
        scores = self._by_case(scheduler)
        if self._units is None:
            return float(scores[0])
        ratios = (scores + 1e-12) / (self._units + 1e-12)
        return float(np.exp(np.log(np.maximum(ratios, 1e-12)).mean()))

    def _by_case(self, scheduler: Weights | Scheduler) -> np.ndarray:
        counts = np.array([case.validation_sequences for case in self._cases])
        tasks = [(scheduler, *hand) for hand in self._hands]
        scores = np.concatenate(self._workers.deal(Worker.validate, tasks))
        check_scores(scores, is_mix=len(self._cases) > 1)
        return np.asarray(np.add.reduceat(scores, np.cumsum(counts) - counts) / counts)


def run_training(
    scenarios: Sequence[Scenario],
    out: Path,
    recipe: Recipe,
    parts: Parts,
    budget: Budget,
    *,
    backend: Backend,
    resume: bool,
    device: str,
    origin: Mapping[str, Any],
    progress: Callable[[float, LogRow], None] | None,
    started: float,
) -> None:
    """The caller holds the folder."""
    _check_device(device, backend)
    if resume and (out / RUN_FILE).exists():
        # What was not asked for stays as it was, even if the defaults have changed since.
        asked = recipe.model_dump(exclude_unset=True)
        recipe = read_run_file(out).recipe.model_copy(update=asked)
    if recipe.ageing and recipe.objective != "jct":
        raise InputError(f"ageing goes with the objective jct, not {recipe.objective}")
    seed = scenarios[0].seed
    objective = make_objective(parts.objective or recipe.objective, scenarios)
    loss, baseline, teacher = _parts_of(recipe, parts)
    is_fresh = not (resume and store.load_state(out)[0])
    start = _starting_policy(recipe) if recipe.start_from and is_fresh else None
    if start and "paced" not in recipe.model_fields_set:  # or its features would change meaning
        recipe = recipe.model_copy(update={"paced": start.architecture.paced})
    recipe = recipe.pinned_for(objective)
    network = build_network(
        recipe.architecture, ActorMemory(recipe.architecture).recorder.names, seed
    )
    if start:
        start = Policy(
            recipe.architecture, widened(start, recipe.architecture, weights_of(network))
        )
        load_weights(network, start.weights)
    cases = plan_cases(scenarios, recipe, objective)
    learner = Learner(recipe, network, loss, [case.size for case in cases])
    teachers = [make_scheduler(name) for name in recipe.teachers] or [teacher]
    chosen = [best_on(case, teachers) for case in cases]
    worker = Worker(recipe, cases, loss, baseline, chosen, seed, device)
    with Workers(worker, backend, most=recipe.groups) as pool, _one_torch_thread():
        fingerprint = _fingerprint(scenarios)
        if (out / RUN_FILE).exists():
            _check_same_run(out, recipe, seed, fingerprint)
        validator = _Validator(pool, cases, recipe)
        if not (out / RUN_FILE).exists():
            label = dict(_LABELS).get(recipe.objective, recipe.objective)
            rivals: dict[str, Weights | Scheduler] = {n: make_scheduler(n) for n in _BASELINES}
            if start:
                rivals[START] = start.weights
            elif recipe.imitate and not recipe.teachers:
                rivals[recipe.teacher] = teacher
            run = RunFile(
                recipe=recipe,
                seed=seed,
                scenarios=fingerprint,
                score_label=label if len(cases) == 1 else f"{label.removesuffix(' (s)')} / fair's",
                baselines={name: validator.score(rival) for name, rival in rivals.items()},
                origin=dict(origin),
            )
            store.write_run_file(out, run)
        interval = _TRAINING_PER_VALIDATION * sum(case.validation_decisions for case in cases)
        trained_on = ranges_of(scenarios)
        about = {"recipe": recipe.model_dump(), "seed": seed, **origin}

        def keep_policy(weights: Weights, row: LogRow) -> None:
            when = {key: row[key] for key in ("iteration", "minutes", "validation_score")}
            Policy(recipe.architecture, weights, trained_on).save(out, about | when)

        if start and (score := read_run_file(out).baselines.get(START)) is not None:
            keep_policy(start.weights, {"iteration": 0, "minutes": 0, "validation_score": score})
        _iterate(out, learner, pool, validator, interval, budget, keep_policy, progress, started)


def _iterate(
    out: Path,
    learner: Learner,
    pool: Workers[Worker],
    validator: _Validator,
    validation_interval: float,
    budget: Budget,
    keep_policy: Callable[[Weights, LogRow], None],
    progress: Callable[[float, LogRow], None] | None,
    started: float,
) -> None:
    state, log = store.load_state(out)
    if state:
        learner.restore(state)
        started -= 60 * log[-1]["minutes"]
    scores = [row["validation_score"] for row in log]
    scores.append(read_run_file(out).baselines.get(START, nan))
    best = min((score for score in scores if not isnan(score)), default=inf)
    minutes, saved_at = log[-1]["minutes"] if log else 0.0, time.monotonic()
    finished = state, len(log)  # one value, so that Ctrl-C cannot come between its two parts
    board = store.Board(out, len(log) + 1)
    try:
        while budget.spent(len(log), minutes) < 1:
            figures = learner.iterate(pool, len(log), budget.schedule(log))
            minutes = (time.monotonic() - started) / 60
            row = {"iteration": len(log) + 1, "minutes": minutes, **figures}
            row["validation_score"] = nan
            spent = budget.spent(len(log) + 1, minutes)
            so_far = [*log, row]
            is_taught = row["phase"] == "imitation" and not learner.imitates(
                budget.schedule(so_far)
            )
            if spent >= 1 or is_taught or _validation_is_due(so_far, validation_interval):
                row["validation_score"] = score = validator.score(learner.averaged)
                if score < best:
                    best = score
                    keep_policy(learner.averaged, row)
            log.append(row)
            finished = learner.state(), len(log)
            board.add(row)
            # After a crash, a log without the kept policy's score would let a worse one win.
            is_kept = row["validation_score"] == best
            if is_kept or time.monotonic() - saved_at > _SAVE_INTERVAL_S:
                store.save_state(out, finished[0], log)
                saved_at = time.monotonic()
            if progress:
                progress(min(spent, 1), row)
    except FloatingPointError as error:
        raise InputError(
            f"{out}: iteration {len(log) + 1}: {error}; the best policy so far is unharmed. "
            "Check the objective and the features, or lower the learning rate"
        ) from None
    finally:
        if finished[1]:
            store.save_state(out, finished[0], log[: finished[1]])


def _validation_is_due(log: Sequence[LogRow], interval: float) -> bool:
    """Validate early, so that a policy exists, then ever more rarely, and then at even steps."""
    decisions = 0
    for since, row in enumerate(reversed(log)):
        if not isnan(row["validation_score"]):
            is_worth_it = decisions >= interval / 4 or interval < _CHEAP_INTERVAL
            return decisions >= interval or (since >= max(2 * row["iteration"], 4) and is_worth_it)
        decisions += row["decisions"]
    share = 1 if log[-1]["phase"] == "imitation" else (interval >= _CHEAP_INTERVAL) / 16
    return len(log) >= 2 and decisions >= share * interval


def _starting_policy(recipe: Recipe) -> Policy:
    assert recipe.start_from
    policy = load_policy(
        SchedulerName.parse(recipe.start_from).policy_folder or Path(recipe.start_from)
    )
    for key in ("features", "network", "embedding_width", "hidden_width", "message_passing"):
        theirs, ours = getattr(policy.architecture, key), getattr(recipe, key)
        if theirs > ours if key.endswith("width") else theirs != ours:
            raise InputError(f"start_from: that policy has {key} = {theirs}, and this run {ours}")
    return policy


def _fingerprint(scenarios: Sequence[Scenario]) -> str:
    """Cover only what the user chose: episode lengths follow `tuned`, whose defaults may change."""
    digest = hashlib.sha256()
    for scenario in (each.for_training() for each in scenarios):
        digest.update(packed(scenario.workload).stages["nominal"].tobytes())
        # Without the defaults, so that a setting added later leaves old runs resumable.
        cluster = scenario.cluster.model_dump_json(exclude_defaults=True)
        arrivals = repr(scenario.arrivals).replace(", pattern=()", "")
        digest.update(f"{arrivals} {cluster}".encode())
    return digest.hexdigest()[:16]


def _check_same_run(out: Path, recipe: Recipe, seed: int, fingerprint: str) -> None:
    run = read_run_file(out)
    before, now = run.recipe.model_dump() | {"seed": run.seed}, recipe.model_dump() | {"seed": seed}
    for key in (key for key in now if before[key] != now[key]):
        raise InputError(f"{out}: was started with {key} = {before[key]}, not {now[key]}")
    if run.scenarios != fingerprint:
        raise InputError(f"{out}: was started on another workload, arrivals or cluster")


def _check_device(device: str, backend: Backend) -> None:
    if device != "cpu" and device.partition(":")[0] != "cuda":
        raise InputError(f"the device must be cpu or cuda, not {device!r}")
    if device != "cpu" and not backend.is_local:
        raise InputError(f"device {device}: workers on Ray use the CPU")
    if device != "cpu" and not torch.cuda.is_available():
        raise InputError(f"device {device}: this installation of torch finds no CUDA GPU")


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Threads would compete with the workers, and make sums depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
