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
# All that a stored policy may name.
KNOWN: Mapping[Group, tuple[Feature, ...]] = MappingProxyType(
    {
        group: (*features, *table.RETIRED.get(group, ()), table.UNUSED)
        for group, features in GROUPS.items()
    }
)
_LIMITS_WITHOUT_ESTIMATES = 6  # the first columns of a limit


def usual_columns(features: str) -> Columns:
    def is_usual(name: str) -> bool:
        return name.startswith("paper_") == (features == "paper") and name not in table.SIGNAL

    return {
        group: tuple(each.name for each in listed if is_usual(each.name))
        for group, listed in GROUPS.items()
    }


def blanked(columns: Columns) -> Columns:
    """For a user's features that replace ours. Limits still have to be told apart."""
    kept = {"limit": columns["limit"][:_LIMITS_WITHOUT_ESTIMATES]}
    return {group: _padded(kept.get(group, ()), len(names)) for group, names in columns.items()}


def _padded(names: Sequence[str], width: int) -> tuple[str, ...]:
    return (*names, *[table.UNUSED.name] * (width - len(names)))


def features_named(group: Group, names: Sequence[str]) -> list[Feature]:
    known = {each.name: each for each in KNOWN[group]}
    if unknown := sorted(set(names) - known.keys()):
        raise InputError(unknown_name(f"{group} feature", unknown[0], known))
    return [known[name] for name in names]


def input_names(columns: Columns, own_features: int) -> dict[str, tuple[str, ...]]:
    """The names of the columns of each of the network's inputs."""
    parts: tuple[Group, ...] = ("job", "stage")
    named = (f"{group}.{name}" for group in parts for name in columns[group])
    own = (f"own.{index}" for index in range(own_features))
    inputs = {str(group): names for group, names in columns.items() if group not in parts}
    return inputs | {"candidate": ("is_waiting", *named, *own)}
