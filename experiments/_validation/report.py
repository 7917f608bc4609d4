"""The report of `validate`. Its file has each check beside the figures that follow from it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, TypeAdapter, ValidationError

from experiments._report.page import Page
from experiments._report.report import Files, Report, read_stored
from experiments._text import Blocks, csv_of
from experiments._validation.results import LOSSES, ApplicationCheck, Validation, summarise
from experiments._validation.text import validation_blocks
from sched_sim.settings import Settings, describe
from workloads import InputError

_CSV_COLUMNS = ("recorded_s", "predicted_s", "error", "cause", "replayed_s", *LOSSES)


class _ValidationFile(Settings, extra="ignore"):
    """Version 1 had no command and no warnings."""

    format: str = "dag-sched-sim validation"
    version: int = 2
    workload: str
    estimates: str = "history"  # a replay never has hindsight
    command: str = ""
    warnings: tuple[str, ...] = ()
    applications: list[dict[str, Any]] = Field(min_length=1)


@dataclass(frozen=True)
class ValidationReport(Report):
    marker = "validation.json"
    validation: Validation
    command: str = ""
    warnings: tuple[str, ...] = ()

    @classmethod
    def load(cls, folder: Path) -> Self:
        file = read_stored(folder / cls.marker, _ValidationFile)
        entries = [each | {"jobs": each.get("per_job") or None} for each in file.applications]
        try:
            checks = TypeAdapter(list[ApplicationCheck]).validate_python(entries)
        except ValidationError as error:
            raise InputError(f"{folder / cls.marker}: is damaged: {describe(error, [])}") from None
        return cls(Validation(file.workload, checks), file.command, file.warnings)

    def stored(self) -> Files:
        return {self.marker: self.document()}

    def document(self) -> dict[str, Any]:
        entries = []
        for each in self.validation.applications:
            jobs = [asdict(job) | {"error": job.error, "cause": job.cause} for job in each.jobs]
            gain = each.gain and asdict(each.gain) | each.gain.summary()
            entries.append(asdict(each) | summarise([each]) | {"per_job": jobs, "gain": gain})
        file = _ValidationFile(
            workload=self.validation.name,
            command=self.command,
            warnings=self.warnings,
            applications=entries,
        )
        return file.model_dump(mode="json") | self.validation.summary()

    def blocks(self, is_full: bool = False) -> Blocks:
        return validation_blocks(self.validation)

    def exports(self) -> Files:
        records = [
            {"application": each.name, "job": job.name} | {c: getattr(job, c) for c in _CSV_COLUMNS}
            for each in self.validation.applications
            for job in each.jobs
        ]
        return {"validation.csv": csv_of(records)}

    def page(self) -> Page:
        from experiments._report.figures.validation import validation_chart

        return Page("Validation", [validation_chart(self.validation)], self.command, self.warnings)
