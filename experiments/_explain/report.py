"""The report of `explain`."""

import tomli_w

from experiments._explain.explanation import Explanation
from experiments._explain.text import explanation_blocks
from experiments._report.page import Page
from experiments._report.report import Files, JsonReport
from experiments._text import Blocks, csv_of


class ExplanationReport(JsonReport[Explanation]):
    marker, model = "explanation.json", Explanation

    def blocks(self, is_full: bool = False) -> Blocks:
        return explanation_blocks(self.value)

    def exports(self) -> Files:
        kinds = {"work_s": self.value.by_size, "jobs_in_system": self.value.by_load}
        records = [
            {"by": by, "low": band.low, "high": band.high, "scheduler": name, **own.model_dump()}
            for by, bands in kinds.items()
            for band in bands
            for name, own in band.schedulers.items()
        ]
        return {"parallelism.csv": csv_of(records)}

    def page(self) -> Page:
        from experiments._report.figures.explanation import explanation_charts

        found = self.value
        settings = {"Config": tomli_w.dumps(found.config)}
        charts = explanation_charts(found)
        return Page("Explanation", charts, found.command, found.warnings, settings=settings)
