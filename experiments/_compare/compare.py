"""Running several schedulers on the same job sequences."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from agents import SCHEDULERS, make_scheduler
from agents.names import SchedulerName
from agents.registry import resolve
from agents.workers.pool import WorkerChoice, available_cores
from experiments._compare.descriptions import describe, estimates_of
from experiments._compare.entrants import Schedulers, by_label
from experiments._compare.labels import has_label, labels_of, stage_names_of
from experiments._compare.metrics import Metrics, metrics_named
from experiments._compare.outcome import load_compiled_code
from experiments._compare.results import Results, Setup
from experiments._compare.runner import Runner
from experiments._compare.yardsticks import alone_jcts_s, lower_bounds_s
from experiments._config.settings import Config, check_label
from experiments._systems.lookup import SYSTEM_SETTINGS, system_of
from sched_sim import Scenario, Scheduler
from workloads import Fixed, InputError, Replay
from workloads.io.errors import located, unknown_name, warn_about

_DEFAULT_SEQUENCES = 10
_MOST_NAMED_JOBS = 20
_FOLLOW_POOLS = ("fair", "spark-fair")

Parameters = Mapping[str, Mapping[str, Any]]


def run_comparison(
    scenario: Scenario,
    schedulers: Schedulers | None = None,
    *,
    sequences: int | Iterable[int] | None = None,
    workers: WorkerChoice = None,
    parameters: Parameters | None = None,
    baseline: str | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    warm_up: float = 0.0,
    by: Sequence[str] = (),
    metrics: Metrics = (),
    progress: Callable[[float], None] | None = None,
) -> Results:
    """See `experiments.compare`."""
    groups = {name: tuple(map(str, members)) for name, members in (groups or {}).items()}
    entrants = _entrants(scenario, schedulers, groups)
    names = list(entrants)
    named = {label: each for label, each in entrants.items() if isinstance(each, str)}
    methods = [name for name in names if not any(name in group for group in groups.values())]
    own = system_of(scenario.workload).baseline(scenario)
    usual = [m for name in (own, "fair") for m in methods if named.get(m, m) == name]
    baseline = baseline or [*usual, *methods, *groups][0]
    if baseline not in (*names, *groups):
        raise InputError(unknown_name("baseline", baseline, (*names, *groups)))
    if not 0 <= warm_up < 1:
        raise InputError(f"the warm-up is a share from 0 up to 1, not {warm_up}")
    if warm_up and not scenario.load:
        warn_about("warm-up", ["all jobs arrive at once, so none is left out"])
    by = breakdowns(scenario, by)
    warn_about_pools(scenario, [named.get(name, name) for name in names])
    numbers = sequence_numbers(scenario, sequences)
    functions = metrics_named(metrics)
    given = {label: each for label, each in entrants.items() if isinstance(each, Scheduler)}
    settings = {label: SYSTEM_SETTINGS[n] for label, n in named.items() if n in SYSTEM_SETTINGS}
    to_build = {label: name for label, name in named.items() if label not in settings}
    built = {**given, **build_schedulers(scenario, to_build, parameters or {}, workers)}
    scenarios = dict.fromkeys(names, scenario)
    for name, setting in settings.items():
        scenarios[name], built[name] = setting.apply(scenario)
    runner = Runner(scenarios, {name: built[name] for name in names}, numbers, functions)
    finished = {}
    for name, number, run in runner.run_all(workers):
        finished[name, number] = run
        if progress:
            progress(len(finished) / len(names) / len(numbers))
    setup = setup_of(scenario, numbers, runner.schedulers, by)
    more: dict[str, object] = {"baseline": baseline, "groups": groups, "warm_up": warm_up}
    more["own_scheduler"] = next((m for m in names if named.get(m) == own), own) if own else None
    more["named"] = {label: name for label, name in named.items() if label != name}
    more["instructions"] = {name: setting.instruction for name, setting in settings.items()}
    if not (scenario.processes or scenario.sources):  # which may change the jobs and the cluster
        more["lower_bounds_s"] = lower_bounds_s(scenario, setup.labels.picks, numbers)
        more["alone_jcts_s"] = alone_jcts_s(scenario, setup.labels.picks, numbers[0])
    runs = {name: [finished[name, number] for number in numbers] for name in names}
    sources = {name: (scenarios[name], built[name]) for name in names}
    results = Results(setup.model_copy(update=more), runs, sources)
    results.warn_about_backlogs()
    return results


def compare_as_configured(
    scenario: Scenario,
    config: Config,
    workers: WorkerChoice,
    progress: Callable[[float], None],
    only_sequence: int | None = None,
) -> Results:
    settings = dict(config.compare)
    for name in config.compare.schedulers or ():
        if name not in SYSTEM_SETTINGS:
            resolve(name)  # a config spells its paths out, so that they can be moved with it
    entrants = _entrants(scenario, config.compare.schedulers, config.compare.groups)
    settings["schedulers"] = list(entrants)
    settings["parameters"] = parameters_in_use(config, settings["schedulers"])
    if only_sequence is not None:
        settings["sequences"] = [only_sequence]
    return run_comparison(scenario, workers=workers, progress=progress, **settings)


def parameters_in_use(config: Config, names: Sequence[str]) -> Parameters:
    """A config may hold parameters of schedulers that are not run, but not misspelt ones."""
    for name in config.parameters.keys() - set(names):
        with located("parameters"):
            make_scheduler(name, None, config.parameters[name])
        warn_about("parameters", [f"{name} is not run, so its parameters have no effect"])
    return {name: values for name, values in config.parameters.items() if name in names}


def default_schedulers(scenario: Scenario) -> list[str]:
    system = system_of(scenario.workload)
    if for_pools := system.pool_schedulers(scenario):
        return for_pools
    packers = ["tetris", "graphene"] if len(scenario.cluster.classes) > 1 else []
    usual = ["fifo", "fair", "srpt", "cfq", *packers, "tuned", "learned"]
    if scenario.cluster.network:
        usual = ["fifo", "fair", "srpt", "cfq", "heft", "peft", "tuned", "learned"]
    if own := system.baseline(scenario):
        return list(dict.fromkeys([own, *system.settings_to_try(scenario), *usual]))
    return usual


def breakdowns(scenario: Scenario, by: Sequence[str]) -> tuple[str, ...]:
    """Check the fields to show results by. A cluster with pools is shown by pool, unless told."""
    fields = [by] if isinstance(by, str) else by
    if not fields and system_of(scenario.workload).pool_schedulers(scenario):
        fields = ["pool"]
    with located("by"):
        for field in fields:
            if not has_label(scenario, check_label(field)):
                raise InputError(f"no job of {scenario.workload.name} names its {field}")
    return tuple(dict.fromkeys(fields))


def warn_about_pools(scenario: Scenario, names: Sequence[str]) -> None:
    for_pools = system_of(scenario.workload).pool_schedulers(scenario)
    ignoring = [
        n for n in names if SchedulerName.parse(n).base in SCHEDULERS and n not in _FOLLOW_POOLS
    ]
    is_the_usual_contrast = ignoring == for_pools[:1] and len(names) > 1
    if for_pools and ignoring and not is_the_usual_contrast:
        followers = f"only {' and '.join(_FOLLOW_POOLS)} follow them"
        warn_about("pools", [f"have no effect on {', '.join(ignoring)}: {followers}"])
    if "spark-fair" in names and not scenario.cluster.reclaim:
        warn_about("spark-fair", ["Spark shares out again after every task; add --reclaim"])


def sequence_numbers(scenario: Scenario, sequences: int | Iterable[int] | None) -> list[int]:
    """By default: all fixed sequences, one replay, or ten that are drawn."""
    arrivals = scenario.arrivals
    if isinstance(sequences, Iterable):
        numbers = [int(number) for number in sequences]
    elif sequences is not None and not isinstance(sequences, Integral):
        raise InputError(f"sequences must be a count or a list of numbers, not {sequences!r}")
    elif isinstance(arrivals, Fixed):
        numbers = sorted(arrivals.sequences)
        if sequences is not None and sequences > len(numbers):
            raise InputError(f"{sequences} sequences are asked for; the file has {len(numbers)}")
        numbers = numbers if sequences is None else numbers[: max(sequences, 0)]
    else:
        usual = 1 if isinstance(arrivals, Replay) else _DEFAULT_SEQUENCES
        numbers = list(range(usual if sequences is None else sequences))
    if not numbers or len(set(numbers)) < len(numbers):
        raise InputError("give at least one sequence, and none twice")
    scenario.sequence(min(numbers))
    return numbers


def build_schedulers(
    scenario: Scenario,
    names: Sequence[str] | Mapping[str, str],
    parameters: Parameters,
    workers: WorkerChoice,
) -> dict[str, Scheduler]:
    """Build them, by label or else by name. All begin to compile before any is fitted."""
    names = names if isinstance(names, Mapping) else {name: name for name in names}
    if isinstance(workers, int) and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    if unknown := parameters.keys() - set(names):
        raise InputError(f"parameters: {unknown_name('scheduler', min(unknown), names)}")
    for label, name in names.items():
        resolve(name)
        load_compiled_code(make_scheduler(name, None, parameters.get(label)))
    if workers is None and available_cores() <= 2:
        workers = 1  # starting two takes as long as they save on a search
    return {
        label: make_scheduler(name, scenario, parameters.get(label), workers=workers)
        for label, name in names.items()
    }


def configured_schedulers(
    scenario: Scenario, config: Config, names: Sequence[str], workers: WorkerChoice = 1
) -> dict[str, Scheduler]:
    return build_schedulers(scenario, names, parameters_in_use(config, names), workers)


def setup_of(
    scenario: Scenario,
    numbers: Sequence[int],
    schedulers: Mapping[str, Scheduler],
    by: tuple[str, ...] = (),
) -> Setup:
    system, charted = system_of(scenario.workload), scenario.sequence(numbers[0])
    named = range(len(charted) if len(charted) <= _MOST_NAMED_JOBS else 0)
    return Setup(
        seed=scenario.seed,
        description=describe(scenario),
        estimates=estimates_of(scenario),
        notes=scenario.workload.notes,
        warnings=scenario.workload.warnings,
        cluster=scenario.cluster,
        sequences=tuple(numbers),
        job_names=tuple(charted.job(number).name for number in named),
        stage_names=stage_names_of(charted),
        parameters={name: _parameters(scheduler) for name, scheduler in schedulers.items()},
        baseline=next(iter(schedulers)),
        system=system.name,
        own_scheduler=system.baseline(scenario),
        by=by,
        labels=labels_of(scenario, numbers),
    )


def _parameters(scheduler: Scheduler) -> dict[str, Any]:
    values = getattr(scheduler, "parameters", None)
    if not isinstance(values, Mapping):
        return {}
    return {
        str(key): value if isinstance(value, int | float | str) else str(value)
        for key, value in values.items()
    }


def _entrants(
    scenario: Scenario, schedulers: Schedulers | None, groups: Mapping[str, Sequence[str]]
) -> dict[str, str | Scheduler]:
    """All that are run, by label. The members of groups need not be listed."""
    if schedulers is None:
        own = system_of(scenario.workload).baseline(scenario)
        schedulers = [own or "fair"] if groups else default_schedulers(scenario)
    entrants = by_label(schedulers)
    members = by_label([member for group in groups.values() for member in group])
    entrants |= {label: each for label, each in members.items() if label not in entrants}
    for name, group in groups.items():
        if name in entrants or not group:
            raise InputError(f"the group {name!r} needs members, and a name that no scheduler has")
    if not entrants:
        raise InputError("name at least one scheduler")
    return entrants
