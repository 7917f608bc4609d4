from types import SimpleNamespace

import numpy as np
import pytest

from agents._training.updates.borrowing import borrowed_moments
from agents._training.updates.time_based_baseline import fit_critic


def test_a_new_scenario_gets_the_critic_of_its_like_in_its_own_unit():
    cases = [
        SimpleNamespace(jct_s=jct_s, crowd=crowd, is_stream=is_stream)
        for jct_s, crowd, is_stream in [(1, 3, True), (50, 3, True), (1, 3, False), (1, 90, True)]
    ]
    weights = [(0, 0), (100, -50), (7, 7), (9, 9)]
    moments = np.array([np.column_stack([np.eye(2), each]) for each in weights])
    assert fit_critic(borrowed_moments(moments, cases, 0)) == pytest.approx([2, -1], rel=0.01)
