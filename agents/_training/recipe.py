"""The settings of a training run."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from agents._actor.policy import Architecture, setting
from sched_sim.objectives import AGEING

PRESETS: Mapping[str, Mapping[str, object]] = MappingProxyType(
    {
        "default": {},
        # A poor policy gains more from many rough steps than from a few exact ones.
        "from-nothing": {
            "imitate": False,
            "groups": 2,
            "rollouts": 3,
            "learning_rate": 0.03,
            "critic_horizon": 0.4,
            "entropy_start": 0.005,
        },
        # A torch network pays by the call, so it gets few, wide iterations and many steps in each.
        "own-network": {
            "groups": 2,
            "rollouts": 3,
            "decisions_per_rollout": 40_000,
            "optimiser": "adam",
            "epochs": 3,
            "minibatches": 48,
            "learning_rate": 0.001,
            "imitation_share": 0.3,
            "validation_tasks": 1_000_000,
        },
        "paper": {
            "features": "paper",
            "embedding_width": 8,
            "two_way": False,
            "standing_orders": True,
            "lead_per_repeat": 0.0,
            "objective": "jct",
            "algorithm": "reinforce",
            "imitate": False,
            "groups": 2,
            "rollouts": 8,
            "decisions_per_rollout": 1000,
            "growing_episodes": True,
            "discount_horizon": None,
            "critic_horizon": None,
            "optimiser": "adam",
            "learning_rate": 0.005,
            "entropy_start": 0.005,
        },
    }
)


class Recipe(Architecture):
    """How to train. The manual's page on training has a table of the settings.

    A preset stands for some of them, and those that are given beside it win.
    """

    preset: Literal["default", "from-nothing", "own-network", "paper"] = setting(
        "default", "A named set of the other settings."
    )

    # What is learned
    objective: str = setting("tail", "What to minimise: a built-in name, or FILE.py:Class.")
    ageing: float = setting(
        AGEING, "Under `tail`, a second of a job costs 1 + ageing * (its age / mean JCT)^2.", 0
    )
    algorithm: str = setting("ppo", "`ppo`, `reinforce`, or a `Loss` as FILE.py:Class.")

    # The start
    start_from: str | None = setting(None, "A policy's folder or shipped name, to fine-tune.")
    imitate: bool | None = setting(
        None, "Starts a new network: with imitation if true, and without any teacher if false."
    )
    teacher: str = setting("tuned", "The scheduler to imitate.")
    teachers: tuple[str, ...] = setting(
        (),
        "Several in place of one: each scenario imitates the one that is best on it. "
        "A planner competes only on small single jobs.",
    )
    imitation_share: float = setting(0.08, "The share of the budget for imitation.", most=1, gt=0)

    # Rollouts
    groups: int = setting(4, "Per iteration. A group plays one scenario on one worker.", 1, 1024)
    focus: float = setting(
        0.0,
        "The share of the groups for those scenarios of a mix in which the policy is furthest "
        "behind its teacher, or its choices change the cost most.",
        0,
        1,
    )
    most_lag: float | None = setting(
        None,
        "While a scenario costs over this many times what it does under its teacher, it is "
        "imitated again. A policy that fails there in every rollout has no gradient to go by.",
        gt=1,
    )
    rollouts: int = setting(4, "How often each sequence is played.", 2, 64)
    decisions_per_rollout: int = setting(
        3000, "Roughly, over all of a group's sequences. It sets their length.", 1, 200_000
    )
    growing_episodes: bool = setting(False, "End streams at random, and later as training goes on.")
    validation_tasks: int = setting(2_500_000, "Roughly, that one validation simulates.", 1)

    # Advantages
    baseline: str = setting("time-based", "`time-based`, or a `Baseline` as FILE.py:Class.")
    shared_sequences: bool = setting(True, "If false, each rollout meets other jobs.")
    discount_horizon: float | None = setting(30.0, "In mean JCTs. None: no discount.", gt=0)
    critic_horizon: float | None = setting(
        1.0, "After this many mean JCTs, the critic stands in for the costs. None: no critic.", gt=0
    )

    # Updates
    optimiser: Literal["adam", "soap"] = setting(
        "soap", "`soap` is Adam in the eigenvectors of each layer's gradients; `adam` is plain."
    )
    epochs: int = setting(1, "Passes over an iteration's decisions; 1 for REINFORCE.", 1, 100)
    minibatches: int = setting(4, "Steps in each pass; 1 for REINFORCE.", 1, 1000)
    clip_range: float = setting(0.2, "How far PPO lets a probability's ratio move.", gt=0, lt=1)
    learning_rate: float = setting(0.01, "It falls linearly to 3% of this.", most=1, gt=0)
    entropy_start: float = setting(0.002, "The weight of the entropy bonus at first,", 0)
    entropy_end: float = setting(0.0, "and at the end.", 0)
    max_gradient_norm: float = setting(1.0, "Longer gradients are cut to this length.", gt=0)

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
        if isinstance(values, dict) and isinstance(values.get("preset"), str):
            return {**PRESETS.get(values["preset"], {}), **values}
        return values

    def changes(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)

    def with_architecture(self, architecture: Architecture) -> Self:
        return self.model_copy(update=dict(architecture))

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.model_dump(include=set(Architecture.model_fields)))
