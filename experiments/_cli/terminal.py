"""What a command says. Results go to standard output, and all else to standard error."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

from experiments._cli.interrupts import Interrupts
from experiments._text import Blocks, aligned, as_text, printable, wrapped

_FIRST_LINE_AFTER_S = 5.0
_LINE_EVERY_S = 20.0


class Progress(Protocol):
    def __call__(self, share: float, detail: str = "") -> None: ...


class Terminal:
    def __init__(self, words: Sequence[str], interrupts: Interrupts) -> None:
        self.interrupts = interrupts
        self.command = printable(shlex.join(["sched-sim", *words]))
        self._results = sys.stdout
        self.warnings: list[str] = []
        self.inputs: list[Path] = []  # what the command reads, and so must never write
        self._compilations = 0

    def result(self, text: str) -> None:
        encoding = self._results.encoding or "utf-8"
        shown = printable(text, keep="\n").encode(encoding, "backslashreplace").decode(encoding)
        try:
            print(shown, file=self._results, flush=True)
        except BrokenPipeError:  # as after `| head`; the run must still be saved
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._results.fileno())

    def show(self, blocks: Blocks, is_wide: bool = False) -> None:
        self.result(f"\n{as_text(blocks, inf) if is_wide else as_text(blocks)}")

    def json(self, document: Mapping[str, Any]) -> None:
        without_nan = json.loads(json.dumps(document), parse_constant=lambda _: None)
        self.result(json.dumps(without_nan, indent=2))

    def answer(self, document: Mapping[str, Any], blocks: Blocks, as_json: bool) -> None:
        """Print the result of a command that saves no run."""
        if as_json:
            self.json(document)
        else:
            self.show(blocks)

    def note(self, text: str) -> None:
        print(printable(text, keep="\n"), file=sys.stderr, flush=True)

    def remark(self, sentence: str) -> None:
        """In a log, it stays on one line."""
        self.note(wrapped(printable(sentence)) if sys.stderr.isatty() else printable(sentence))

    def facts(self, lines: Mapping[str, str]) -> None:
        self.note(aligned([[f"{key}:", value] for key, value in lines.items()], left=(0, 1)))

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self.remark(f"warning: {text}")

    def compiling(self, has_begun: bool) -> None:
        if has_begun and not self._compilations:
            self.note("Compiling the simulator. This happens once; later runs start at once.")
        self._compilations += 1

    @contextmanager
    def progress(self, title: str) -> Iterator[Progress]:
        """Show a bar with the time left, or without a terminal, a line now and then."""
        title, next_line = printable(title), monotonic() + _FIRST_LINE_AFTER_S
        first: tuple[float, float, int] | None = None  # a report's time, share and compilations
        with ExitStack() as stack:
            draw = _bar(title, stack) if sys.stderr.isatty() else None

            def report(share: float, detail: str = "") -> None:
                nonlocal next_line, first
                self.interrupts.check()
                now = monotonic()
                if not first or first[2] != self._compilations:  # compiling sets no pace
                    first = now, share, self._compilations
                spent_s, gained = now - first[0], share - first[1]
                left = f"ETA {_clock(spent_s * (1 - share) / gained)}" if gained > 0 else ""
                status = ", ".join(filter(None, [f"{share:.0%}", left, printable(detail)]))
                if draw:
                    draw(share, status)
                elif now >= next_line and spent_s >= 1:
                    next_line = now + _LINE_EVERY_S
                    self.note(f"{title}: {status}")

            yield report


def _bar(title: str, stack: ExitStack) -> Callable[[float, str], None]:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.TextColumn("{task.fields[status]}", markup=False),
        console=Console(file=sys.stderr),
        transient=True,
        refresh_per_second=4,
    )
    task = stack.enter_context(bar).add_task(title, total=None, status="")
    return lambda share, status: bar.update(task, total=1, completed=share, status=status)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
