"""Ctrl-C, which ends every command with status 130, whatever it was doing."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_INTERRUPTED = 130
_RETRY_S = 0.05


class Interrupted(BaseException):
    """Its arguments are sentences on what was kept."""


class Interrupts:
    """Libraries swallow a KeyboardInterrupt or turn it into another error, so it is remembered."""

    def __init__(self) -> None:
        self._has_come = False

    def check(self) -> None:
        """Call this from work that should have stopped by now."""
        if self._has_come:
            raise KeyboardInterrupt

    @contextmanager
    def ending_the_command(self, ends_process: bool) -> Iterator[None]:
        """Batch systems and containers stop a run with SIGTERM, which counts as Ctrl-C.

        If the process ends with the command, a later Ctrl-C no longer changes its status.
        """
        is_main = threading.current_thread() is threading.main_thread()
        numbers = [signal.SIGTERM, signal.SIGINT] if is_main else []
        handlers = {n: h for n in numbers if (h := signal.getsignal(n)) != signal.SIG_IGN}
        report_others = sys.unraisablehook

        def raise_again(lost: Any) -> None:
            """It came in a destructor or a callback from C, out of which nothing can be raised."""
            if issubclass(lost.exc_type, KeyboardInterrupt) and handlers:
                threading.Timer(_RETRY_S, _thread.interrupt_main, [min(handlers)]).start()
            else:
                report_others(lost)

        try:
            sys.unraisablehook = raise_again
            for number in handlers:
                signal.signal(number, self._interrupt)
            yield
            self.check()
        except BaseException as error:
            if not (self._has_come or isinstance(error, KeyboardInterrupt | Interrupted)):
                raise
            kept = error.args if isinstance(error, Interrupted) else ()
            print("Interrupted.", *kept, file=sys.stderr)
            raise SystemExit(_INTERRUPTED) from None
        finally:
            sys.unraisablehook = report_others
            for number, handler in handlers.items():
                is_late = ends_process and number == signal.SIGINT
                signal.signal(number, signal.SIG_IGN if is_late else handler)

    def _interrupt(self, *_: object) -> None:
        self._has_come = True
        raise KeyboardInterrupt
