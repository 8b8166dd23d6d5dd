"""The array shapes that kernels work on: tables of named fields, and ragged lists."""

from functools import cache
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

NONE = -1  # stands for a missing item, user, token or index

RecordT = TypeVar("RecordT")
ValuesT = TypeVar("ValuesT")


class Table(Protocol[RecordT]):
    """A NumPy record array. In a kernel `table[n].field` is one value; `table["field"]` is a column."""

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> RecordT: ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | NDArray[Any]) -> Self: ...
    @overload
    def __setitem__(self, key: int | np.integer[Any], value: RecordT) -> None: ...
    @overload
    def __setitem__(self, key: slice, value: Self) -> None: ...
    @overload
    def __setitem__(self, key: str, value: Any) -> None: ...
    def take(self, indices: NDArray[Any]) -> Self: ...


@cache
def dtype_of(record: type, more_floats: tuple[str, ...] = ()) -> np.dtype[np.void]:
    """The layout of a class that only declares `int` and `float` fields, four bytes each."""
    layouts = {int: np.int32, float: np.float32}
    fields = record.__annotations__ | dict.fromkeys(more_floats, float)
    return np.dtype([(name, layouts[kind]) for name, kind in fields.items()])


def new_table(record: type[RecordT], length: int) -> Table[RecordT]:
    """A table of zeros."""
    return cast(Table[RecordT], np.zeros(length, dtype_of(cast(type, record))))


def blank_table(record: type[RecordT], length: int, more_floats: tuple[str, ...] = ()) -> Table[RecordT]:
    """Room for a kernel that sets every field of the records it uses."""
    return cast(Table[RecordT], np.empty(length, dtype_of(cast(type, record), more_floats)))


def as_matrix(table: Table[Any], dtype: type = np.float32) -> Any:
    """[record, field], of a table whose fields all have this type."""
    rows = np.asarray(table)
    return rows.view(dtype).reshape(len(rows), rows.itemsize // 4)


class Ragged(NamedTuple, Generic[ValuesT]):
    """Lists of different lengths, end to end: list n is `values[starts[n]:starts[n + 1]]`."""

    starts: Longs
    values: ValuesT


def new_starts(lists: int) -> Longs:
    return np.zeros(lists + 1, np.int64)


def starts_of(lengths: NDArray[Any]) -> Longs:
    starts = new_starts(len(lengths))
    np.cumsum(lengths, out=starts[1:])
    return starts


def starts_by(owners: ArrayLike, lists: int) -> Longs:
    """The starts of so many lists, given the list that each value is in."""
    return starts_of(np.bincount(np.asarray(owners), minlength=lists))


def pair_keys(firsts: NDArray[Any], seconds: NDArray[Any]) -> Longs:
    """One number for each pair, which sorts as the pairs do. A second that is NONE gives NONE."""
    return np.asarray(firsts.astype(np.int64) << 32 | seconds)


def lengths_of(starts: Longs) -> Longs:
    return starts[1:] - starts[:-1]


def owners_of(starts: Longs) -> Ints:
    """For each value of a ragged list, the list that it is in."""
    return np.arange(len(starts) - 1, dtype=np.int32).repeat(lengths_of(starts))


def no_lists(lists: int) -> Ragged[Ints]:
    return Ragged(new_starts(lists), np.empty(0, np.int32))


def one_list(values: Any) -> Ragged[Any]:
    return Ragged(np.array([0, len(values)]), values)


def padded(values: NDArray[Any], length: int, filler: float) -> NDArray[Any]:
    return np.append(values, np.full(length - len(values), filler, values.dtype))


def padded_lists(lists: Ragged[ValuesT], count: int) -> Ragged[ValuesT]:
    return Ragged(padded(lists.starts, count + 1, lists.starts[-1]), lists.values)
