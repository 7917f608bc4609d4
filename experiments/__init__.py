"""What users run: scenario configs, comparisons, reports and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from experiments._api.comparison import Comparison, compare
    from experiments._api.learning import plot_learning
    from experiments._api.sweep import Sweep
    from experiments._config.scenarios import load_scenario
    from experiments._report.task_log import write_trace

__all__ = ["Comparison", "Sweep", "compare", "load_scenario", "plot_learning", "write_trace"]

# Imported on first use, so that `sched-sim --help` does not wait for numba.
_HOMES = {
    "Comparison": "_api.comparison",
    "Sweep": "_api.sweep",
    "compare": "_api.comparison",
    "plot_learning": "_api.learning",
    "load_scenario": "_config.scenarios",
    "write_trace": "_report.task_log",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
