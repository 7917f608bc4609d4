"""The machines and links that a source states beside its jobs."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import inf

from workloads.io.errors import InputError, quoted, unknown_name


@dataclass(frozen=True)
class RecordedNetwork:
    """Machines that each run one task at a time, and the links between them.

    A task takes its duration divided by its machine's entry in `speeds`. `bandwidths` has the
    bytes per second between every two different machines, once for both directions. A bandwidth
    may be infinite.
    """

    speeds: Mapping[str, float]
    bandwidths: Mapping[tuple[str, str], float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "speeds", dict(self.speeds))
        object.__setattr__(self, "bandwidths", dict(self.bandwidths))
        if not self.speeds:
            raise InputError("a network needs at least one machine")
        for name, speed in self.speeds.items():
            if not 0 < speed < inf:
                raise InputError(f"machine {quoted(name)}: the speed must be above 0, not {speed}")
        for (one, other), bandwidth in self.bandwidths.items():
            if fault := self._fault(one, other, bandwidth):
                raise InputError(f"the link from {quoted(one)} to {quoted(other)}: {fault}")
        for one, other in combinations(self.speeds, 2):
            if (one, other) not in self.bandwidths and (other, one) not in self.bandwidths:
                raise InputError(f"there is no link between {quoted(one)} and {quoted(other)}")

    def __hash__(self) -> int:
        return hash(frozenset(self.speeds.items()))

    def bandwidth(self, one: str, other: str) -> float:
        """Bytes per second between two machines in either order. Within one, it is infinite."""
        if one == other:
            return inf
        return self.bandwidths.get((one, other)) or self.bandwidths[other, one]

    def _fault(self, one: str, other: str, bandwidth: float) -> str:
        for name in (one, other):
            if name not in self.speeds:
                return unknown_name("machine", name, self.speeds)
        if one == other:
            return "a machine needs no link to itself"
        if (other, one) in self.bandwidths:
            return "it is stated in both directions, and one stands for both"
        return "" if bandwidth > 0 else f"the bandwidth must be above 0, not {bandwidth}"
