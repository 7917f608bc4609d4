"""The table of Spark's FAIR pools, which grows as jobs name pools that are not configured."""

from bisect import bisect
from collections.abc import Iterable

from sched_sim._cluster.cluster import Pool, pool_of
from sched_sim._core.state import NONE, State
from sched_sim.jit.tables import array_of
from workloads import Job


class PoolTable:
    def __init__(self, state: State, pools: Iterable[Pool]) -> None:
        self._state = state
        self._rows: dict[str, int] = {}
        self._sorted_names: list[str] = []
        self._next_cap = state.rules.named_limits
        for pool in pools:
            self._add(pool)

    def row_of(self, job: Job) -> int:
        name = pool_of(job)
        if name not in self._rows:
            self._add(Pool(name=name))
        return self._rows[name]

    def _add(self, pool: Pool) -> None:
        self._rows[pool.name] = len(self._rows)
        self._state.reserve(fair_pools=len(self._rows))
        table = self._state.fair_pools
        row = table[self._rows[pool.name]]
        row.weight, row.min_share = pool.weight, pool.min_share
        row.cap, row.is_fair_inside = NONE, pool.mode == "fair"
        if pool.cap:
            row.cap = self._next_cap
            self._next_cap += 1
        rank = bisect(self._sorted_names, pool.name)
        self._sorted_names.insert(rank, pool.name)
        ranks = array_of(table)["name_rank"][: len(self._rows)]
        ranks += ranks >= rank
        row.name_rank = rank
