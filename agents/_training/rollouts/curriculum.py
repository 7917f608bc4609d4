"""Which scenarios of a mix an iteration plays."""

import numpy as np

_LAG_PER_E_FOLD = 0.06
_LEAST, _MOST = -2.0, 2.5  # of the log of a case's chance, against the median case's


def cases_for(iteration: int, groups: int, focus: float, lags: np.ndarray) -> list[int]:
    """`lags` says how far the policy is behind each case's teacher, or NaN if that is not known."""
    drawn = round(focus * groups)
    in_turn = _in_turn(iteration, groups - drawn, len(lags))
    is_known = ~np.isnan(lags)
    excess = (lags - np.median(lags[is_known])) / _LAG_PER_E_FOLD if is_known.any() else lags
    chances = np.exp(np.where(is_known, np.clip(excess, _LEAST, _MOST), _MOST))
    rng = np.random.default_rng((iteration, groups))
    return [*in_turn, *map(int, rng.choice(len(lags), drawn, p=chances / chances.sum()))]


def _in_turn(iteration: int, count: int, cases: int) -> list[int]:
    """Each comes up equally often, in changing company."""
    laps, places = np.divmod(np.arange(count) + iteration * count, cases)
    each = zip(laps, places, strict=True)
    return [int(np.random.default_rng(lap).permutation(cases)[place]) for lap, place in each]
