"""Sharing the critic's experience among the scenarios of a mix.

In a large mix, each comes up too seldom to fit a critic of its own. Without one, returns stop
short of the queue that wasted work leaves behind, and the policy learns to waste.
"""

from collections.abc import Sequence

import numpy as np

from agents._training.rollouts.cases import Case

_SIMILAR_CROWD = 0.5  # as a difference of logarithms


def borrowed_moments(moments: np.ndarray, cases: Sequence[Case], position: int) -> np.ndarray:
    """Add up the `critic_moments` of the cases that are like this one, in its unit of time."""
    case = cases[position]
    crowds = np.log([max(each.crowd, 1e-3) for each in cases])
    likeness = np.exp(-(((crowds - crowds[position]) / _SIMILAR_CROWD) ** 2))
    likeness *= [each is not case and each.is_stream == case.is_stream for each in cases]
    units = np.array([each.jct_s for each in cases]) / case.jct_s
    # Each case's equations were divided by its squared advantages, and their right side is a time.
    matrix = np.einsum("c,cij->ij", likeness * units**2, moments[:, :, :-1])
    return np.column_stack([matrix, (likeness * units) @ moments[:, :, -1]])
