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
            data = packed(panels_of(chart.figure))
            sections.setdefault(chart.section, []).append((chart.caption, data))

    def as_text(value: object) -> object:
        needs_escapes = type(value) is str and not value.isprintable()
        return printable(str(value), keep="\n") if needs_escapes else value

    own = files(__package__)
    scripts = [get_plotlyjs(), (own / "report.js").read_text("utf-8")]
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    environment = jinja2.Environment(autoescape=True, finalize=as_text, trim_blocks=True)
    html = environment.from_string((own / "report.html").read_text("utf-8")).render(
        page=page,
        blocks=[block for block in blocks if block],
        sections=sections,
        timeline=page.timeline,
        scripts=scripts,
        allowed_scripts=" ".join(f"'sha256-{digest}'" for digest in digests),
        version=version("dag-sched-sim"),
    )
    write_atomically(folder / "report.html", html)
