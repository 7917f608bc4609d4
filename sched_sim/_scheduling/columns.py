"""Fast reads of the core's arrays from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sched_sim._core.state import NONE, State
from sched_sim._core.storage import Storage
from workloads import Job

if TYPE_CHECKING:
    from sched_sim._scheduling.views import JobView

NO_OFFER = NONE, 0, -1


class Columns(dict[str, Any]):
    """A record array's fields as memoryviews, which are several times as fast to index."""

    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    def __missing__(self, name: str) -> Any:
        column = self[name] = self._array[name].data
        return column


class Lens:
    """What the views of one run share. A job keeps its view, and its stages', while it lasts."""

    def __init__(self, storage: Storage, catalogue: Sequence[Job]) -> None:
        self.catalogue = catalogue
        self.job_views: dict[int, JobView] = {}  # by slot
        self.offer = NO_OFFER  # its owner, its size, and the bit mask of its classes
        self._storage = storage
        self._focus(storage.state)

    def current_state(self) -> State:
        """Return the run's arrays, which are new ones if any has grown."""
        if self._storage.state is not self.state:
            self._focus(self._storage.state)
        return self.state

    def _focus(self, state: State) -> None:
        self.state = state
        self.meta, self.idle = Columns(state.meta), Columns(state.idle)
        self.jobs, self.job_lists = Columns(state.jobs), Columns(state.job_lists)
        self.stages, self.stage_lists = Columns(state.stages), Columns(state.stage_lists)
