"""Picking jobs by name or label, and times, as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from workloads._model.durations import check_seconds
from workloads._model.jobs import Job
from workloads.io.errors import InputError, quoted, unknown_name
from workloads.io.tables.quantities import TIME_UNITS

LABELS = ("application", "user", "pool", "query")
FIELDS = ("name", *LABELS)


def label_of(job: Job, field: str) -> str:
    """A job that names no pool is in `default`, as in Spark. Any other missing label is empty."""
    if field == "name":
        return job.name
    value = job.attributes.get(field, "default" if field == "pool" else "")
    return value if isinstance(value, str) else f"{value:.15g}"


@dataclass(frozen=True)
class Selector:
    """`pattern` covers the whole of a job's `field`, in any case, with `*` and `?` as wildcards."""

    field: str
    pattern: str

    @staticmethod
    def parse(text: str) -> "Selector":
        """Read FIELD=PATTERN. Text without a field is looked for anywhere in the name."""
        field, equals, pattern = (part.strip() for part in text.partition("="))
        if not (pattern if equals else field):
            raise InputError(f"{quoted(text)} has no pattern; write FIELD=PATTERN, as in user=ana")
        if not equals:
            return Selector("name", f"*{field}*")
        if field.lower() not in FIELDS:
            raise InputError(unknown_name("field", field, FIELDS))
        return Selector(field.lower(), pattern)

    def __str__(self) -> str:
        return f"{self.field}={self.pattern}"

    def matches(self, job: Job) -> bool:
        pattern = self.pattern.casefold().replace("[", "[[]")  # brackets are common in queries
        return any(fnmatchcase(value.casefold(), pattern) for value in self._values(job))

    def why_none(self, jobs: Sequence[Job]) -> str:
        known = dict.fromkeys(value for job in jobs for value in self._values(job) if value)
        return f"no job has {quoted(str(self))}: {unknown_name(self.field, self.pattern, known)}"

    def _values(self, job: Job) -> list[str]:
        fields = (
            ["application", "application_name"] if self.field == "application" else [self.field]
        )
        return [label_of(job, field) for field in fields]


def parse_rule(text: str, what: str) -> tuple[str, Selector]:
    """Read WHAT:SELECTOR, as in `nightly:user=etl`."""
    value, colon, selector = text.partition(":")
    if not (colon and value.strip()) or "=" in value:
        raise InputError(f"write {quoted(text)} as {what}:FIELD=PATTERN")
    return value.strip(), Selector.parse(selector)


def parse_duration(text: str) -> float:
    """Return the seconds in `90`, `90 s`, `1.5min` or `2h`."""
    found = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)\s*([a-z]*)", text.strip().lower())
    if not found or found[2] not in TIME_UNITS:
        raise InputError(f"{quoted(text)} is no duration such as 90s, 1.5min or 2h")
    seconds = float(found[1]) * TIME_UNITS[found[2]]
    check_seconds("a duration", seconds)
    return seconds
