"""The worker's side of the conversation, which is the same on every backend."""

import io
import marshal
import pickle
import traceback
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from types import CodeType
from typing import Any

import cloudpickle

from agents.workers.sent_code import Source, make_importable
from workloads import InputError


class Host:
    """Holds one object, and runs functions on it."""

    held: object = None

    def serve(self, steps: Sequence[bytes]) -> bytes:
        """Take the steps in order, and reply with the last one's outputs or the first error."""
        try:
            for pickled in steps:
                method, arguments = cloudpickle.loads(pickled)
                outputs = method(self, *arguments)
            return bytes(cloudpickle.dumps(outputs))
        except Exception as error:
            return bytes(cloudpickle.dumps(_sendable(error)))

    def load(self, module: str) -> None:
        import_module(module)

    def start_over(self, sources: Mapping[str, Source]) -> None:
        self.held = None
        make_importable(sources)

    def hold(self, held: object) -> None:
        self.held = held

    def run(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> list[Any]:
        return [function(self.held, task) for task in tasks]


def step(method: Callable[..., object], *arguments: object) -> bytes:
    """A call of a method of `Host`. Each is pickled alone, as it may need the one before it."""
    file = io.BytesIO()
    try:
        _Pickler(file).dump((method, arguments))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"an object cannot be sent to workers ({error}); use 1 worker") from None
    return file.getvalue()


def outputs_in(reply: bytes) -> list[Any]:
    outputs = cloudpickle.loads(reply)
    if isinstance(outputs, Exception):
        raise outputs
    return list(outputs)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file names of a user's code, which cloudpickle drops and tracebacks need."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _sendable(error: Exception) -> Exception:
    note = f"In a worker:\n{traceback.format_exc()}"
    try:
        copy: Exception = cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:  # such as one whose `__init__` takes other arguments than it passes on
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(note)
    return copy
