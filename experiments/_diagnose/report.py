"""The report of `diagnose`: the diagnosis, and the run that it is about."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from experiments._compare.results import Results
from experiments._compare.storage import read_results, results_files
from experiments._diagnose.diagnosis import Diagnosis
from experiments._diagnose.text import diagnosis_blocks
from experiments._report.page import Page, page_about
from experiments._report.report import Files, Report, read_stored
from experiments._text import Blocks

_ROWS_IN_A_TERMINAL, _ROWS_ON_A_PAGE = 6, 15


@dataclass(frozen=True)
class DiagnosisReport(Report):
    marker = "diagnosis.json"
    found: Diagnosis
    results: Results

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_stored(folder / cls.marker, Diagnosis), read_results(folder))

    def stored(self) -> Files:
        return results_files(self.results) | {self.marker: self.document()}

    def document(self) -> dict[str, Any]:
        return self.found.model_dump()

    def blocks(self, is_full: bool = False) -> Blocks:
        return diagnosis_blocks(self.found, _ROWS_ON_A_PAGE if is_full else _ROWS_IN_A_TERMINAL)

    def page(self) -> Page:
        from experiments._report.figures.diagnosis import diagnosis_chart
        from experiments._report.html.timeline import timeline_of

        slowest = sorted(self.found.jobs, key=lambda job: -job.jct_s)
        paths = {job.number: [step.position for step in job.critical_path] for job in slowest}
        page = page_about(self.results.setup, "Diagnosis", [diagnosis_chart(self.found)])
        return replace(page, timeline=timeline_of(self.results, paths))
