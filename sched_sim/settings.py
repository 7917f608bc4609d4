"""The base class of typed settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from workloads import InputError
from workloads.io.errors import unknown_name


class Settings(BaseModel):
    """Immutable and strict about names. Bad values raise an InputError that names the key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(describe(error, list(type(self).model_fields))) from None


def describe(error: ValidationError, known_keys: list[str]) -> str:
    problems = error.errors()
    # A misspelt key also shows up as a missing one, but it is the cause.
    for problem in problems:
        if problem["type"] == "extra_forbidden":
            return unknown_name("key", str(problem["loc"][-1]), known_keys)
    problem = problems[0]
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        cause = "is missing"
    else:
        cause = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {problem['input']!r}"
    return f"{place}: {cause}" if place else cause
