"""The settings of a training run."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from agents._actor.features.table import SIGNAL
from agents._actor.policy import Architecture
from sched_sim.objectives import Objective

# A user's network pays by the call, so it gets few, wide iterations and many steps in each.
_LOCKSTEP: Mapping[str, object] = {
    "groups": 2,
    "decisions_per_rollout": 40_000,
    "epochs": 3,
    "minibatches": 48,
    "learning_rate": 1e-3,
    "imitation_share": 0.3,
    "validation_tasks": 1_000_000,
}
# A poor policy gains more from many rough steps than from a few exact ones.
_FROM_NOTHING: Mapping[str, object] = {
    "groups": 2,
    "decisions_per_rollout": 3000,
    "optimiser": "soap",
    "learning_rate": 0.03,
    "critic_horizon": 0.4,
}


class Recipe(Architecture):
    """The defaults need no tuning: horizons count in mean completion times of the scenario."""

    preset: Literal["default", "paper"] = "default"
    objective: str = "jct"
    # For streams under `jct`: time costs 1 + ageing * (age / mean completion time) ** 2.
    ageing: float = Field(default=0.0, ge=0)
    algorithm: str = "ppo"  # or reinforce, or a Loss as FILE.py:Class

    # The start
    start_from: str | None = None  # a policy's folder or shipped name; it replaces imitation
    imitate: bool = True
    teacher: str = "tuned"  # any scheduler's name
    # In its place, and after `start_from` too: each scenario imitates the one that is best on it.
    teachers: tuple[str, ...] = ()
    imitation_share: float = Field(default=0.08, gt=0, le=1)  # of the budget

    # Experience
    groups: int = Field(default=4, ge=1, le=1024)  # per iteration; the unit of parallel work
    # Their share for the scenarios of a mix where it lags its teacher, or choices matter most.
    focus: float = Field(default=0.0, ge=0, le=1)
    rollouts: int = Field(default=3, ge=2, le=64)  # of each sequence
    decisions_per_rollout: int = Field(default=8000, ge=1, le=200_000)  # of a group, roughly
    growing_episodes: bool = False  # end streams at random, and later as training goes on
    validation_tasks: int = Field(default=2_500_000, ge=1)  # that one validation simulates, roughly

    # Advantages
    baseline: str = "time-based"  # or a Baseline as FILE.py:Class
    shared_sequences: bool = True  # False: the baseline's rollouts meet other jobs
    discount_horizon: float | None = Field(default=30.0, gt=0)  # None: no discount
    critic_horizon: float | None = Field(default=0.7, gt=0)  # None: no critic

    # Updates
    optimiser: Literal["adam", "soap"] = "adam"  # SOAP wants about 3 times the learning rate
    epochs: int = Field(default=1, ge=1, le=100)  # not for REINFORCE, nor are the next two
    minibatches: int = Field(default=4, ge=1, le=1000)
    clip_range: float = Field(default=0.2, gt=0, lt=1)
    learning_rate: float = Field(default=5e-3, gt=0, le=1)  # falls linearly to nearly 0
    entropy_start: float = Field(default=0.005, ge=0)
    entropy_end: float = Field(default=0.0, ge=0)
    max_gradient_norm: float = Field(default=1.0, gt=0)

    @field_validator("algorithm", "baseline")
    @classmethod
    def _check_name(cls, name: str, info: ValidationInfo) -> str:
        known = ("ppo", "reinforce") if info.field_name == "algorithm" else ("time-based",)
        if name not in known and ":" not in name:
            raise ValueError(f"must be {', '.join(known)} or FILE.py:Class, not {name!r}")
        return name

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("preset") != "paper":
            return values
        paper = {
            "features": "paper",
            "embedding_width": 8,
            "two_way": False,
            "standing_orders": True,
            "algorithm": "reinforce",
            "imitate": False,
            "groups": 2,
            "rollouts": 8,
            "decisions_per_rollout": 1000,
            "growing_episodes": True,
            "discount_horizon": None,
            "critic_horizon": None,
        }
        return paper | values

    @model_validator(mode="after")
    def _adapt_defaults(self) -> Self:
        """These stay unset, so that a resumed run keeps its own."""
        is_bare = not (self.imitate or self.start_from)
        better = _LOCKSTEP if self.network != "default" else _FROM_NOTHING if is_bare else {}
        if "learning_rate" in self.model_fields_set:  # which was chosen for the usual optimiser
            better = {key: value for key, value in better.items() if key != "optimiser"}
        if self.preset == "default":
            vars(self).update({k: v for k, v in better.items() if k not in self.model_fields_set})
        return self

    def pinned_for(self, objective: Objective) -> Self:
        """A policy whose objective weighs the signal also sees it."""
        columns = dict(self.all_columns)
        if objective.signal_weight:
            columns["offer"] = columns["offer"] + tuple(
                n for n in SIGNAL if n not in columns["offer"]
            )
        return self.model_copy(update={"columns": columns})

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.model_dump(include=set(Architecture.model_fields)))
