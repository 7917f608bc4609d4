"""Help in sections: commands by what users want to do, and flags by what they are about."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

from experiments._cli.options import SECTIONS


def _write_sections(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows, col_max=24)


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name, command in self.commands.items():
            title = getattr(command, "rich_help_panel", "")
            sections[title].append((name, command.get_short_help_str(limit=200)))
        _write_sections(formatter, sections)


class Command(TyperCommand):
    """Its `epilog` has the arguments of an example."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        sections |= {title: [] for title in SECTIONS}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if row := parameter.get_help_record(ctx):
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(row)
        _write_sections(formatter, sections)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        words = re.split(r" (?=--)", f"sched-sim {self.name} {self.epilog}")
        lines = [words[0]]
        for flag in words[1:]:  # a flag stays on one line with its value
            if len(lines[-1]) + len(flag) < formatter.width - 6:
                lines[-1] += f" {flag}"
            else:
                lines.append(flag)
        formatter.write("\nExample:\n  " + " \\\n    ".join(lines) + "\n")
