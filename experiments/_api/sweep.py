"""Sweeps, as programs use them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiments._api.comparison import Comparison
from experiments._sweep.report import SweepReport
from experiments._sweep.results import PointResults, point_label
from workloads import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """A comparison for each value of a setting, as in `Sweep("Load", {0.3: compare(...), ...})`."""

    setting: str
    comparisons: Mapping[Any, Comparison]

    def __post_init__(self) -> None:
        given = self.comparisons.values() if isinstance(self.comparisons, Mapping) else ()
        if not given or not all(isinstance(each, Comparison) for each in given):
            raise InputError("comparisons: must be like {value: compare(...)}, with at least one")

    def table(self) -> DataFrame:
        """Return the comparisons' tables as one, indexed by the setting and the label."""
        import pandas as pd

        tables = {value: each.table() for value, each in self.comparisons.items()}
        joined: DataFrame = pd.concat(tables, names=[self.setting])
        return joined

    def plot(self, ax: Axes | None = None, *, relative: bool = False) -> Axes:
        """Draw the mean JCT, or its change against the baseline, with 95% intervals."""
        from experiments._api.axes import with_legend
        from experiments._report.figures.sweep import draw_sweep, looks_in_sweep

        points = [
            PointResults({self.setting: value}, each._results)  # noqa: SLF001
            for value, each in self.comparisons.items()
        ]
        with with_legend(ax) as axes:
            draw_sweep(axes, points, looks_in_sweep(points), relative)
        return axes

    @staticmethod
    def load(folder: str | Path) -> Sweep:
        """Open a run of `sched-sim sweep`. A grid's points go by texts such as `a = 1, b = 2`."""
        points = SweepReport.load(Path(folder)).points
        setting = ", ".join(points[0].values)

        def key(values: dict[str, Any]) -> Hashable:
            value = values[setting] if len(values) == 1 else point_label(values)
            return value if isinstance(value, Hashable) else str(value)

        return Sweep(setting, {key(values): Comparison(results) for values, results in points})
