"""How a run starts: from a trained policy, by imitating a teacher, or from nothing."""

from pathlib import Path

from torch import nn

from agents._actor.features.columns import usual_columns
from agents._actor.features.table import SIGNAL
from agents._actor.memory import ActorMemory
from agents._actor.network.actor import build_network, load_weights, weights_of
from agents._actor.network.widening import widened
from agents._actor.policy import Architecture, Policy, load_policy
from agents._training.recipe import Recipe
from agents.names import SchedulerName
from agents.user_code import names_user_code
from workloads import InputError

_SHIPPED = "learned"
_ABOUT_A_TEACHER = frozenset(("teacher", "teachers", "imitation_share"))
_ABOUT_THE_NETWORK = frozenset(Architecture.model_fields) - {
    "sample",
    "least_odds",
    "lead_per_repeat",
}


def settled(recipe: Recipe, weighs_signal: bool) -> Recipe:
    """Return the recipe with `start_from`, `imitate` and its whole architecture filled in.

    One that does not say how to start fine-tunes the shipped policy, unless it asks for a teacher
    or for another network.
    """
    asked = recipe.changes().keys()
    start_from, imitate = recipe.start_from, recipe.imitate
    if not start_from and imitate is None and not asked & (_ABOUT_A_TEACHER | _ABOUT_THE_NETWORK):
        start_from = _SHIPPED
    if start_from:
        imitate = imitate is not False and bool(asked & _ABOUT_A_TEACHER)
        recipe = recipe.with_architecture(_adapted(_load(start_from).architecture, recipe))
    columns = dict(recipe.all_columns)
    if weighs_signal and not recipe.sees_signal:
        columns["offer"] += SIGNAL
    filled = {"start_from": start_from, "imitate": imitate is not False, "columns": columns}
    return recipe.model_copy(update=filled)


def new_network(recipe: Recipe, seed: int) -> nn.Module:
    names = ActorMemory(recipe.architecture).recorder.names
    return build_network(recipe.architecture, names, seed)


def starting_network(recipe: Recipe, seed: int) -> nn.Module:
    """`recipe` has been settled."""
    network = new_network(recipe, seed)
    if recipe.start_from:
        weights = widened(_load(recipe.start_from), recipe.architecture, weights_of(network))
        load_weights(network, weights)
    return network


def _load(name: str) -> Policy:
    return load_policy(SchedulerName.parse(name).policy_folder or Path(name))


def _adapted(theirs: Architecture, recipe: Recipe) -> Architecture:
    """A policy's own architecture, with what the recipe changes and the features that are new."""
    asked = {key: getattr(recipe, key) for key in recipe.changes().keys() & dict(theirs).keys()}
    for key in ("features", "network"):
        if names_user_code(getattr(theirs, key)):  # code runs only if the user names it
            asked[key] = getattr(recipe, key)
    for key in ("features", "network", "embedding_width", "hidden_width", "message_passing"):
        has = getattr(theirs, key)
        wanted = asked.get(key, has)
        if has > wanted if key.endswith("width") else has != wanted:
            raise InputError(f"start_from: that policy has {key} = {has}, and this run {wanted}")
    columns = dict(theirs.all_columns)
    if theirs.features == theirs.network == "default":
        for group, usual in usual_columns("default").items():
            columns[group] = tuple(dict.fromkeys(columns[group] + usual))
    return theirs.model_copy(update=asked | {"columns": columns | asked.get("columns", {})})
