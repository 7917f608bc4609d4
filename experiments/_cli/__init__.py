"""The `sched-sim` command."""

import atexit
import gc
import sys
from collections.abc import Sequence

from experiments._cli.interrupts import Interrupts


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and end with SystemExit."""
    if arguments is None:
        _collect_garbage_seldom()
    interrupts = Interrupts()
    with interrupts.ending_the_command(ends_process=arguments is None):
        from experiments._cli.app import run  # only now, since Ctrl-C may come during imports

        run(list(sys.argv[1:] if arguments is None else arguments), interrupts)


def _collect_garbage_seldom() -> None:
    """Searching the libraries' objects for cycles would take a sixth of a short command."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
