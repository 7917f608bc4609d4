"""A training run from start to end: setting up, iterating, validating and saving."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from math import inf, isnan, nan
from pathlib import Path
from typing import Any, NamedTuple

import torch

from agents._actor.familiarity import ranges_of
from agents._actor.policy import Policy, Weights
from agents._objectives import objectives_for
from agents._training import folder as store
from agents._training.cases import best_on, plan_cases
from agents._training.iteration import Worker, iterate
from agents._training.learner import Learner
from agents._training.losses import Loss, Ppo, Reinforce
from agents._training.recipe import PRESETS, Recipe
from agents._training.record import RUN_FILE, START, LogRow, RunFile, read_run_file
from agents._training.start import new_network, settled, starting_network
from agents._training.time_based_baseline import Baseline, TimeBasedBaseline
from agents._training.validation import Validator
from agents.registry import make_scheduler
from agents.user_code import make_user_object
from agents.workers.backend import Backend
from agents.workers.pool import Workers
from sched_sim import Scenario, Scheduler
from sched_sim.objectives import MeanJct, Objective
from sched_sim.runs import packed
from workloads import InputError

_DEFAULT_MINUTES = 10.0
_SAVE_INTERVAL_S = 20
_RIVALS = ("fair", "sjf-cp", "srpt", "cfq", "tuned", "learned")
_LABELS = {
    "tail": "age-weighted JCT (s)",
    "jct": "mean JCT (s)",
    "makespan": "makespan (s)",
    "slowdown": "mean slowdown",
}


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
    def part(name: str, own: object, base: type, built_in: Mapping[str, object]) -> Any:
        if own is not None:
            if not isinstance(own, base):
                raise InputError(f"{own!r} is no instance of a subclass of {base.__name__}")
            return own
        if name.startswith("object:"):
            raise InputError(f"the run was started from Python with an {name}; pass it again")
        if base is Scheduler:
            return make_scheduler(name)
        return built_in.get(name) or make_user_object(name, base)

    losses = {"ppo": Ppo(recipe.clip_range), "reinforce": Reinforce()}
    baselines = {"time-based": TimeBasedBaseline(recipe.discount_horizon, recipe.critic_horizon)}
    return (
        part(recipe.algorithm, given.loss, Loss, losses),
        part(recipe.baseline, given.baseline, Baseline, baselines),
        part(recipe.teacher, given.teacher, Scheduler, {}),
    )


def run_training(
    scenarios: Sequence[Scenario],
    out: Path,
    recipe: Recipe,
    parts: Parts,
    budget: Budget,
    *,
    backend: Backend,
    device: str,
    origin: Mapping[str, Any],
    progress: Callable[[float, LogRow], None] | None,
    started: float,
) -> None:
    """The caller holds the folder."""
    _check_device(device, backend)
    seed, fingerprint = scenarios[0].seed, _fingerprint(scenarios)
    run = read_run_file(out) if (out / RUN_FILE).exists() else None
    if run:
        _check_same_run(out, run, recipe, seed, fingerprint)
        recipe = run.recipe
    if not (budget.minutes or budget.iterations):
        budget = Budget(run.minutes, run.iterations) if run else budget
    if not (budget.minutes or budget.iterations):
        budget = Budget(_DEFAULT_MINUTES, None)
    if recipe.objective != "tail" and recipe.changes().get("ageing"):
        raise InputError(f"ageing goes with the objective tail, not {recipe.objective}")
    objectives = objectives_for(parts.objective or recipe.objective, scenarios, recipe.ageing)
    recipe = recipe if run else settled(recipe, bool(objectives[0].signal_weight))
    loss, baseline, teacher = _parts_of(recipe, parts)
    state, log = store.load_state(out)
    network = new_network(recipe, seed) if state else starting_network(recipe, seed)
    cases = plan_cases(scenarios, recipe, objectives)
    learner = Learner(recipe, network, loss.single_step, [case.size for case in cases])
    if state:
        learner.restore(state)
    teachers = [make_scheduler(name) for name in recipe.teachers] or [teacher]
    chosen = [best_on(case, teachers) for case in cases]
    worker = Worker(recipe, cases, loss, baseline, chosen, seed, device)
    if run and run.chooses_by_mean:
        cases = [replace(case, objective=MeanJct()) for case in cases]
    with Workers(worker, backend, most=recipe.groups) as pool, _one_torch_thread():
        validator = Validator(pool, cases, recipe.groups)
        run = run or RunFile(
            recipe=recipe,
            seed=seed,
            scenarios=fingerprint,
            score_label=_score_label(recipe.objective, is_mix=len(cases) > 1),
            baselines={
                name: validator.score(rival)
                for name, rival in _rivals(recipe, teacher, learner.averaged).items()
            },
            origin=dict(origin),
        )
        store.write_run_file(out, run.model_copy(update=asdict(budget)))
        trained_on = ranges_of(scenarios)
        about = {"recipe": recipe.model_dump(), "seed": seed, **origin}

        def keep_policy(weights: Weights, row: LogRow) -> None:
            when = {key: row[key] for key in ("iteration", "minutes", "validation_score")}
            Policy(recipe.architecture, weights, trained_on).save(out, about | when)

        if START in run.baselines and not state:
            row = {"iteration": 0, "minutes": 0, "validation_score": run.baselines[START]}
            keep_policy(learner.averaged, row)
        started -= 60 * log[-1]["minutes"] if log else 0
        _iterate(out, learner, log, pool, validator, budget, keep_policy, progress, started)


def _rivals(recipe: Recipe, teacher: Scheduler, start: Weights) -> dict[str, Weights | Scheduler]:
    names = [name for name in _RIVALS if name != recipe.start_from]
    rivals: dict[str, Weights | Scheduler] = {name: make_scheduler(name) for name in names}
    if recipe.start_from:
        rivals[START] = start
    if recipe.imitate and not recipe.teachers:
        rivals[recipe.teacher] = teacher
    return rivals


def _score_label(objective: str, is_mix: bool) -> str:
    label = _LABELS.get(objective, objective)
    return f"{label.removesuffix(' (s)')} / fair's" if is_mix else label


def _iterate(
    out: Path,
    learner: Learner,
    log: list[LogRow],
    pool: Workers[Worker],
    validator: Validator,
    budget: Budget,
    keep_policy: Callable[[Weights, LogRow], None],
    progress: Callable[[float, LogRow], None] | None,
    started: float,
) -> None:
    scores = [row["validation_score"] for row in log]
    scores.append(read_run_file(out).baselines.get(START, nan))
    best = min((score for score in scores if not isnan(score)), default=inf)
    minutes, saved_at = log[-1]["minutes"] if log else 0.0, time.monotonic()
    finished = learner.state(), len(log)  # one value, so Ctrl-C cannot come between its two parts
    board = store.Board(out, len(log) + 1)
    try:
        while budget.spent(len(log), minutes) < 1:
            figures = iterate(learner, pool, len(log), budget.schedule(log))
            minutes = (time.monotonic() - started) / 60
            row = {"iteration": len(log) + 1, "minutes": minutes, **figures}
            row["validation_score"] = nan
            spent = budget.spent(len(log) + 1, minutes)
            so_far = [*log, row]
            will_imitate = learner.imitates(budget.schedule(so_far))
            ends_imitation = row["phase"] == "imitation" and not will_imitate
            if spent >= 1 or ends_imitation or validator.is_due(so_far):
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


def _check_same_run(out: Path, run: RunFile, recipe: Recipe, seed: int, fingerprint: str) -> None:
    """What is not asked for stays as it was, even if the defaults have changed since."""
    before = run.recipe.model_dump() | {"seed": run.seed}
    asked = recipe.changes() | {"seed": seed}
    # The run's own recipe has these filled in, and an earlier release's preset had other values.
    asked.pop("columns", None)
    if recipe.start_from:
        asked.pop("imitate", None)
    for key, value in asked.items():
        if value != before[key] and value != PRESETS[recipe.preset].get(key):
            raise InputError(f"{out}: was started with {key} = {before[key]}, not {value}")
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
