"""The links between a cluster's machines."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from math import isnan, nan
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import quoted, unknown_name
from workloads.limits import MAX_SECONDS

FASTEST = 1e30  # bytes per second
_RATE = re.compile(r"(?i)(\d*\.?\d+(?:e\d+)?) ?(?:([kmgt])(i)?)?(b|bits?|bytes?)(?:/s|/sec|ps)?")


def _per_second(value: object) -> object:
    """As on data sheets, b is a bit and B a byte. `mb/s` is typed for both, so it is refused."""
    if not isinstance(value, str) or not value.strip().strip("0123456789.e+-"):
        return value  # a bare number
    found = _RATE.fullmatch(value.strip())
    if not found or re.search("(?<![KMGT])b(/s)?$", found[0]):
        raise InputError(f"write it like 10Gbit/s or 125MB/s, not {quoted(value)}")
    number, prefix, binary, unit = found.groups("")
    scale = (1024 if binary else 1000) ** (" kmgt".index(prefix.lower()))
    return float(number) * scale / (8 if unit == "b" or "bit" in unit.lower() else 1)


Bandwidth = Annotated[float, BeforeValidator(_per_second), Field(gt=0, le=FASTEST)]


class Link(Settings):
    """It joins the machines of two executor classes, or of one class with each other."""

    between: tuple[str, str]
    bandwidth: Bandwidth
    latency_s: float | None = Field(default=None, ge=0, le=MAX_SECONDS)


class Network(Settings):
    """`bandwidth` and `latency_s` hold between all machines for which `links` say nothing else.

    A bandwidth is in bytes per second, or text such as "10 Gbit/s". Data sets out as its source
    task ends, and meets no contention. With `fetch`, a task pulls its inputs once it is placed,
    and the fetches in progress share their machines' bandwidth.
    """

    bandwidth: Bandwidth | None = None
    latency_s: float = Field(default=0.0, ge=0, le=MAX_SECONDS)
    links: tuple[Link, ...] = ()
    fetch: bool = False


def link_matrices(network: Network, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the bandwidths and the latencies between the classes of these names."""
    bandwidths = [[network.bandwidth or nan] * len(names) for _ in names]
    latencies = [[network.latency_s] * len(names) for _ in names]
    kinds = defaultdict(list)
    for kind, name in enumerate(names):
        kinds[name].append(kind)
    for link in network.links:
        if unknown := set(link.between) - kinds.keys():
            cause = unknown_name("executor class", min(unknown), filter(None, names))
            raise InputError(f"network.links: {cause}")
        latency_s = network.latency_s if link.latency_s is None else link.latency_s
        for one, other in product(kinds[link.between[0]], kinds[link.between[1]]):
            bandwidths[one][other] = bandwidths[other][one] = link.bandwidth
            latencies[one][other] = latencies[other][one] = latency_s
    return np.array(bandwidths), np.array(latencies)


def typical_link(
    network: Network, names: Sequence[str], machines: Sequence[int]
) -> tuple[float, float]:
    """The mean latency and seconds per byte over all pairs of machines, with each and itself.

    Stored policies and fitted parameters were trained on features that are made of this.
    """
    bandwidths, latencies = link_matrices(network, names)
    total = sum(machines)
    shares = (np.outer(machines, machines) - np.diag(machines)) / (total * (total + 1))
    return float(np.sum(shares * latencies)), float(np.nansum(shares / bandwidths))


def check_links(network: Network, names: Sequence[str], machines: Sequence[int]) -> None:
    bandwidths, _ = link_matrices(network, names)
    for one, other in combinations_with_replacement(range(len(names)), 2):
        if isnan(bandwidths[one, other]) and (one != other or machines[one] > 1):
            first, second = (repr(names[kind]) if names[kind] else kind for kind in (one, other))
            raise InputError(
                f"network: there is no link between the executor classes {first} and {second}; "
                "add one, or give the network a `bandwidth`"
            )
