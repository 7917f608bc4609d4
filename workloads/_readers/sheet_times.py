"""The arrivals, starts and deadlines of a typed table, on one clock."""

from collections.abc import Mapping, Sequence

from workloads._model.jobs import Job
from workloads.io.errors import InputError, located, quoted
from workloads.io.tables.dates import DAY_S, is_date, is_time_of_day, read_dates, since_midnight
from workloads.io.tables.table import Table

START = "earliest start"


class SheetTimes:
    """`arrivals` and `starts` go by line, in seconds from time 0."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.arrivals = table.moments("arrival", may_be_empty=True)
        self.starts = table.moments(START, may_be_empty=True)
        origins = table.origins
        if (
            self.arrivals
            and self.starts
            and (len(origins) == 1 or len({bool(o.tzinfo) for o in origins.values()}) > 1)
        ):
            raise InputError("write the arrivals and the starts alike: with dates, or without")
        self._origin = min(origins.values(), default=None)
        for column, times in (("arrival", self.arrivals), (START, self.starts)):
            if self._origin and column in origins:
                later_s = (origins[column] - self._origin).total_seconds()
                times |= {line: at_s + later_s for line, at_s in times.items()}
        self._dated_s = self._dated_deadlines_s()

    def wait_s(self, line: int, arrival_s: float) -> float:
        """From the job's arrival to the row's start."""
        wait_s = self.starts.get(line, arrival_s) - arrival_s
        return wait_s % DAY_S if wait_s < 0 and self._table.by_the_clock else max(wait_s, 0)

    def is_moment(self, cell: str) -> bool:
        has_a_clock = bool(self._origin or self._table.by_the_clock)
        return is_date(cell) or (is_time_of_day(cell) and has_a_clock)

    def deadline_s(self, line: int, row: Mapping[str, str], start_s: float) -> float:
        """Seconds from time 0. A time of day is its first after `start_s`, and a duration counts
        from then."""
        cell = row["deadline"]
        if line in self._dated_s:
            if self._dated_s[line] <= start_s:
                raise InputError(f"deadline {quoted(cell)} is not after the job's start")
            return self._dated_s[line]
        if self.is_moment(cell) and not is_date(cell):
            origin = self._origin
            clock_s = origin.hour * 3600 + origin.minute * 60 + origin.second if origin else 0
            return start_s + ((since_midnight(cell) - clock_s - start_s) % DAY_S or DAY_S)
        try:
            return start_s + self._table.seconds(row, "deadline")
        except InputError:
            if not (is_date(cell) or is_time_of_day(cell)):
                raise
            raise InputError(
                f"deadline {quoted(cell)} looks like a moment, but no start is written that way; "
                "add a column 'start', or write the time from the job's arrival, like 90 min"
            ) from None

    def _dated_deadlines_s(self) -> dict[int, float]:
        """They are read with the starts, which may show whether the day or the month is first."""
        rows = self._table.rows
        due = {line: row["deadline"] for line, row in rows if is_date(row.get("deadline", ""))}
        starts = {
            row[key]: line for line, row in rows for key in ("arrival", START) if row.get(key)
        }
        if not (due and self._origin and all(map(is_date, starts))):
            return {}
        with located("deadlines and starts"):
            dates = read_dates(starts | {cell: line for line, cell in due.items()}, "the time")
        origin = min(dates[cell] for cell in starts)
        return {line: (dates[cell] - origin).total_seconds() for line, cell in due.items()}


def last_stages(job: Job) -> Sequence[str]:
    parents = {parent for stage in job.stages for parent in stage.parents}
    return [stage.name for position, stage in enumerate(job.stages) if position not in parents]
