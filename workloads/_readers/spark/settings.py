"""The Spark settings that matter for a replay. One that cannot be read keeps Spark's default."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal

from workloads.limits import MAX_SECONDS
from workloads.recorded import DynamicAllocation

_DYNAMIC = "spark.dynamicAllocation."
_TIME = re.compile(r"([0-9]{1,19}(?:\.0)?)\s*(us|ms|s|min|m|h|d|)")
_UNIT_S = {"us": 1e-6, "ms": 1e-3, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SIZE = re.compile(r"([0-9]{1,15})\s*([bkmgt]?)b?")
_MEMORY = (
    "spark.executor.memory",
    "spark.executor.memoryOverhead",
    "spark.executor.pyspark.memory",
    "spark.memory.offHeap.size",
)
_RELEASE = re.compile(r"([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,3}))?")
_NOT_MODELLED = {
    "spark.speculation": "speculative copies of slow tasks",
    "spark.databricks.preemption.enabled": "the preemption of tasks",
    "spark.decommission.enabled": "the decommissioning of executors, which stop taking tasks",
}


class Settings:
    def __init__(self) -> None:
        self.values: Mapping[str, object] = {}
        self._release = (0, 0, 0)

    def set_version(self, version: str | None) -> None:
        if release := _RELEASE.match(version or ""):
            self._release = int(release[1]), int(release[2]), int(release[3] or 0)

    @property
    def master(self) -> str:
        return self._text("spark.master")

    @property
    def mode(self) -> Literal["fifo", "fair"]:
        return "fair" if self._text("spark.scheduler.mode") == "fair" else "fifo"

    @property
    def default_pool_mode(self) -> Literal["fifo", "fair"]:
        """Without an allocation file it follows the application's mode, since SPARK-42157."""
        follows = self._release >= (3, 3, 2) or (3, 2, 4) <= self._release < (3, 3, 0)
        return self.mode if follows and not self._allocation_file else "fifo"

    def amounts(self, of: Literal["task", "executor"]) -> dict[str, float]:
        """What a task needs or an executor has, by resource."""
        pattern = re.compile(rf"spark\.{of}\.(?:(cpus)|resource\.([^.]+)\.amount)")
        found = filter(None, map(pattern.fullmatch, self.values))
        return {key[1] or key[2]: amount for key in found if (amount := self._number(key[0]))}

    def executor_memory_mb(self) -> dict[str, int]:
        """The settings that are stated, and the heap's default. A local master has no executors."""
        if self.master.split("[")[0] == "local":
            return {}
        sizes_mb = {_MEMORY[0]: 1024}
        for key in _MEMORY:
            if size := _SIZE.fullmatch(self._text(key)):
                bare = "b" if key == "spark.memory.offHeap.size" else "m"
                sizes_mb[key] = int(size[1]) * 1024 ** "bkmgt".index(size[2] or bare) // 2**20
        return {key: size_mb for key, size_mb in sizes_mb.items() if size_mb}

    def dynamic_allocation(self) -> DynamicAllocation | None:
        is_local = self.master.split("[")[0] == "local"  # where Spark ignores the setting
        if not self._is_on(f"{_DYNAMIC}enabled") or is_local:
            return None
        minimum = self._count(f"{_DYNAMIC}minExecutors")
        maximum = self._count(f"{_DYNAMIC}maxExecutors")
        initial = max(map(self._count, (f"{_DYNAMIC}initialExecutors", "spark.executor.instances")))
        idle_s = self._seconds("executorIdleTimeout")
        backlog_s = self._seconds("schedulerBacklogTimeout")
        tracks = self._is_on(f"{_DYNAMIC}shuffleTracking.enabled", self._release >= (3, 4, 0))
        return DynamicAllocation(
            minimum,
            max(maximum, minimum) if maximum else None,
            DynamicAllocation.idle_timeout_s if idle_s is None else idle_s,
            DynamicAllocation.backlog_timeout_s if backlog_s is None else backlog_s,
            initial=initial,
            sustained_backlog_timeout_s=self._seconds("sustainedSchedulerBacklogTimeout"),
            allocation_ratio=min(self._number(f"{_DYNAMIC}executorAllocationRatio") or 1.0, 1.0),
            cached_idle_timeout_s=self._seconds("cachedExecutorIdleTimeout"),
            shuffle_tracking=tracks and not self._is_on("spark.shuffle.service.enabled"),
            shuffle_timeout_s=self._seconds("shuffleTracking.timeout", bare_unit="ms"),
        )

    def not_modelled(self) -> Iterator[str]:
        yield from (f"{text} ({key})" for key, text in _NOT_MODELLED.items() if self._is_on(key))
        if self._count(key := "spark.rapids.sql.concurrentGpuTasks"):
            yield f"tasks that wait for their turn on a GPU ({key})"
        if self.mode == "fair" and self._allocation_file:
            yield "the pools of spark.scheduler.allocation.file, unless --pools gives that file"

    @property
    def _allocation_file(self) -> str:
        return self._text("spark.scheduler.allocation.file")

    def _text(self, key: str) -> str:
        value = self.values.get(key)
        return "" if value is None else str(value).strip().lower()

    def _is_on(self, key: str, default: bool = False) -> bool:
        return {"true": True, "false": False}.get(self._text(key), default)

    def _count(self, key: str) -> int:
        digits = re.fullmatch(r"([0-9]{1,10})(?:\.0)?", self._text(key))
        return int(digits[1]) if digits else 0

    def _number(self, key: str) -> float | None:
        with suppress(ValueError):
            if 0.0001 <= (number := float(self._text(key))) <= 100_000:
                return number
        return None

    def _seconds(self, dynamic_key: str, bare_unit: str = "s") -> float | None:
        time = _TIME.fullmatch(self._text(_DYNAMIC + dynamic_key))
        return min(float(time[1]) * _UNIT_S[time[2] or bare_unit], MAX_SECONDS) if time else None
