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
    """Holds one object. A message names one of these methods, and only `run` is answered."""

    def __init__(self) -> None:
        self._held: object = None
        self._failure: Exception | None = None

    def handle(self, message: bytes) -> bytes | None:
        method, arguments = pickle.loads(message)
        try:
            outputs = getattr(self, method)(*cloudpickle.loads(arguments))
            return cloudpickle.dumps((False, outputs)) if method == "run" else None
        except Exception as error:
            if method == "run":
                return _pickled_failure(error)
            self._failure = self._failure or error
            return None

    def load(self, module: str) -> None:
        import_module(module)

    def forget(self, sources: Mapping[str, Source]) -> None:
        self._held = self._failure = None
        make_importable(sources)

    def hold(self, held: object) -> None:
        self._held = held

    def repeat(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> None:
        self.run(function, tasks)

    def run(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> list[Any]:
        if self._failure:
            raise self._failure
        return [function(self._held, task) for task in tasks]


def message(method: Callable[..., object], *arguments: object) -> bytes:
    """Ask for a method of `Host`."""
    file = io.BytesIO()
    try:
        _Pickler(file).dump(arguments)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"an object cannot be sent to workers ({error}); use 1 worker") from None
    return pickle.dumps((method.__name__, file.getvalue()))


def outputs_in(reply: bytes) -> list[Any]:
    failed, outputs = cloudpickle.loads(reply)
    if failed:
        raise outputs
    return list(outputs)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file names of a user's code, which cloudpickle drops and tracebacks need."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _pickled_failure(error: Exception) -> bytes:
    note = f"In a worker:\n{traceback.format_exc()}"
    try:
        copy = cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:  # such as one whose `__init__` takes other arguments than it passes on
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(note)
    return bytes(cloudpickle.dumps((True, copy)))
