"""The report of `size`, in the words of the system that was sized."""

from experiments._report.page import Page
from experiments._report.report import Files, JsonReport
from experiments._sizing.answer import Answer
from experiments._sizing.sizing import Sizing
from experiments._systems.lookup import system_named
from experiments._text import Blocks, csv_of

_COLUMNS = ("kind", "minimum", "maximum", "provisioned_core_hours", "busy_core_hours", "cost")


class SizingReport(JsonReport[Answer]):
    marker, model = "size.json", Answer

    @property
    def sizing(self) -> Sizing:
        return system_named(self.value.system).sizing

    def blocks(self, is_full: bool = False) -> Blocks:
        return self.sizing.blocks(self.value)

    def exports(self) -> Files:
        answer, records = self.value, []
        for trial in answer.trials:
            figures = [(f"{name} (s)", value) for name, value in answer.figures_s(trial).items()]
            figures.insert(len(answer.targets), ("meets", trial.meets))
            records.append({key: getattr(trial, key) for key in _COLUMNS} | dict(figures))
        return {"size.csv": csv_of(records), **self.sizing.files(answer)}

    def page(self) -> Page:
        from experiments._report.figures.sizing import sizing_chart

        answer = self.value
        return Page("Sizing", [sizing_chart(answer, self.sizing)], answer.command, answer.warnings)
