"""Tables as LaTeX, for the package booktabs."""

import re
from collections.abc import Sequence

from experiments._report.paper.metrics import label_of, metrics_in
from experiments._report.tables import Row, Summary, shown_rows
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


def comparison_latex(summary: Summary) -> str:
    rows = shown_rows(summary)
    lowest = min(row["mean_jct_s"] for row in rows.values())

    def math(value: float, digits: int = 3) -> str:
        return number(value, digits).replace(",", "{,}")

    def cells(name: str, row: Row) -> list[str]:
        mean, change = math(row["mean_jct_s"]), ""
        mean = rf"\mathbf{{{mean}}}" if row["mean_jct_s"] == lowest else mean
        if against := row["against_baseline"]:
            ends = ", ".join(f"{100 * end:+.1f}" for end in against["change_interval"] or ())
            change = f"{100 * against['change']:+.1f}" + rf"\ [{ends}]" * bool(ends)
        others = [row["p95_jct_s"], *(own["mean"] for own in row["metrics"].values())]
        return [_text(name), *(cell and f"${cell}$" for cell in (mean, change, *map(math, others)))]

    headings = "Scheduler", "JCT (s)", "Change (%)", "p95 (s)", *map(label_of, metrics_in(summary))
    comment = (
        f"Means over {len(summary['sequences'])} sequences. The change in mean JCT is against "
        f"{summary['baseline']}, with its paired 95% interval. A * marks a growing backlog."
    )
    return _tabular(
        [[*map(_text, headings)], *(cells(*each) for each in rows.items())], [0], comment
    )
