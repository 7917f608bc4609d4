"""What programs can rely on: public names, their arguments, and the commands' flags."""

import inspect
from importlib import import_module
from unittest import mock

import typer
from pydantic import BaseModel

from experiments._cli import main

MODULES = ("workloads", "sched_sim", "sched_sim.gym", "agents", "agents.batch", "experiments")


def arguments(function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name[0] != "_"]
    named = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    return {
        "positional": [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD],
        "keyword": named,
        "required": [
            p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name
        ],
    }


def members(name, kind):
    own = [base for base in kind.__mro__ if base.__module__.split(".")[0] in MODULES]
    names = {key for base in own for key in (*vars(base), *vars(base).get("__annotations__", ()))}
    for key in sorted(key for key in names if key[0] != "_" and not key.startswith("model_")):
        member = getattr(kind, key, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        yield f"{name}.{key}", arguments(member) if is_method else None


def python_names():
    for module in map(import_module, MODULES):
        for key in module.__all__:
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            is_class = inspect.isclass(value)
            is_made_by_users = is_class and not issubclass(value, Exception | BaseModel)
            is_made_by_users &= not key.endswith(("View", "Simulation"))
            yield name, arguments(value) if is_made_by_users or inspect.isfunction(value) else None
            if is_class:
                yield from members(name, value)
            elif isinstance(value, tuple):
                yield from ((f"{name}: {entry}", None) for entry in value)


def flags():
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as run:
        main(["--help"])
    for name, command in typer.main.get_command(run.call_args.args[0]).commands.items():
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                if flag.startswith("-"):
                    yield f"sched-sim {name} {flag}", None


def interface():
    return dict([*python_names(), *flags()])
