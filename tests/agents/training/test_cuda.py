"""Training with the network on a GPU."""

from pathlib import Path

import numpy as np
import pytest
import torch

from agents import Recipe, make_scheduler, train
from agents.learning import Collector, evaluate
from sched_sim import Scenario
from tests.agents.training.test_training import QUICK, STREAM, order_of_service, single_tasks
from workloads import batch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
GAT = f"{Path(__file__).parents[3]}/examples/gat_actor.py:GatActor"


@pytest.mark.parametrize("network", ["default", GAT], ids=["built in", "GAT"])
def test_gradients_equal_those_on_the_cpu(network):
    collector = Collector(STREAM, Recipe(**QUICK, network=network))
    rollouts, gradients = collector.collect(), []
    for device in ("cpu", "cuda"):
        module = collector.network.to(device)
        module.zero_grad()
        evaluate(module, rollouts.batch(device=device)).log_probability.mean().backward()
        gradients.append(torch.cat([each.grad.cpu().ravel() for each in module.parameters()]))
    assert gradients[0].abs().max() > 1e-4
    np.testing.assert_allclose(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("own", [{}, {"network": GAT}], ids=["built in", "GAT"])
def test_a_policy_learns_there_and_runs_on_the_cpu(tmp_path, own, workers):
    workload = single_tasks([9, 1, 27, 3])
    recipe = Recipe(**QUICK, **own, teacher="srpt", imitation_share=0.7, objective="jct")
    scenario = Scenario(workload, batch(8))
    run = train(scenario, tmp_path, recipe, iterations=8, workers=workers, device="cuda")
    assert [run.log[0]["phase"], run.log[-1]["phase"]] == ["imitation", "ppo"]
    assert order_of_service(tmp_path, workload, **own) == [1, 3, 0, 2]
    assert STREAM.run(make_scheduler(f"learned:{tmp_path}", None, own)).mean_jct_s > 0
