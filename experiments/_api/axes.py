"""Drawing on a user's axes."""

from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib.axes import Axes

from experiments._report.charts import LEGEND
from workloads import InputError
from workloads.io.errors import described


def axes_or_new(ax: Axes | None) -> Axes:
    """New axes come from pyplot, so that a notebook and `plt.show()` show them."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(layout="constrained").subplots()
    if not isinstance(ax, Axes):
        raise InputError(f"ax: must be one matplotlib Axes, not {described(ax)}")
    return ax


@contextmanager
def with_legend(ax: Axes | None) -> Iterator[Axes]:
    axes = axes_or_new(ax)
    yield axes
    axes.legend(**LEGEND)
