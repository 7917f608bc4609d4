"""How long a stage's tasks were held back although a slot was free."""

from dataclasses import dataclass

from workloads._readers.spark.events import TaskStart

_DISTANCES = {"NODE_LOCAL": 1, "RACK_LOCAL": 2, "ANY": 3}
# By default Spark waits 3 s at each of three levels, and looks again once a second. A longer pause
# has another cause, such as a slot that lacks a GPU.
_LONGEST_LOCALITY_WAIT_MS = 10_000
_SHORTEST_FIRST_WAIT_MS = 2_500


@dataclass(slots=True)
class Launches:
    """`queued` is whether all slots were taken at some time before the first launch, if any.

    `locality_wait_ms` sums the pauses after which Spark first went further from the data.
    """

    first_ms: int = 0
    queued: bool | None = None
    locality_wait_ms: int = 0
    is_first_remote: bool = False  # whether the first task ran away from its data's machine
    _last_ms: int = 0
    _last_position: int = 0
    _furthest: int = 0

    def first_wait_ms(self, submitted_ms: int) -> int:
        """The pause before the first launch, if that too was a wait for locality."""
        pause_ms = self.first_ms - submitted_ms
        is_held_back = self.is_first_remote and self.queued is False
        is_a_wait = _SHORTEST_FIRST_WAIT_MS <= pause_ms <= _LONGEST_LOCALITY_WAIT_MS
        return pause_ms if is_held_back and is_a_wait else 0

    def add(self, event: TaskStart, position: int, submitted: int, last_full: int) -> None:
        """`submitted` and `last_full`, when no slot was last free, are positions too."""
        task = event.task_info
        distance = _DISTANCES.get(task.locality, 0)
        if self.queued is None:
            self.queued, self.first_ms = last_full >= submitted, max(task.launch_time, 0)
            self._furthest, self.is_first_remote = distance, distance > _DISTANCES["NODE_LOCAL"]
        elif distance > self._furthest and task.attempt <= 0 and event.stage_attempt_id <= 0:
            self._furthest = distance
            pause_ms = task.launch_time - self._last_ms
            if last_full < self._last_position and 0 < pause_ms <= _LONGEST_LOCALITY_WAIT_MS:
                self.locality_wait_ms += pause_ms
        self._last_ms, self._last_position = task.launch_time, position
