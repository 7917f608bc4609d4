"""The memory that kernels work on, declared once for mypy, for Python and for compiled code."""

import ctypes
import inspect
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, get_type_hints

import numpy as np

T = TypeVar("T")
R = TypeVar("R", bound="Row")
_TABLE_TYPES = np.ndarray, ctypes.Array
WORDS_PER_FIELD = 3  # of a Tables: an address, a length, and the width of a matrix

if TYPE_CHECKING:

    class Row:  # to mypy, a ctypes structure would have every attribute
        def __init__(self, **fields: float) -> None: ...

else:
    Row = ctypes.Structure


class Table(Protocol[T]):
    """Rows in a ctypes array, or numbers in a numpy array. A table of tables is a matrix."""

    def __getitem__(self, index: int, /) -> T: ...
    def __setitem__(self, index: int, value: T, /) -> None: ...
    def __len__(self) -> int: ...


Vector = Table[np.float32]
Matrix = Table[Vector]
LANES = 16


# `Lanes` annotates LANES float32, which compiled code keeps in a vector register. They add,
# multiply and divide, with each other or with a float32, and take `abs` and `np.maximum`. In a
# numpy array, they are its last axis.
Lanes = np.ndarray


def flat(table: Table[Lanes]) -> Vector:
    """See the same memory number by number."""
    numbers: Vector = np.ravel(table)  # type: ignore[call-overload]
    return numbers


def prefetch(table: Table[int], index: int) -> None:
    """Have the processor load an item into its cache, while the kernel goes on."""


def record(kind: type[R]) -> type[R]:
    """Lay out a subclass of Row, whose annotated fields are each an int or a float."""
    types = {int: ctypes.c_int64, float: ctypes.c_double}
    fields = [(name, types[hint]) for name, hint in inspect.get_annotations(kind).items()]
    kind._fields_ = fields  # type: ignore[attr-defined]
    return kind


@cache
def dtype_of(kind: type[Row]) -> np.dtype:
    return np.dtype(kind)


def rows(kind: type[R], count: int = 0) -> Table[R]:
    table: Table[R] = (kind * count)()  # type: ignore[operator]
    return table


def as_rows(kind: type[R], array: np.ndarray) -> Table[R]:
    """See a record array as rows, without a copy if it can be written to."""
    memory = np.require(array, requirements=["C", "W"])
    table: Table[R] = (kind * len(array)).from_buffer(memory)  # type: ignore
    return table


def array_of(table: Any) -> Any:
    """See a table as a numpy array, to work on whole columns."""
    return table if isinstance(table, np.ndarray) else np.frombuffer(table, dtype_of(table._type_))


def zeros_like(table: Any, size: int | None = None) -> Any:
    size = len(table) if size is None else size
    if isinstance(table, np.ndarray):
        return np.zeros((size, *table.shape[1:]), table.dtype)
    return (table._type_ * size).from_buffer(np.zeros(size * ctypes.sizeof(table._type_), np.uint8))


def grown(table: Any, size: int) -> Any:
    """Return the table itself if it has `size` rows, and else a roomier, zero-padded copy."""
    if len(table) >= size:
        return table
    larger = zeros_like(table, max(size, 2 * len(table)))
    if len(table):
        ctypes.memmove(address_of(larger), address_of(table), array_of(table).nbytes)
    return larger


fields_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _first_words(kind: type) -> dict[str, int]:
    return {name: WORDS_PER_FIELD * index for index, name in enumerate(fields_of(kind))}


_offsets: Callable[[Any], dict[str, int]] = cache(_first_words)


class Tables:
    """Annotated tables, rows and other Tables, which a kernel gets through one pointer.

    Python may replace a field between calls of kernels. A field that holds kernels also needs
    their addresses, which `link` sets.
    """

    def __init__(self, **fields: Any) -> None:
        offsets = _offsets(type(self))
        # ctypes passes this in place of the object. Writing to `vars` bypasses `__setattr__`.
        vars(self)["_as_parameter_"] = (ctypes.c_int64 * (WORDS_PER_FIELD * len(offsets)))()
        for name in offsets:
            setattr(self, name, fields[name])

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        if not (value is None or callable(value) or isinstance(value, tuple)):
            self._point(name, value)

    def link(self, name: str, value: Any) -> None:
        """Show compiled code `value`, an address or anything that has one, in that field."""
        vars(self)[f"_linked_{name}"] = value  # keeps the memory alive
        self._point(name, value)

    def _point(self, name: str, value: Any) -> None:
        words, first = vars(self)["_as_parameter_"], _offsets(type(self))[name]
        words[first] = address_of(value)
        if isinstance(value, _TABLE_TYPES):
            words[first + 1] = len(value)
            words[first + 2] = value.shape[1] if getattr(value, "ndim", 1) > 1 else 0  # type: ignore[union-attr]

    def reserve(self, **sizes: int) -> None:
        for name, size in sizes.items():
            if len(table := getattr(self, name)) < size:
                setattr(self, name, grown(table, size))


def address_of(value: Any) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, np.ndarray):
        return int(value.__array_interface__["data"][0])
    return ctypes.addressof(getattr(value, "_as_parameter_", value))
