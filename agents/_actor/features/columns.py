"""Which features a policy uses, by name, and in which columns."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal

from agents._actor.features import table
from agents._actor.features.scales import Feature
from workloads import InputError
from workloads.io.errors import unknown_name

Group = Literal["node", "edge", "member", "offer", "job", "stage", "limit"]
Columns = Mapping[Group, tuple[str, ...]]

GROUPS: Mapping[Group, tuple[Feature, ...]] = MappingProxyType(
    {
        "node": table.NODE,
        "edge": table.EDGE,
        "member": table.MEMBER,
        "offer": table.OFFER,
        "job": table.JOB,
        "stage": table.STAGE,
        "limit": table.LIMIT,
    }
)
_FIRST_RELEASE: Mapping[Group, str] = {
    "node": "tasks work_share log_work_share task_over_path path_share path_work_share warm_up "
    "work_over_joining slowdown children parents memory",
    "edge": "",
    "member": "remaining_work cluster_share weight slowdown",
    "offer": "offered offered_share offered_later jobs open_jobs backlog load idle_share "
    "pool_share executors move_delay reclaim has_source source_work source_executors "
    "is_warm",
    "job": "is_source remaining_work unstarted_work executors cluster_share idle incoming rank "
    "work_ahead slowdown age weight urgency ideal_time stages open_stages",
    "stage": "is_runnable wait task_time unclaimed workers time_left payoff joining "
    "path_work_share critical_path slowdown wasted_memory class_memory class_speed "
    "class_offered",
    "limit": "extra executors cluster_share share_of_most is_most left_over payoff time_left",
}
_LIMITS_WITHOUT_ESTIMATES = 6


def first_release(features: str) -> Columns:
    """The columns of policies from before they were named."""
    usual = {group: tuple(names.split()) for group, names in _FIRST_RELEASE.items()}
    if features != "paper":
        return usual
    return {
        group: _padded([f.name for f in GROUPS[group] if f.name.startswith("paper_")], len(names))
        for group, names in usual.items()
    }


def usual_columns(features: str, network: str) -> Columns:
    """A user's network may rely on the released widths, so only ours gets later features."""
    if features == "paper" or network != "default":
        return first_release(features)
    unusual = {*table.RETIRED, *table.SIGNAL}
    return {
        group: tuple(
            f.name for f in listed if not (f.name.startswith("paper_") or f.name in unusual)
        )
        for group, listed in GROUPS.items()
    }


def blanked(columns: Columns) -> Columns:
    """For a user's features that replace ours. Limits still have to be told apart."""
    kept = {"limit": columns["limit"][:_LIMITS_WITHOUT_ESTIMATES]}
    return {group: _padded(kept.get(group, ()), len(names)) for group, names in columns.items()}


def _padded(names: Sequence[str], width: int) -> tuple[str, ...]:
    return (*names, *[table.UNUSED.name] * (width - len(names)))


def features_named(group: Group, names: Sequence[str]) -> list[Feature]:
    known = {each.name: each for each in (*GROUPS[group], table.UNUSED)}
    for name in set(names) - known.keys():
        raise InputError(unknown_name(f"{group} feature", name, known))
    return [known[name] for name in names]


def input_names(columns: Columns, own_features: int) -> dict[str, tuple[str, ...]]:
    """The names of the columns of each of the network's inputs."""
    parts: tuple[Group, ...] = ("job", "stage")
    named = (f"{group}.{name}" for group in parts for name in columns[group])
    own = (f"own.{index}" for index in range(own_features))
    inputs = {str(group): names for group, names in columns.items() if group not in parts}
    return inputs | {"candidate": ("is_waiting", *named, *own)}
