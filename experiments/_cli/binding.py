"""Turning a command function into one that typer can call, and its failures into messages."""

import inspect
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass
from typing import Any

import typer

from experiments._cli.interrupts import Interrupted
from experiments._cli.terminal import Terminal
from experiments._text import printable

_BAD_INPUT, _FAILED = 2, 1
_FOR_TRAINING = ("torch", "torch_geometric", "tensorboard")


def bind(command: Callable[..., None], terminal: Terminal) -> Callable[..., None]:
    """Supply the terminal, and spread each dataclass parameter into a flag per field."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    supplied = {p.name: terminal for p in own if p.annotation is Terminal}
    spread = [p for p in own if p.name not in groups and p.name not in supplied]
    spread += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        # A `print` in a user's scheduler must not end up in the JSON on standard output.
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            _show_warnings_on(terminal)
            try:
                from sched_sim.jit.library import on_compiling

                with on_compiling(terminal.compiling):
                    command(**values, **supplied)
            except KeyboardInterrupt as interrupt:  # typer would drop its notes
                raise Interrupted(*map(printable, getattr(interrupt, "__notes__", ()))) from None
            except Exception as error:
                terminal.interrupts.check()
                if not (explained := _explain(error)):
                    raise
                terminal.note(explained[1])
                raise typer.Exit(explained[0]) from None

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in spread]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    run.__doc__ = command.__doc__
    return run


def _show_warnings_on(terminal: Terminal) -> None:
    from workloads import InputWarning

    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, InputWarning):
            terminal.warn(str(message))
        else:
            show_others(message, category, *place, **more)

    warnings.simplefilter("always", InputWarning)
    warnings.showwarning = show


def _explain(error: BaseException) -> tuple[int, str] | None:
    """Return the exit status and the message, or None for a fault of our own."""
    from workloads import InputError

    if isinstance(error, InputError):
        return _BAD_INPUT, f"error: {error}"
    if isinstance(error, ModuleNotFoundError) and error.name in _FOR_TRAINING:
        how = "`make install` adds them, except on an Intel Mac"
        return _BAD_INPUT, f"error: training needs PyTorch, PyG and TensorBoard; {how}"
    from agents.workers.backend import WorkerError

    if frames := _users_frames(error):
        return _BAD_INPUT, f"error: your code raised an exception:\n{frames}"
    if isinstance(error, WorkerError):
        return _FAILED, f"error: {error}; try fewer --workers"
    if isinstance(error, MemoryError):
        return _FAILED, "error: out of memory; try fewer jobs or fewer --workers"
    return None


def _users_frames(error: BaseException) -> str:
    """Return a traceback from the first frame in a user's file on.

    This reads the formatted text, since that is all that comes back from a worker.
    """
    files = [module.__file__ for name, module in sys.modules.items() if name.startswith("_user_")]
    first = "|".join(re.escape(f'  File "{file}"') for file in files)
    text = "".join(traceback.format_exception(error))
    found = re.search(rf"^(?:{first}).*\n(?: .*\n)*.*", text, re.MULTILINE) if files else None
    return found[0] if found else ""
