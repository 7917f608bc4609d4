"""The report of `sweep`. Its file lists the points, each of which is a comparison in a folder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from experiments._compare.exports import metric_records, result_records
from experiments._compare.results import Results
from experiments._compare.rows import Row
from experiments._compare.storage import RUN_FILE, read_results
from experiments._compare.tables import metric_label
from experiments._report.page import Page, page_about
from experiments._report.paper.latex import table_latex
from experiments._report.report import Files, Report, read_stored
from experiments._sweep.results import PointResults, point_label
from experiments._text import Blocks, Table, csv_of, duration, number, signed
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import counted


class StoredPoint(Settings):
    values: dict[str, Any]
    folder: str


class SweepFile(Settings):
    format: str = "dag-sched-sim sweep"
    version: int = 1
    command: str
    points: list[StoredPoint]


@dataclass(frozen=True)
class SweepReport(Report):
    marker = "sweep.json"
    file: SweepFile
    points: Sequence[PointResults]  # those that have ended

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.of(read_stored(folder / cls.marker, SweepFile), folder)

    @classmethod
    def of(cls, file: SweepFile, folder: Path) -> Self:
        points = [
            PointResults(point.values, read_results(folder / point.folder))
            for point in file.points
            if (folder / point.folder / RUN_FILE).exists()
        ]
        if not points:
            raise InputError(f"{folder}: no point of the sweep has ended yet")
        if not all(values and values.keys() == points[0].values.keys() for values, _ in points):
            raise InputError(
                f"{folder / cls.marker}: is damaged: its points have different settings"
            )
        return cls(file, points)

    def stored(self) -> Files:
        return {self.marker: self.file.model_dump()}

    def document(self) -> dict[str, Any]:
        points = [{"values": values, **results.summary()} for values, results in self.points]
        return {"format": "dag-sched-sim sweep results", "version": 1, "points": points}

    def blocks(self, is_full: bool = False) -> Blocks:
        return [_answer([results for _, results in self.points]), *self._tables()]

    def exports(self) -> Files:
        files: Files = {"results.json": self.document()}
        for name, records_of in (("results.csv", result_records), ("metrics.csv", metric_records)):
            if records := [v | each for v, results in self.points for each in records_of(results)]:
                files[name] = csv_of(records)
        return files

    def page(self) -> Page:
        from experiments._report.figures.sweep import sweep_charts

        values, first = self.points[0]
        page = page_about(first.setup, f"Sweep over {', '.join(values)}", sweep_charts(self.points))
        facts = {f"{key} (first point)": text for key, text in page.facts.items()}
        return replace(page, command=self.file.command, facts=facts, warnings=self._warnings())

    def latex(self) -> str:
        return "\n".join(map(table_latex, self._tables()))

    def _warnings(self) -> list[str]:
        """Each names its points, unless it holds for all."""
        places = defaultdict(list)
        for values, results in self.points:
            for warning in results.setup.warnings:
                places[warning].append(point_label(values))
        return [
            warning if len(labels) == len(self.points) else f"at {'; '.join(labels)}: {warning}"
            for warning, labels in places.items()
        ]

    def _tables(self) -> Iterator[Table]:
        def mean_jct(row: Row) -> str:
            return f"{number(row.mean_jct_s)}*" if row.backlog_grows else number(row.mean_jct_s)

        table, note = self._by_point(mean_jct), "Mean JCT in seconds."
        if any(cell.endswith("*") for row in table.rows[1:] for cell in row):
            note += " * The backlog keeps growing."
        yield table._replace(note=note)
        for metric in dict.fromkeys(key for _, results in self.points for key in results.metrics):
            yield self._by_point(partial(_mean_of_metric, metric))._replace(
                title=metric_label(metric)
            )

    def _by_point(self, cell: Callable[[Row], str]) -> Table:
        """A row for each point, and a column for each scheduler."""
        records = [
            {key: str(value) for key, value in values.items()}
            | {name.removesuffix(" *"): cell(row) for name, row in results.shown_rows.items()}
            for values, results in self.points
        ]
        columns = list(dict.fromkeys(column for record in records for column in record))
        rows = [[record.get(column, "") for column in columns] for record in records]
        return Table([columns, *rows], range(len(self.points[0].values)))


def _mean_of_metric(metric: str, row: Row) -> str:
    return number(row.metrics[metric].mean) if metric in row.metrics else ""


def _answer(points: Sequence[Results]) -> str:
    ((best, wins),) = Counter(point.ranking[0] for point in points).most_common(1)
    own = [point.rows[best] for point in points if best in point.rows]
    span = " to ".join(dict.fromkeys(duration(f(r.mean_jct_s for r in own)) for f in (min, max)))
    sentences = [
        f"{best} has the lowest mean job completion time (JCT) at {wins} of "
        f"{counted(len(points), 'point')}, and it goes from {span}."
    ]
    if against := [row.against_baseline for row in own if row.against_baseline]:
        changes = [each.change for each in against]
        gains = " to ".join(dict.fromkeys(signed(end(changes)) for end in (max, min)))
        clear = sum(each.verdict == "better" for each in against)
        sentences.append(
            f"Against {points[0].setup.baseline}, that is {gains}, "
            f"and clearly better at {counted(clear, 'point')}."
        )
    if growing := sum(any(row.backlog_grows for row in p.shown_rows.values()) for p in points):
        sentences.append(f"Jobs pile up at {counted(growing, 'point')}, marked with a *.")
    return " ".join([*sentences, "`sched-sim plot` on a point's folder gives its own report."])
