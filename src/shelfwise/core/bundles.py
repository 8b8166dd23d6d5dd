"""Nested tuples and dicts of arrays and frames as one file of bytes and its index, mapped when read."""

import ast
import mmap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
import polars as pl

BundleT = TypeVar("BundleT", bound=tuple[Any, ...])

DATA, INDEX = "arrays.bin", "arrays.json"
ALIGNMENT = 64


class _Part(msgspec.Struct):
    start: int
    shape: tuple[int, ...]
    dtype: str  # as a .npy header has it. A frame is the bytes of its Arrow file.


def parts_of(bundle: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every array and frame, under its dotted name."""
    for name, part in sorted(bundle.items()) if isinstance(bundle, dict) else bundle._asdict().items():
        if isinstance(part, tuple | dict):
            yield from parts_of(part, f"{prefix}{name}.")
        else:
            yield prefix + name, part


def write_bundle(bundle: tuple[Any, ...], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    index = {}
    with (folder / DATA).open("wb") as file:
        for name, part in parts_of(bundle):
            is_frame = isinstance(part, pl.DataFrame)
            array = (
                np.frombuffer(part.write_ipc(None).getbuffer(), np.uint8)
                if is_frame
                else np.ascontiguousarray(part)
            )
            index[name] = _Part(file.tell(), array.shape, repr(np.lib.format.dtype_to_descr(array.dtype)))
            file.write(array.reshape(-1).view(np.uint8).data)
            file.write(bytes(ALIGNMENT - file.tell() % ALIGNMENT))
    (folder / INDEX).write_bytes(msgspec.json.encode(index))


def read_bundle(kind: type[BundleT], folder: Path, *, mapped: bool = True) -> BundleT:
    """A mapped file that is cut short kills the process, so what is small is better not mapped."""
    index = msgspec.json.decode((folder / INDEX).read_bytes(), type=dict[str, _Part])
    with (folder / DATA).open("rb") as file:
        # Copy-on-write pages are shared like read-only ones, and need no second set of kernels.
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) if mapped else bytearray(file.read())
    try:
        arrays = {
            name: np.ndarray(own.shape, _dtype(own.dtype), data, own.start) for name, own in index.items()
        }
        return _assembled(kind, arrays, "")
    except (TypeError, KeyError, SyntaxError) as error:
        raise ValueError(f"its arrays do not fit their index: {error}") from error


def _assembled(kind: type[BundleT], arrays: dict[str, Any], prefix: str) -> BundleT:
    parts: dict[str, Any] = {}
    for name, annotation in kind.__annotations__.items():
        part: Any = get_origin(annotation) or annotation
        if hasattr(part, "_fields"):
            parts[name] = _assembled(part, arrays, f"{prefix}{name}.")
        elif part is dict:
            inner = f"{prefix}{name}."
            parts[name] = {
                key.removeprefix(inner): own for key, own in arrays.items() if key.startswith(inner)
            }
        else:
            array = arrays[prefix + name]
            parts[name] = pl.read_ipc(array.tobytes()) if part is pl.DataFrame else array
    return kind(**parts)


@cache
def _dtype(description: str) -> np.dtype[Any]:
    dtype = np.lib.format.descr_to_dtype(ast.literal_eval(description))
    if dtype.hasobject:
        raise TypeError("an array holds objects")
    return dtype
