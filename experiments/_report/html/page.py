"""A report's page: one file, which holds Plotly and all its data, and fetches nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from experiments._report.charts import save_chart
from experiments._report.html.panels import packed, panels_of
from experiments._report.page import Page
from experiments._text import Blocks, printable
from workloads.io.files import write_atomically


def write_page(folder: Path, formats: Sequence[str], page: Page, blocks: Blocks) -> None:
    """Also save the charts as files."""
    sections: dict[str, list[tuple[str, str]]] = {}
    for chart in page.charts:
        save_chart(chart, folder, formats)
        if chart.section:
            sections.setdefault(chart.section, []).append((chart.caption, packed(panels_of(chart))))
    own = "\n".join(_source(name) for name in ("report.js", "gantt.js"))
    scripts = [get_plotlyjs(), own]
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    html = _template("report.html").render(
        page=page,
        blocks=[block for block in blocks if block],
        sections=sections,
        timeline=page.timeline,
        scripts=scripts,
        allowed_scripts=" ".join(f"'sha256-{digest}'" for digest in digests),
        version=version("dag-sched-sim"),
    )
    write_atomically(folder / "report.html", html)


def blocks_html(blocks: Blocks) -> str:
    """The answer and its tables alone, for a notebook."""
    return _template("notebook.html").render(blocks=[block for block in blocks if block])


def _source(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _template(name: str) -> jinja2.Template:
    def as_text(value: object) -> object:
        needs_escapes = type(value) is str and not value.isprintable()
        return printable(str(value), keep="\n") if needs_escapes else value

    loader = jinja2.FunctionLoader(_source)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, finalize=as_text, trim_blocks=True
    )
    return environment.get_template(name)
