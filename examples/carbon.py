"""Trading carbon against JCT: a threshold rule, and the commands for a trained policy.

sched-sim train --config examples/carbon.toml --objective signal:200 --no-imitate \
    --iterations 100 --out runs/carbon
sched-sim sweep --config examples/carbon.toml --sequences 5 \
    --schedulers tuned,examples/carbon.py:Threshold,learned:runs/carbon \
    --over 'parameters."examples/carbon.py:Threshold".quantile=0.6,0.75,0.9'
"""

import numpy as np

from agents import make_scheduler
from sched_sim import Order, Scheduler, View, Wait


class Threshold(Scheduler):
    """Follows `tuned`, but places nothing while the grid is dirtier than that much of its day."""

    ranges = {"quantile": (0.3, 1.0)}  # noqa: RUF012

    def __init__(self, quantile: float = 0.7) -> None:
        self.quantile, self.usual = quantile, make_scheduler("tuned")

    def reset(self, rng: np.random.Generator) -> None:
        self.usual.reset(rng)
        self.known_until_s, self.is_dirty = 0.0, False

    def decide(self, view: View) -> Order | Wait | None:
        if view.now_s >= self.known_until_s:
            signal = view.signal
            day = signal.forecast(np.arange(24) * signal.day_s / 24)
            self.is_dirty = signal.value > np.quantile(day, self.quantile)
            self.known_until_s = signal.until_s
        return Wait(self.known_until_s) if self.is_dirty else self.usual.decide(view)
