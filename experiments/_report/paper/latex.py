"""Tables as LaTeX, for the package booktabs."""

import re
from collections.abc import Sequence

from experiments._compare.results import Results
from experiments._compare.rows import Row
from experiments._compare.tables import metric_label
from experiments._text import Table, number, printable

_SPELT_OUT = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum"}
_SPELT_OUT |= {"<": "less", ">": "greater", "|": "bar"}


def _text(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        if found[0] in _SPELT_OUT:
            return rf"\text{_SPELT_OUT[found[0]]}{{}}"
        return f"{{{found[0]}}}" if found[0] in "[]*" else rf"\{found[0]}"  # \\[ and \\* are markup

    return re.sub(r"[\\~^<>|&%$#_{}\[\]*]", escaped, printable(text))


def _tabular(rows: Sequence[Sequence[str]], left: Sequence[int], comment: str) -> str:
    columns = "".join("l" if column in left else "r" for column in range(len(rows[0])))
    heading, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [f"% {printable(comment)}", rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\toprule"]
    return "\n".join([*lines, heading, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def table_latex(table: Table) -> str:
    return _tabular(
        [[*map(_text, row)] for row in table.rows], table.left, table.title or table.note
    )


def comparison_latex(results: Results) -> str:
    rows, setup = results.shown_rows, results.setup
    lowest = min(row.mean_jct_s for row in rows.values())

    def math(value: float) -> str:
        return number(value, 3).replace(",", "{,}")

    def cells(name: str, row: Row) -> list[str]:
        mean, change = math(row.mean_jct_s), ""
        mean = rf"\mathbf{{{mean}}}" if row.mean_jct_s == lowest else mean
        if against := row.against_baseline:
            change = f"{100 * against.change:+z.1f}"
            if ends := against.change_interval:
                change += rf"\ [{100 * ends[0]:+z.1f}, {100 * ends[1]:+z.1f}]"
        others = [row.p95_jct_s, *(own.mean for own in row.metrics.values())]
        return [_text(name), *(cell and f"${cell}$" for cell in (mean, change, *map(math, others)))]

    headings = "Scheduler", "JCT (s)", "Change (%)", "p95 (s)", *map(metric_label, results.metrics)
    comment = (
        f"Means over {len(setup.sequences)} sequences. The change in mean JCT is against "
        f"{setup.baseline}, with its paired 95% interval. A * marks a growing backlog."
    )
    body = [cells(name, row) for name, row in rows.items()]
    return _tabular([[*map(_text, headings)], *body], [0], comment)
