"""One trace for runs that go in lockstep, so that one batch can hold a decision of each.

Each run writes into blocks of its own, and takes a new block when one is full. To the kernels, a
run's tables are the shared ones up to the end of its blocks, so all rows keep their numbers.
"""

import numpy as np

from agents._actor.compiled.recorder import SPARE_ROWS, TABLES, Recorder
from agents._actor.features.columns import Columns
from sched_sim.jit.tables import array_of, as_rows

_NEARLY_FULL = 256  # rows, which is more than a decision needs beside its graphs and candidates


class SharedTrace(Recorder):
    """Its counters say how many rows have been handed out."""

    def __init__(self, columns: Columns, own_features: int) -> None:
        super().__init__(columns, own_features)
        self.writers: list[BlockRecorder] = []

    def clear(self) -> None:
        super().clear()
        for writer in self.writers:
            writer.give_up_blocks()

    def hand_out(self, counter: str, tables: tuple[str, ...], size: int) -> range:
        first = getattr(self.control, counter)
        setattr(self.control, counter, first + size)
        if len(getattr(self.trace, tables[0])) < first + size:
            self.trace.reserve(**dict.fromkeys(tables, first + size))
            for writer in self.writers:
                writer.see_tables(counter, tables)
        return range(first, first + size)


class BlockRecorder(Recorder):
    def __init__(self, columns: Columns, own_features: int, shared: SharedTrace) -> None:
        super().__init__(columns, own_features)
        self._shared = shared
        shared.writers.append(self)
        self.give_up_blocks()

    def give_up_blocks(self) -> None:
        self._blocks = {counter: range(0) for counter, _ in TABLES}
        for counter, tables in TABLES:
            self.see_tables(counter, tables)
        self.clear()

    def see_tables(self, counter: str, tables: tuple[str, ...]) -> None:
        for name in tables:
            whole = getattr(self._shared.trace, name)
            part = array_of(whole)[: self._blocks[counter].stop]
            is_array = isinstance(whole, np.ndarray)
            setattr(self.trace, name, part if is_array else as_rows(whole._type_, part))

    def clear(self) -> None:
        self.forget_jobs()
        self._stored_before: list[int] = []
        for counter, block in self._blocks.items():
            setattr(self.control, counter, block.start)

    def stored(self) -> np.ndarray:
        latest = range(self._blocks["decisions"].start, self.control.decisions)
        return np.array([*self._stored_before, *latest], np.int64)

    def _reserve(self, counter: str, tables: tuple[str, ...], wanted: int) -> None:
        used, old = getattr(self.control, counter), self._blocks[counter]
        if old.stop - used >= wanted + _NEARLY_FULL:
            return
        self._blocks[counter] = new = self._shared.hand_out(counter, tables, wanted + SPARE_ROWS)
        self.see_tables(counter, tables)
        setattr(self.control, counter, new.start)
        if counter == "decisions":
            self._stored_before += range(old.start, used)
        elif counter == "pieces" and used > old.start:  # the latest one is still in use
            self.trace.pieces[new.start] = self.trace.pieces[used - 1]
            self.control.pieces += 1
