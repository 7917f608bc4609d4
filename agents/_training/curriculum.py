"""Which scenarios of a mix an iteration plays."""

import numpy as np

_LAG_PER_E_FOLD = 0.06  # a case that lags its teacher by 6% more comes up e times as often
_LEAST, _MOST = -2.0, 2.5  # of the log of a case's chance, against the median case's


def cases_for(
    iteration: int,
    groups: int,
    focus: float,
    sizes: np.ndarray,
    lags: np.ndarray,
    log_stakes: np.ndarray,
) -> list[int]:
    """Return a case for each group: the `focus` of them drawn, and the others taken in turn.

    `lags` says how far the policy is behind each case's teacher, and NaN stands for unknown.

    A case's stakes are the spread of its advantages, summed over its decisions, against its cost.
    Scaling the advantages hides them, so the cases where choices matter have to come up more often.
    """
    drawn = round(focus * groups)
    chances = (_chances(lags / _LAG_PER_E_FOLD, sizes) + _chances(log_stakes / 2, sizes)) / 2
    rng = np.random.default_rng((iteration, groups))
    in_turn = _in_turn(iteration, groups - drawn, len(lags))
    return [*in_turn, *map(int, rng.choice(len(lags), drawn, p=chances))]


def _chances(logs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(logs)
    excess = logs - np.median(logs[is_known]) if is_known.any() else logs
    odds = sizes * np.exp(np.where(is_known, np.clip(excess, _LEAST, _MOST), _MOST))
    return np.asarray(odds / odds.sum())


def _in_turn(iteration: int, count: int, cases: int) -> list[int]:
    """Go through all cases again and again, in another order each time."""
    laps, places = np.divmod(np.arange(count) + iteration * count, cases)
    each = zip(laps, places, strict=True)
    return [int(np.random.default_rng(lap).permutation(cases)[place]) for lap, place in each]
