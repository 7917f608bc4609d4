"""How a scheduler is named: `fair`, `tuned:FILE`, `learned:DIR`, `plan:FILE` or `FILE.py:Class`."""

from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self

SHIPPED_POLICIES = MappingProxyType(
    {
        "decima": "decima",
        "decima:batch": "decima-batch",
        "learned": "general",
        "learned:benchmark": "benchmark",
        "learned:multi-resource": "multi-resource",
    }
)


def name_of_policy(folder: Path) -> str:
    """A folder called `benchmark` must not be taken for the shipped policy."""
    name = f"learned:{folder}"
    return f"learned:./{folder}" if name in SHIPPED_POLICIES else name


class SchedulerName(NamedTuple):
    """For a user's code, `base` is the file and `argument` the class."""

    text: str
    base: str
    argument: str
    is_user_code: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        base, _, argument = text.partition(":")
        file, _, name = (text, "", "") if text.endswith(".py") else text.rpartition(":")
        if file.endswith(".py") and base not in ("tuned", "learned", "plan"):
            return cls(text, file, name, True)
        return cls(text, base, argument, False)

    @property
    def policy_folder(self) -> Path | None:
        if self.text in SHIPPED_POLICIES:
            return Path(__file__).parent / "shipped" / SHIPPED_POLICIES[self.text]
        return Path(self.argument) if self.base == "learned" and self.argument else None

    @property
    def parameter_file(self) -> Path | None:
        return Path(self.argument) if self.base == "tuned" and self.argument else None

    @property
    def plan_file(self) -> Path | None:
        return Path(self.argument) if self.base == "plan" and self.argument else None

    @property
    def files(self) -> list[Path]:
        """What building the scheduler reads directly."""
        if folder := self.policy_folder:
            return [folder / "policy.json", folder / "policy.safetensors"]
        if self.is_user_code:
            return [Path(self.base)]
        return [file for file in (self.parameter_file, self.plan_file) if file]
