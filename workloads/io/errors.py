"""The error and the warning that every package uses for what users hand in."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the place and the cause; the command line exits with 2."""


class InputWarning(UserWarning):
    """Input that can be used, but probably not as its author expects."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` before the message of an InputError, and turn a failure to read into one."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {str(error).removeprefix(f'{place}: ')}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None


def warn_about(place: object, causes: Iterable[str]) -> None:
    for cause in causes:
        message = f"{place}: {cause.removeprefix(f'{place}: ')}"
        warnings.warn(message, InputWarning, stacklevel=3)


def quoted(text: str) -> str:
    """Show a user's text in a message: escaped, and cut short."""
    return repr(text) if len(text) <= 80 else f"{text[:77]!r}..."


def described(value: object) -> str:
    """Name a wrong argument in a message. The repr of most objects would fill the screen."""
    if isinstance(value, type):
        return f"the class {value.__name__}"
    if isinstance(value, str | int | float | None):
        return f"{value!r:.80}"
    return f"a value of type {type(value).__name__}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and suggest what may have been meant."""
    names = list(known)
    spellings = {each.lower(): each for each in names[:10_000]}
    if close := difflib.get_close_matches(name[:200].lower(), spellings, n=1):
        return f"unknown {kind} {quoted(name)}; did you mean {spellings[close[0]]!r}?"
    shown = (name if name.isprintable() and len(name) < 80 else quoted(name) for name in names[:16])
    listed = ", ".join(shown) + (", ..." if len(names) > 16 else "")
    return f"unknown {kind} {quoted(name)}; known: {listed or 'none'}"


def refuse_newer(version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"has format version {version}, and this dag-sched-sim reads up to {newest}; "
            "install a newer one"
        )
