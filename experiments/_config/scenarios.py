"""Turning settings into scenarios."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agents.user_code import load_user_function
from experiments._config.files import Override, read_config
from experiments._config.pools import merged, read_pools
from experiments._config.settings import (
    ArrivalSettings,
    ScenarioSettings,
    SignalSettings,
    WorkloadSettings,
)
from experiments._config.shaping import shaped, shaped_for_training
from experiments._systems.apart import Part, is_apart, with_parts
from experiments._systems.lookup import system_of
from experiments._systems.recorded_cluster import (
    recorded_initial_slots,
    slots_per_executor,
    with_usual_timing,
)
from sched_sim import Cluster, Pool, Scenario, Signal
from workloads import (
    GENERATED,
    Arrivals,
    InputError,
    Job,
    Poisson,
    Replay,
    Workload,
    generate,
    load,
    load_arrivals,
    with_slowdown,
)
from workloads.edit.selectors import label_of
from workloads.edit.stretch import stretched
from workloads.io.errors import counted, located, quoted, unknown_name, warn_about

_DEFAULT_SOURCE = "tpch"
_STAND_IN = "synthetic"  # its jobs are about as long as those of Decima's profiles
_STREAM_JOBS = 200
_STREAM_LOAD = 0.4  # nominal: the true load is higher
_RECORDED_LOAD = 0.7  # recordings have no move delay, and few levels to slow down at
_DECIMA_GAP_S = 25.0
_FEWEST_JOBS_WITH_A_RATE = 100  # a shorter recording is a burst, not a load
_IDLE_LOAD = 0.01

Reader = Callable[[str, str | None], Workload]  # takes the source and its format


def load_scenario(
    config: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> Scenario:
    """Build the scenario of a TOML file or a shipped config, or else that of the defaults.

    `settings` override it, as in `{"cluster.executors": 100}`.
    """
    overrides = [
        Override(tuple(key.split(".")), str(value) if isinstance(value, Path) else value, key)
        for key, value in (settings or {}).items()
    ]
    return ScenarioBuilder().build(read_config(config, overrides))


class ScenarioBuilder:
    """Reads each source once, however many scenarios use it. Doubts become InputWarnings."""

    def __init__(self, reader: Reader | None = None) -> None:
        self._reader = reader or (lambda source, format: load(source, format=format))
        self._sources: dict[tuple[str, str | None, int], Workload] = {}
        self._workloads: dict[WorkloadSettings, tuple[Workload, Workload | None]] = {}
        self._signals: dict[SignalSettings, Signal] = {}

    def build(self, settings: ScenarioSettings) -> Scenario:
        workload, training = self.workloads(settings.workload)
        scenario = self._on_one_cluster(settings, workload, training)
        _warn_about_slots(scenario)
        if runs_apart(settings, scenario):
            system = system_of(workload)
            parts = [self._part(settings, each) for each in system.applications(workload)]
            if len(parts) > 1 or parts[0].cluster != scenario.cluster:
                return with_parts(scenario, map(Part, parts))
        _warn_about_cores(settings.cluster, scenario)
        if _has_a_rate(scenario):
            _warn_about_load(scenario)
        return scenario

    def _part(self, settings: ScenarioSettings, workload: Workload) -> Scenario:
        part = self._on_one_cluster(settings, workload, None)
        return part if is_size_given(settings.cluster) else system_of(workload).as_logged(part)

    def _on_one_cluster(
        self, settings: ScenarioSettings, workload: Workload, training: Workload | None
    ) -> Scenario:
        arrivals = _arrivals(settings.arrivals, workload)
        system = system_of(workload)
        cluster = system.complete_cluster(_cluster(settings, workload), workload)
        workload = system.on_slots(workload, cluster.executors or workload.executors)
        if settings.signal:
            cluster = cluster.model_copy(update={"signal": self._signal(settings.signal)})
        processes, sources = (
            [load_user_function(name, "simulation") for name in names]
            for names in (settings.processes, settings.sources)
        )
        return Scenario(
            workload,
            arrivals,
            cluster,
            settings.seed,
            training,
            processes=processes,
            sources=sources,
        )

    def workloads(self, settings: WorkloadSettings) -> tuple[Workload, Workload | None]:
        """Return the jobs to test on, and those to fit on if they differ."""
        if settings not in self._workloads:
            self._workloads[settings] = self._test_and_training(settings)
        return self._workloads[settings]

    def unfiltered(self, settings: WorkloadSettings) -> Workload:
        source = settings.source or (_STAND_IN if settings.intended else _DEFAULT_SOURCE)
        return self._read(source, settings.format, settings.seed)

    def _test_and_training(self, settings: WorkloadSettings) -> tuple[Workload, Workload | None]:
        if settings.source is None and settings.intended:
            stand_in = f"the built-in `{_STAND_IN}` stands in. Name the source with --workload"
            warn_about("workload", [f"this config is meant for {settings.intended}; {stand_in}"])
        workload = shaped(_as_assumed(self.unfiltered(settings), settings), settings)
        if settings.training_source is not None:
            training = self._read(settings.training_source, None, settings.seed)
            return workload, shaped_for_training(_as_assumed(training, settings), settings)
        if settings.test_fraction:
            training, test = workload.split(settings.test_fraction, settings.seed)
            return test, training
        return workload, None

    def _signal(self, settings: SignalSettings) -> Signal:
        if settings not in self._signals:
            with located("signal"):
                self._signals[settings] = Signal.read(**settings.model_dump(exclude_none=True))
        return self._signals[settings]

    def _read(self, source: str, format: str | None, seed: int) -> Workload:
        if (key := (source, format, seed)) not in self._sources:
            is_drawn = source in GENERATED and format is None
            workload = generate(source, seed=seed) if is_drawn else self._reader(source, format)
            warn_about(workload.name, workload.warnings)
            self._sources[key] = workload
        return self._sources[key]


def is_size_given(cluster: Cluster) -> bool:
    return bool(cluster.executors or cluster.classes or cluster.autoscaler or cluster.capacity)


def runs_apart(settings: ScenarioSettings, scenario: Scenario) -> bool:
    """Recorded applications share a cluster only if the user asks, or sets up what implies it."""
    chosen, system = settings.workload, system_of(scenario.workload)
    if chosen.shared or chosen.overlay or chosen.start or scenario.processes or scenario.sources:
        return False
    applications = system.applications(scenario.workload)
    has_pools = len(applications) > 1 and system.pool_schedulers(scenario)
    return isinstance(scenario.arrivals, Replay) and bool(applications) and not has_pools


def _as_assumed(workload: Workload, settings: WorkloadSettings) -> Workload:
    if (factor := settings.stretch) != 1:
        jobs = [replace(j, stages=[stretched(s, factor) for s in j.stages]) for j in workload.jobs]
        workload = replace(workload, jobs=jobs, name=f"{workload.name} stretched {factor:g} times")
    if settings.slowdown:
        workload = with_slowdown(workload, settings.slowdown)
    if slack := settings.deadline_factor:
        jobs = [_with_deadline(job, slack, workload.executors) for job in workload.jobs]
        workload = replace(workload, jobs=jobs)
    if settings.memory == "random":
        return workload.with_random_memory(settings.seed)
    return workload.with_scaled_memory() if settings.memory == "scaled" else workload


def _with_deadline(job: Job, factor: float, executors: int) -> Job:
    """It follows the workload's own cluster, so that it is the same on one of any size."""
    deadline_s = max(factor * max(job.critical_path_s, job.work_s / executors), 1e-6)
    return replace(job, attributes={"deadline_s": round(deadline_s, 6), **job.attributes})


def _refuse_idle_limits(cluster: Cluster, workload: Workload) -> None:
    """A misspelt name would give a what-if in which nothing has changed."""
    held = {name for job in workload.jobs for stage in job.stages for name in stage.holds}
    held |= {job.limit for job in workload.jobs if job.limit} | {k.name for k in workload.limits}
    for limit in cluster.limits:
        if limit.name not in held:
            raise InputError(f"{workload.name}: {unknown_name('limit', limit.name, sorted(held))}")


def _cluster(settings: ScenarioSettings, workload: Workload) -> Cluster:
    """Add the pools of the file and of assignments, and scale as the recorded executors do."""
    cluster = settings.cluster
    if cluster.limits and not settings.sources and not settings.processes:
        _refuse_idle_limits(cluster, workload)
    pools = [*(read_pools(settings.pools_file) if settings.pools_file else ()), *cluster.pools]
    are_assigned = settings.workload.assign or settings.workload.pool_by
    if pools or are_assigned:
        used = dict.fromkeys(label_of(job, "pool") for job in workload.jobs)
        pools = [*merged([*pools, *(Pool(name=name) for name in used if name and are_assigned)])]
        if empty := [pool.name for pool in pools if pool.name not in (*used, "default")]:
            which = f"{counted(len(empty), 'pool')}, such as {quoted(empty[0])}"
            warn_about("pools", [f"no job is in {which}; --assign puts jobs in a pool"])
        cluster = cluster.model_copy(update={"pools": tuple(pools)})
    if not cluster.autoscaler:
        return cluster
    autoscaler = with_usual_timing(cluster.autoscaler, workload)
    if "step" not in autoscaler.model_fields_set:
        step = slots_per_executor(workload)
        start = cluster.executors or sum(kind.count for kind in cluster.classes)
        if any(size % step for size in (autoscaler.minimum, autoscaler.maximum, start)):
            cause = f"its sizes are no multiples of the {step} task slots of a Spark executor"
            warn_about("autoscaler", [f"{cause}, so it adds and removes single task slots"])
        else:
            autoscaler = autoscaler.model_copy(update={"step": step})
    initial = None if cluster.classes else recorded_initial_slots(autoscaler, workload)
    update = {"autoscaler": autoscaler, "executors": cluster.executors or initial}
    return cluster.model_copy(update=update)


def _arrivals(settings: ArrivalSettings, workload: Workload) -> Arrivals:
    if settings.file is not None:
        return load_arrivals(settings.file, workload)
    is_pool = workload.format in ("built-in", "decima", "recording")
    if settings.replay or not (settings.are_drawn or is_pool):
        return Replay() if settings.dependent else Replay(dependent=False)
    drawn = partial(Poisson, settings.jobs or _STREAM_JOBS, pattern=settings.pattern)
    if settings.interarrival_s is not None or settings.load is not None:
        return drawn(settings.interarrival_s, settings.load)
    if workload.format == "decima":
        return drawn(interarrival_s=_DECIMA_GAP_S)
    return drawn(load=_RECORDED_LOAD if workload.format == "recording" else _STREAM_LOAD)


def _has_a_rate(scenario: Scenario) -> bool:
    """Jobs that wait for each other arrive more slowly on a smaller cluster, and do not pile up."""
    if not isinstance(scenario.arrivals, Replay):
        return True
    jobs = len(scenario.workload.jobs)
    return jobs - len(scenario.sequence().predecessors) >= _FEWEST_JOBS_WITH_A_RATE


def _warn_about_slots(scenario: Scenario) -> None:
    recorded = scenario.workload.recorded_cluster
    if recorded and recorded.executors == scenario.cluster.executors != recorded.slots:
        cause = (
            f"this counts task slots, and the log's {recorded.executors:,} Spark executors "
            f"had {recorded.slots:,} of them; did you mean --executors {recorded.slots}?"
        )
        warn_about("executors", [cause])


def _warn_about_cores(given: Cluster, scenario: Scenario) -> None:
    recorded = {each.cores_per_slot for each in scenario.workload.applications}
    if len(recorded) > 1 and not given.cores_per_slot:
        used = f"core-hours count {scenario.cluster.cores_per_slot:g} a slot, as in the largest"
        warn_about("spark.task.cpus", [f"differs between the applications; {used}"])


def warn_about_idleness(scenario: Scenario) -> None:
    """Logs from different days make a replay in which no scheduler has a choice to make."""
    is_shared = isinstance(scenario.arrivals, Replay) and not is_apart(scenario)
    if is_shared and 0 < scenario.load < _IDLE_LOAD:
        cause = f"as recorded, the jobs use under {_IDLE_LOAD:.0%} of the cluster's time"
        remedy = "start all applications at once with --overlay, or draw jobs with --load"
        warn_about("load", [f"{cause}, so schedulers may hardly differ; {remedy}"])


def warn_about_fitting(scenario: Scenario) -> None:
    """Fitting draws independent arrivals, so even a long chain of jobs has a rate there."""
    is_long = len(scenario.workload.jobs) >= _FEWEST_JOBS_WITH_A_RATE
    if scenario.training_workload or (is_long and not _has_a_rate(scenario)):
        _warn_about_load(scenario.for_training())
    warn_about_idleness(scenario)
    if system_of(scenario.workload).pool_schedulers(scenario):
        warn_about("pools", ["are not followed by policies or by `tuned`"])


def _warn_about_load(scenario: Scenario) -> None:
    cluster, demand = scenario.cluster, scenario.load
    if cluster.stragglers:
        demand *= 1 + cluster.stragglers.chance * (cluster.stragglers.factor - 1)
    if cluster.failures:
        demand *= 1 + cluster.failures.mean_repair_s / cluster.failures.mean_time_to_failure_s
    if round(demand, 9) >= 1:
        size = "its starting size" if cluster.capacity else "it"
        cause = f"work arrives at {demand:,.0%} of what {size} can do, so the backlog will grow"
        warn_about("load", [f"the cluster cannot sustain this load: {cause}"])
