"""Who decides: heuristics, the learned scheduler, and the means to fit both."""

from agents._actor.features.own import Features
from agents._actor.scheduler import action_probabilities
from agents._training.recipe import Recipe
from agents._training.record import TrainingRun
from agents._training.train import train
from agents.registry import SCHEDULERS, make_scheduler
from agents.tuning.cma_es import tune
from agents.tuning.parameters import FittedParameters
from agents.workers.ray import Ray
from sched_sim.objectives import Objective

__all__ = [
    "SCHEDULERS",
    "Features",
    "FittedParameters",
    "Objective",
    "Ray",
    "Recipe",
    "TrainingRun",
    "action_probabilities",
    "make_scheduler",
    "train",
    "tune",
]
