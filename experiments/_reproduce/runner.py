"""Carrying out experiments in one folder, where they share the policies that they train."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import agents
from experiments._compare.compare import run_comparison
from experiments._compare.report import ComparisonReport
from experiments._compare.results import Results
from experiments._config.files import Override
from experiments._config.scenarios import ScenarioBuilder
from experiments._config.settings import ScenarioSettings
from experiments._outputs.folders import drafting, redraw, save_report
from experiments._report.report import Files, read_stored, write_files
from experiments._report.training import TrainingReport
from experiments._reproduce.design import Budget, Design, PolicyDesign
from experiments._reproduce.findings import answer
from experiments._text import csv_of
from sched_sim import Scheduler
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located

_MARKER = "reproduce.json"

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]  # takes a title


class _Marker(Settings):
    format: str = "dag-sched-sim reproduction"
    version: int = 1
    settings: dict[str, Any]


class Training(NamedTuple):
    scenario: ScenarioSettings
    recipe: agents.Recipe
    iterations: int

    @property
    def folder_name(self) -> str:
        """Follows from all settings, so that only what is the same gets shared or resumed."""
        scenario = self.scenario.model_dump(mode="json", exclude={"workload": {"intended"}})
        settings = json.dumps([scenario, self.recipe.model_dump(), self.iterations], sort_keys=True)
        return hashlib.sha256(settings.encode()).hexdigest()[:12]


def trainings_of(
    design: Design, policy: PolicyDesign, budget: Budget, defaults: Sequence[Override] = ()
) -> list[Training]:
    """One for each training seed, or none where a shipped policy stands in."""
    if budget.use_shipped and policy.shipped:
        return []
    settings = design.settings(policy.scenario, defaults)
    recipe: dict[str, Any] = {"objective": "jct", **budget.training, **policy.training}
    return [
        Training(
            settings.model_copy(update={"seed": (settings.seed * budget.seeds + step) % 2**63}),
            agents.Recipe(**recipe),
            budget.iterations,
        )
        for step in range(budget.seeds)
    ]


def claim_folder(folder: Path, settings: Mapping[str, Any], overwrite: bool) -> None:
    """Go on in a folder of the same settings. Others' results are replaced only if asked."""
    marker = folder / _MARKER
    if marker.exists():
        before = read_stored(marker, _Marker).settings
        key = next((key for key in settings if before.get(key) != settings[key]), None)
        if key and not overwrite:
            raise InputError(
                f"{folder}: was run with {key} = {before.get(key)}, not {settings[key]}; "
                "choose another folder, or --overwrite"
            )
    with located(folder):
        if not marker.exists() and folder.exists() and any(folder.iterdir()):
            raise InputError("is not empty, and holds no reproduction; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
    write_files({_MARKER: _Marker(settings=dict(settings)).model_dump()}, folder)


@dataclass
class Runner:
    folder: Path
    builder: ScenarioBuilder
    defaults: Sequence[Override]
    formats: Sequence[str]
    workers: int | None
    command: str
    progress: Progress
    _trained: dict[str, agents.TrainingRun] = field(default_factory=dict)
    _rivals: dict[tuple[str, str], Scheduler] = field(default_factory=dict)

    def check(self, design: Design, budget: Budget) -> None:
        """Read every source and build every ready scheduler, before any slow work."""
        for changes in (*design.tests.values(), *(p.scenario for p in design.policies.values())):
            self.builder.build(design.settings(changes, self.defaults))
        for name in (*design.rivals, *_stand_ins(design, budget).values()):
            agents.make_scheduler(name)

    def run(self, name: str, design: Design, budget: Budget) -> dict[str, Any]:
        """Train, test and save one experiment, and return its results as plain data."""
        runs = {
            label: [
                self._train(f"{name}: training {label}", training)
                for training in trainings_of(design, policy, budget, self.defaults)
            ]
            for label, policy in design.policies.items()
        }
        comparisons = {test: self._test(name, test, design, budget, runs) for test in design.tests}
        findings = []
        for question in design.findings:
            test = question.test or next(iter(design.tests))
            found = answer(question, comparisons[test], _stand_ins(design, budget))
            findings.append({"experiment": name, "test": test, **found})
        results = {
            "budget": budget.model_dump(),
            "findings": findings,
            "policies": {label: list(map(self._describe, each)) for label, each in runs.items()},
            "tests": {test: comparison.summary() for test, comparison in comparisons.items()},
        }
        files: Files = {
            "findings.json": results_document({name: results}),
            "findings.csv": csv_of(findings),
        }
        with drafting(self.folder / name, owner="findings") as draft:
            write_files(files, draft)
        return results

    def _train(self, title: str, training: Training) -> agents.TrainingRun:
        key = training.folder_name
        if key not in self._trained:
            config = training.scenario.model_dump(mode="json", exclude_defaults=True)
            folder = self.folder / "policies" / key
            with self.progress(title) as report:
                self._trained[key] = run = agents.train(
                    self.builder.build(training.scenario),
                    folder,
                    training.recipe,
                    iterations=training.iterations,
                    workers=self.workers,
                    resume=folder.exists(),
                    origin={"command": self.command, "config": config},
                    progress=lambda share, _: report(share),
                )
            redraw(TrainingReport(run), run.folder, self.formats)
        return self._trained[key]

    def _test(
        self,
        name: str,
        test: str,
        design: Design,
        budget: Budget,
        runs: Mapping[str, Sequence[agents.TrainingRun]],
    ) -> Results:
        """Runs the rivals, and the policies that the test's findings ask about."""
        settings = design.settings(design.tests[test], self.defaults)
        scenario, stand_ins = self.builder.build(settings), _stand_ins(design, budget)
        asked = [q for q in design.findings if (q.test or next(iter(design.tests))) == test]
        wanted = {side for question in asked for side in (question.scheduler, question.against)}
        groups: dict[str, list[str]] = {}
        with self.progress(f"{name}: testing") as report:
            schedulers = {rival: self._rival(rival, settings) for rival in design.rivals}
            for label in (label for label in runs if label in wanted or not asked):
                if label in stand_ins:
                    schedulers[stand_ins[label]] = agents.make_scheduler(stand_ins[label])
                    continue
                members = [label]
                if budget.seeds > 1:
                    members = groups[label] = [f"{label}, seed {k}" for k in range(budget.seeds)]
                for member, run in zip(members, runs[label], strict=True):
                    schedulers[member] = agents.make_scheduler(f"learned:{run.folder.absolute()}")
            comparison = run_comparison(
                scenario,
                schedulers,
                sequences=budget.sequences,
                workers=self.workers,
                baseline=design.rivals[0],
                groups=groups,
                progress=report,
            )
            config = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
            comparison = comparison.made_by(self.command, config)
            save_report(ComparisonReport(comparison), self.folder / name / test, self.formats)
        return comparison

    def _rival(self, name: str, settings: ScenarioSettings) -> Scheduler:
        """Experiments with the same scenario share the search for a rival's parameters."""
        key = name, settings.model_dump_json()
        if key not in self._rivals:
            scenario = self.builder.build(settings)
            self._rivals[key] = agents.make_scheduler(name, scenario, workers=self.workers)
        return self._rivals[key]

    def _describe(self, run: agents.TrainingRun) -> dict[str, Any]:
        return {
            "folder": run.folder.relative_to(self.folder).as_posix(),
            "iterations": len(run.log),
            "best_iteration": run.best_iteration,
            "decisions": sum(row["decisions"] for row in run.log),
            "cpu_s": sum(row["rollout_cpu_s"] + row["learning_cpu_s"] for row in run.log),
        }


def _stand_ins(design: Design, budget: Budget) -> dict[str, str]:
    policies = design.policies if budget.use_shipped else {}
    return {label: policy.shipped for label, policy in policies.items() if policy.shipped}


def results_document(experiments: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": "dag-sched-sim findings", "version": 1, "experiments": experiments}
