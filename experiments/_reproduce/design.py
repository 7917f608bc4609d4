"""What an experiment's file says: the policies to train, the tests, and the findings to report."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from agents import SCHEDULERS, Recipe
from experiments._config.files import Override, leaves, overridden, parse_toml, with_moved_paths
from experiments._config.settings import MAX_SEQUENCES, ScenarioSettings
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located, quoted, refuse_newer, unknown_name
from workloads.io.text import read_text

VERSION = 1
SHIPPED = (
    "batches",
    "streams",
    "multi-resource",
    "makespan",
    "generalisation",
    "ablations",
    "structure",
    "presets",
)
_FOLDER = Path(__file__).parents[1] / "configs" / "paper"

Table = dict[str, Any]


class Budget(Settings):
    """`training` holds where a policy's is silent. With `use_shipped`, a policy that names a
    shipped one is not trained."""

    iterations: int = Field(ge=1)
    seeds: int = Field(default=1, ge=1, le=100)
    sequences: int = Field(ge=1, le=MAX_SEQUENCES)
    training: Table = Field(default_factory=dict)
    use_shipped: bool = False


class PolicyDesign(Settings):
    training: Table = Field(default_factory=dict)
    scenario: Table = Field(default_factory=dict)
    shipped: str | None = None


class Question(Settings):
    """How `scheduler` does `against` another. The paper says `expect`, by `claimed_change`."""

    scheduler: str
    against: str
    test: str | None = None  # the first by default
    metric: Literal["jct", "makespan"] = "jct"
    expect: Literal["better", "worse"] | None = None
    claimed_change: float | None = Field(default=None, gt=-1)

    @model_validator(mode="after")
    def _check_claim(self) -> Self:
        if self.expect and self.claimed_change is not None:
            raise InputError("give either expect or claimed_change")
        if self.scheduler == self.against:
            raise InputError(f"{quoted(self.scheduler)} is compared with itself")
        return self


class Design(Settings):
    """Each test, and each policy's `scenario`, overrides the experiment's. The first rival is
    the baseline of the reports."""

    version: int = Field(default=VERSION, ge=1)
    scenario: Table = Field(default_factory=dict)
    rivals: tuple[str, ...] = Field(min_length=1)
    budgets: dict[str, Budget] = Field(min_length=1)
    policies: dict[str, PolicyDesign] = Field(min_length=1)
    tests: dict[str, Table] = Field(default_factory=lambda: {"test": Table()}, min_length=1)
    findings: tuple[Question, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        with located("scenario"):
            self.settings({})
        for name, budget in self.budgets.items():
            with located(f"budgets.{name}"):
                Recipe(**budget.training)
        for name, test in self.tests.items():
            with located(f"tests.{name}"):
                check_folder_name(name)
                self.settings(test)
        for name, policy in self.policies.items():
            with located(f"policies.{name}"):
                if name in self.rivals:
                    raise InputError("a rival has this name too")
                if policy.shipped is not None and policy.shipped not in SCHEDULERS:
                    raise InputError(unknown_name("shipped policy", policy.shipped, SCHEDULERS))
                Recipe(**policy.training)
                self.settings(policy.scenario)
        known = (*self.policies, *self.rivals)
        for position, question in enumerate(self.findings):
            with located(f"findings.{position}"):
                if unknown := {question.scheduler, question.against} - set(known):
                    raise InputError(unknown_name("policy or rival", min(unknown), known))
                if question.test is not None and question.test not in self.tests:
                    raise InputError(unknown_name("test", question.test, self.tests))
        return self

    def settings(
        self, changes: Mapping[str, Any], defaults: Sequence[Override] = ()
    ) -> ScenarioSettings:
        """`defaults` hold where the file is silent, so `structure` keeps its own workload."""
        document = overridden({}, defaults)
        for layer in (self.scenario, changes):
            document = overridden(document, [Override(*leaf, "") for leaf in leaves(layer)])
        return ScenarioSettings(**document)

    def budget(self, name: str, **changes: int | None) -> Budget:
        if name not in self.budgets:
            raise InputError(unknown_name("budget", name, self.budgets))
        given: Table = {key: value for key, value in changes.items() if value is not None}
        return Budget(**self.budgets[name].model_dump() | given)


def check_folder_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,60}", name) or name == "policies":
        raise InputError(f"{quoted(name)} cannot name a folder here; use letters, digits and -")


def read_designs(names: Sequence[str]) -> dict[str, Design]:
    """Read shipped experiments, `all` of them, or TOML files, which go by their stems."""
    paths: dict[str, Path] = {}
    for name in (each for given in names for each in (SHIPPED if given == "all" else [given])):
        path = _FOLDER / f"{name}.toml" if name in SHIPPED else Path(name)
        if re.fullmatch(r"[\w-]*", name) and not path.is_file():
            raise InputError(unknown_name("experiment", name, (*SHIPPED, "all")))
        if paths.setdefault(path.stem, path) != path:
            raise InputError(f"{name}: another experiment is also called {quoted(path.stem)}")
    return {name: _read_design(path) for name, path in paths.items()}


def _read_design(path: Path) -> Design:
    with located(path):
        document = parse_toml(read_text(path))
        check_folder_name(path.stem)
        refuse_newer(document.get("version"), VERSION)
        return _with_paths_from(path.parent, Design(**document))


def _with_paths_from(folder: Path, design: Design) -> Design:
    """As in a config, the files that an experiment names lie relative to it."""

    def moved(document: Table) -> Table:
        return with_moved_paths(document, lambda name: str(folder / Path(name).expanduser()))

    rivals = moved({"compare": {"schedulers": list(design.rivals)}})["compare"]["schedulers"]
    renamed = dict(zip(design.rivals, rivals, strict=True))
    document: Table = design.model_dump()
    document["scenario"], document["rivals"] = moved(design.scenario), rivals
    document["tests"] = {name: moved(test) for name, test in design.tests.items()}
    for policy in document["policies"].values():
        policy["scenario"] = moved(policy["scenario"])
    for table in (*document["policies"].values(), *document["budgets"].values()):
        table["training"] = moved({"training": table["training"]})["training"]
    for question in document["findings"]:
        for side in ("scheduler", "against"):
            question[side] = renamed.get(question[side], question[side])
    return Design(**document)
