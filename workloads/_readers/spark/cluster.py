"""The executors of an application, and how many tasks of each resource profile they hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from workloads._readers.spark import events
from workloads._readers.spark.settings import Settings
from workloads.recorded import RecordedCluster

DEFAULT_PROFILE = 0

_LOCAL_MASTER = re.compile(r"local(?:\[\s*([0-9]{1,5})\s*(?:,\s*[0-9]+\s*)?\])?")
_ROUNDING = 1e-9

Steps = list[tuple[int, int]]  # the time in ms, and the slots from then on


@dataclass(frozen=True, slots=True)
class _Kind:
    """What an executor has. `resources` are those beside its cores, such as GPUs."""

    cores: int
    profile: int = DEFAULT_PROFILE
    resources: tuple[tuple[str, float], ...] = ()


class ExecutorHistory:
    """Follows executors as they come and go.

    A slot is what the smallest task needs that an executor may run, and a larger task takes
    several. That is known only once all stages are in `profiles_used`.
    """

    def __init__(self, settings: Settings) -> None:
        self.added: set[str] = set()
        self.used: set[str] = set()
        self.profiles_used = {DEFAULT_PROFILE}
        self.default_slots = 0  # for tasks of the default profile, at present
        self._settings = settings
        self._profiles: dict[int, events.ResourceProfileAdded] = {}
        self._known_needs: dict[int, dict[str, float]] = {}
        self._present: dict[str, _Kind] = {}
        self._seen: dict[int, Counter[_Kind]] = defaultdict(Counter)  # by profile
        self._changes: list[tuple[int, _Kind, int]] = []  # the time in ms, and 1 or -1

    def add_profile(self, profile: events.ResourceProfileAdded) -> None:
        self._profiles[profile.profile_id] = profile
        self.settings_changed()

    def settings_changed(self) -> None:
        self._known_needs.clear()

    def add(self, event: events.ExecutorAdded) -> None:
        self.remove(event.executor_id, event.timestamp)
        info = event.executor_info
        resources = self._settings.amounts("executor") if not info.profile_id else {}
        if profile := self._profiles.get(info.profile_id):
            resources |= {name: r.amount for name, r in profile.executor_resource_requests.items()}
        resources |= {name: len(held.addresses) for name, held in info.resources.items()}
        kind = _Kind(info.total_cores, info.profile_id, tuple(sorted(resources.items())))
        self.added.add(event.executor_id)
        self._present[event.executor_id] = kind
        self._seen[kind.profile][kind] += 1
        self._change(event.timestamp, kind, 1)

    def remove(self, executor: str, at_ms: int) -> None:
        if kind := self._present.pop(executor, None):
            self._change(at_ms, kind, -1)

    def slot_changes(self, profile: int | None = None) -> list[tuple[int, int]]:
        """(time in ms, change in slots), of all executors or those of one profile."""
        slots = self._slots_by_kind()
        changes = [
            (at_ms, sign * slots[kind])
            for at_ms, kind, sign in self._changes
            if profile in (None, kind.profile)
        ]
        return sorted(changes, key=lambda change: change[0])

    def timeline(self, first_ms: int, last_ms: int) -> Steps:
        """The slots from `first_ms` to before `last_ms`."""
        steps = self._steps(first_ms, last_ms, None)
        if any(slots for _, slots in steps):
            return steps
        # The log names no executors, or their times cannot be right.
        return [(first_ms, peak.slots)] if (peak := self.peak()) else []

    def class_timelines(self, first_ms: int, last_ms: int) -> dict[str, Steps]:
        named = ((self.runs_on(profile), profile) for profile in sorted(self._seen))
        return {name: self._steps(first_ms, last_ms, profile) for name, profile in named if name}

    def peak(self) -> RecordedCluster | None:
        """The executors at the moment when they had the most cores."""
        cores = most = count = 0
        for position, (_, kind, sign) in enumerate(self._changes, 1):
            if (cores := cores + sign * kind.cores) > most:
                most, count = cores, position
        held: Counter[_Kind] = Counter()
        for _, kind, sign in self._changes[:count]:
            held[kind] += sign
        if not held and (local := _LOCAL_MASTER.fullmatch(self._settings.master)):
            held[_Kind(int(local[1] or 1))] = 1
        slots = sum(number * self._slots(kind) for kind, number in held.items())
        return RecordedCluster(held.total(), _usual(held).cores, slots) if slots > 0 else None

    @property
    def cores_per_slot(self) -> float:
        usual = self._usual_host(DEFAULT_PROFILE) or self._usual_host(min(self._seen, default=0))
        return self._cores_per_slot(usual) if usual else self._needs(DEFAULT_PROFILE)["cpus"]

    def runs_on(self, profile: int) -> str:
        """The class of executors for a stage, or "" if the application has only one."""
        return f"profile-{self._host(profile)}" if self._seen.keys() - {DEFAULT_PROFILE} else ""

    def slots_per_task(self, profile: int) -> int:
        host = self._usual_host(profile)
        tasks = self._tasks(host, profile) if host else 0
        return max(self._slots(host) // tasks, 1) if host and tasks else 1

    def not_modelled(self) -> Iterator[str]:
        for profile in sorted(self.profiles_used):
            host = self._usual_host(profile)
            if profile and profile not in self._profiles:
                yield f"the needs of resource profile {profile}, which the log does not describe"
            elif host and self._slots(host) % max(self._tasks(host, profile), 1):
                yield f"the exact share of an executor that tasks of profile {profile} take"
        if len({self._cores_per_slot(_usual(kinds)) for kinds in self._seen.values()}) > 1:
            yield "slots of several sizes, so core-hours count each as one of the default profile"

    def _change(self, at_ms: int, kind: _Kind, sign: int) -> None:
        self._changes.append((at_ms, kind, sign))
        if kind.profile == DEFAULT_PROFILE:
            self.default_slots += sign * self._tasks(kind, DEFAULT_PROFILE)

    def _steps(self, first_ms: int, last_ms: int, profile: int | None) -> Steps:
        steps = {first_ms: 0}
        slots = 0
        for at_ms, change in self.slot_changes(profile):
            if at_ms < last_ms:
                slots += change
                steps[max(at_ms, first_ms)] = max(slots, 0)
        return list(steps.items())

    def _needs(self, profile: int) -> dict[str, float]:
        """What one task needs. A profile inherits its cpus from the default, and nothing else."""
        if profile not in self._known_needs:
            added = self._profiles.get(profile)
            if profile == DEFAULT_PROFILE:
                needs = {"cpus": 1.0} | self._settings.amounts("task")
            else:
                default = self._needs(DEFAULT_PROFILE)
                needs = {"cpus": default["cpus"]} if added else dict(default)
            requests = added.task_resource_requests if added else {}
            for name, request in requests.items():
                if 0.0001 <= request.amount <= 100_000:
                    needs[name] = request.amount
            self._known_needs[profile] = needs
        return self._known_needs[profile]

    def _tasks(self, kind: _Kind, profile: int) -> int:
        """How many tasks of the profile run at once on such an executor."""
        needs = self._needs(profile)
        fitting = [int(kind.cores / needs["cpus"] + _ROUNDING)]
        for name, held in kind.resources:
            if (amount := needs.get(name)) and 1 <= held <= 100_000:
                # A task's fraction comes from one GPU, and cannot span two.
                whole = held // amount if amount >= 1 else held * int(1 / amount + _ROUNDING)
                fitting.append(int(whole))
        return min(fitting)

    def _host(self, profile: int) -> int:
        """A profile that only states the needs of tasks runs on the default executors."""
        return profile if profile in self._seen else DEFAULT_PROFILE

    def _usual_host(self, profile: int) -> _Kind | None:
        kinds = self._seen.get(self._host(profile))
        return _usual(kinds) if kinds else None

    def _slots(self, kind: _Kind) -> int:
        guests = (each for each in self.profiles_used if self._host(each) == kind.profile)
        return max(self._tasks(kind, profile) for profile in (kind.profile, *guests))

    def _slots_by_kind(self) -> dict[_Kind, int]:
        return {kind: self._slots(kind) for kinds in self._seen.values() for kind in kinds}

    def _cores_per_slot(self, kind: _Kind) -> float:
        cpus, slots = self._needs(kind.profile)["cpus"], self._slots(kind)
        return cpus if slots in (0, int(kind.cores / cpus + _ROUNDING)) else kind.cores / slots


def _usual(kinds: Counter[_Kind]) -> _Kind:
    return kinds.most_common(1)[0][0]
