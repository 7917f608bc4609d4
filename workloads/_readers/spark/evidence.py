"""What task metrics and failures say about why a stage was slow. No message's text is kept."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from statistics import median_low

from workloads._readers.spark import events
from workloads.recorded import LostExecutor, RecordedStage, TaskFigures

_SCALES = (1000, 1000, 1000, 1000, 1, 1, 1)  # of the log's figures, in the order of TaskFigures
_LARGEST = 2**62
_FAILURES = {
    "ExecutorLostFailure": "a lost executor",
    "FetchFailed": "a failed fetch of shuffle data",
    "Resubmitted": "a lost executor",
    "TaskResultLost": "a lost result",
}
_NO_FAILURES = ("TaskKilled", "TaskCommitDenied")  # as when another attempt has won
_JAVA_CLASS = re.compile(r"(?:[\w$]+\.)*([\w$]{1,60}(?:Exception|Error))", re.ASCII)
_RELEASED = re.compile(r"(?i)killed by driver|explicit termination request|\bidle\b|autoscal")
_REASONS = {
    "out of memory": re.compile(r"(?i)memory limit|OutOfMemory|\bOOM|exit(ed with)? code:? 52\b"),
    "taken away by the cluster": re.compile(r"(?i)preempt|\bspot\b|decommission|evict"),
}
_NO_METRICS = events.TaskMetrics()
_NO_INPUT, _NO_SHUFFLE = events.InputMetrics(), events.ShuffleReadMetrics()


@dataclass(slots=True)
class Evidence:
    """Of one stage. `retried` has the launch and finish of successes that followed a failure."""

    attempts: int = 1
    first_failed_ms: int = 0
    retried: set[tuple[int, int]] = field(default_factory=set)
    _figures: "array[int]" = field(default_factory=lambda: array("q"))
    _longest_ms: int = -1
    _slowest: int = 0
    _is_slowest_new: bool = False
    _reads_a_shuffle: bool = False
    _copies: int = 0
    _failures: Counter[str] = field(default_factory=Counter)

    def add_success(self, event: events.TaskEnd, is_on_a_new_executor: bool) -> None:
        task, metrics = event.task_info, event.task_metrics or _NO_METRICS
        read, shuffle = (
            metrics.input_metrics or _NO_INPUT,
            metrics.shuffle_read_metrics or _NO_SHUFFLE,
        )
        shuffled = shuffle.remote_bytes_read + shuffle.local_bytes_read
        figures = (
            task.finish_time - task.launch_time,
            metrics.executor_deserialize_time,
            metrics.gc_time,
            shuffle.fetch_wait_time,
            read.records_read + shuffle.total_records_read,
            read.bytes_read + shuffled,
            metrics.disk_bytes_spilled,
        )
        if min(figures) < 0 or max(figures) > _LARGEST:
            figures = tuple(value if 0 <= value <= _LARGEST else 0 for value in figures)  # type: ignore[assignment]
        if figures[0] > self._longest_ms:
            self._longest_ms, self._slowest = figures[0], len(self._figures)
            self._is_slowest_new = is_on_a_new_executor
        self._figures.extend(figures)
        self._reads_a_shuffle |= (
            shuffled > read.bytes_read or shuffle.total_records_read > read.records_read
        )
        self._copies += task.speculative
        if not task.speculative and (task.attempt > 0 or event.stage_attempt_id > 0):
            self.retried.add((task.launch_time, task.finish_time))

    def add_failure(self, event: events.TaskEnd) -> None:
        task, reason = event.task_info, event.task_end_reason
        self._copies += task.speculative
        if reason.reason in _NO_FAILURES:
            return
        thrown = _JAVA_CLASS.fullmatch(reason.class_name or "")
        self._failures[thrown[1] if thrown else _FAILURES.get(reason.reason, "an error")] += 1
        self.first_failed_ms = min(self.first_failed_ms or task.launch_time, task.launch_time)

    def summary(self, retries_s: float, locality_s: float) -> RecordedStage:
        width = len(_SCALES)
        columns = [self._figures[offset::width] for offset in range(width)]
        slowest = self._figures[self._slowest : self._slowest + width]
        one, usual, total = (
            TaskFigures(*(value / scale for value, scale in zip(own, _SCALES, strict=True)))
            for own in (list(slowest), [*map(median_low, columns)], [*map(sum, columns)])
        )
        return RecordedStage(
            one,
            usual,
            total,
            self._is_slowest_new,
            self._reads_a_shuffle,
            self.attempts,
            self._failures.total(),
            max(self._failures, key=self._failures.__getitem__, default=""),
            self._copies,
            retries_s,
            locality_s,
        )


def lost_executor(event: events.ExecutorRemoved) -> LostExecutor | None:
    """None if the application gave it back, or the log does not say why it went."""
    text = (event.removed_reason or "")[:2000]
    if not text or _RELEASED.search(text):
        return None
    reason = next((name for name, pattern in _REASONS.items() if pattern.search(text)), "")
    return LostExecutor(max(event.timestamp, 0) / 1000, reason)
