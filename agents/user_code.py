"""Loading a user's class, named as FILE.py:Name."""

import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from agents.workers.sent_code import OWN_FOLDER, sent_spec
from workloads import InputError
from workloads.io.errors import unknown_name

T = TypeVar("T")


def names_user_code(name: str) -> bool:
    return name.rpartition(":")[0].endswith(".py") or name.endswith(".py")


def _load_object(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise InputError(f"{reference}: name the class or function too, as in FILE.py:Name")
    path = Path(file)
    module_name = f"_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    if not (spec := sent_spec(module_name)):
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        spec = importlib.util.spec_from_file_location(module_name, path)
        if (folder := str(path.resolve().parent)) not in sys.path:
            # It can import its neighbours, as a script can. Our folder goes first, or a worker
            # would take a neighbour called `agents.py` for our package.
            sys.path += [str(OWN_FOLDER), folder]
    assert spec and spec.loader  # noqa: PT018
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == spec.origin
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it by name
    if not hasattr(module, name):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module_name]
        raise InputError(f"{path}: {unknown_name('name', name, own)}")
    return getattr(module, name)


def load_user_function(reference: str, argument: str) -> Callable[[Any], Any]:
    """The name of its one argument is for the message."""
    found: Callable[[Any], Any] = _load_object(reference)
    if not callable(found) or not _accepts(found, 1):
        raise InputError(f"{reference}: must be a function that takes ({argument})")
    return found


def load_user_class(reference: str, base: type[T]) -> type[T]:
    found = _load_object(reference)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{reference}: must be a subclass of {base.__name__}")
    if missing := getattr(found, "__abstractmethods__", ()):
        raise InputError(f"{reference}: the class has no method `{min(missing)}`")
    if inspect.isabstract(base):  # one of our interfaces, whose public methods we call
        for method, ours in inspect.getmembers(base, inspect.isfunction):
            theirs = inspect.getattr_static(found, method)
            arguments = list(inspect.signature(ours).parameters)
            if inspect.isfunction(theirs) and not _accepts(theirs, len(arguments)):
                raise InputError(f"{reference}: `{method}` must take ({', '.join(arguments)})")
    return found


def make_user_object(reference: str, base: type[T], **arguments: Any) -> T:
    """The arguments are passed by position; their names are for the message."""
    kind = load_user_class(reference, base)
    if not _accepts(kind, len(arguments)):
        raise InputError(f"{reference}: `__init__` must take ({', '.join(['self', *arguments])})")
    return kind(*arguments.values())


def _accepts(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True
