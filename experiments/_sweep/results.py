"""The outcome of a sweep: a comparison for each of its points."""

from typing import Any, NamedTuple

from experiments._compare.results import Results

Values = dict[str, Any]  # of the swept settings, by key


class PointResults(NamedTuple):
    values: Values
    results: Results


def point_label(values: Values) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())
