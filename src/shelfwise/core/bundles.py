"""Nested tuples of arrays and frames as a folder of plain files, mapped into memory when read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_origin

import numpy as np
import polars as pl

BundleT = TypeVar("BundleT", bound=tuple[Any, ...])


def parts_of(bundle: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every array and frame, under its dotted name."""
    for name, part in bundle._asdict().items():
        if isinstance(part, tuple):
            yield from parts_of(part, f"{prefix}{name}.")
        else:
            yield prefix + name, part


def write_bundle(bundle: tuple[Any, ...], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, part in parts_of(bundle):
        if isinstance(part, pl.DataFrame):
            part.write_ipc(folder / f"{name}.arrow")
        else:
            np.save(folder / f"{name}.npy", part, allow_pickle=False)


def read_bundle(kind: type[BundleT], folder: Path, prefix: str = "", *, mapped: bool = True) -> BundleT:
    """A mapped file that is cut short kills the process, so what is small is better not mapped."""
    parts: dict[str, Any] = {}
    for name, annotation in kind.__annotations__.items():
        part: Any = get_origin(annotation) or annotation
        if part is pl.DataFrame:
            parts[name] = pl.read_ipc((folder / f"{prefix}{name}.arrow").read_bytes())
        elif hasattr(part, "_fields"):
            parts[name] = read_bundle(part, folder, f"{prefix}{name}.", mapped=mapped)
        else:
            # Copy-on-write pages are shared like read-only ones, and need no second set of kernels.
            parts[name] = np.asarray(
                np.load(f"{folder}/{prefix}{name}.npy", mmap_mode="c" if mapped else None)
            )
    return kind(**parts)
