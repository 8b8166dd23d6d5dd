"""A bounded cache that belongs to one object, and so is freed with it."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

KeyT = TypeVar("KeyT", bound=Hashable)
ValueT = TypeVar("ValueT")


class Recent(Generic[KeyT, ValueT]):
    """`lru_cache` on a method would tie its object into a cycle, and can't be asked what it holds."""

    def __init__(self, size: int) -> None:
        self._size, self._values = size, OrderedDict[KeyT, ValueT]()

    def __contains__(self, key: KeyT) -> bool:
        return key in self._values

    def get(self, key: KeyT, make: Callable[[], ValueT]) -> ValueT:
        """Two threads may both make a value, which does no harm."""
        with suppress(KeyError):
            self._values.move_to_end(key)
            return self._values[key]
        value = self._values[key] = make()
        if len(self._values) > self._size:
            self._values.popitem(last=False)
        return value


class Latest(Generic[ValueT]):
    """The value for the last source that was given. A source is known by its identity, as arrays must be."""

    def __init__(self) -> None:
        self._last: tuple[object, ValueT] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Latest, ()

    def get(self, source: object, make: Callable[[], ValueT]) -> ValueT:
        if (last := self._last) is None or last[0] is not source:
            self._last = last = source, make()
        return last[1]
