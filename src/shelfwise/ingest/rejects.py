"""The rejected rows: a file that holds them all, and a few lines that sum them up."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from shelfwise.core.files import atomically

_REASONS_SHOWN = 5
_CHARACTERS_SHOWN = 100


def write_rejects(folder: Path, rejections: Sequence[tuple[str, pl.DataFrame]]) -> Path | None:
    """Write the rejections of each named file to one CSV, if there are any."""
    rows = pl.concat(rows.select(pl.lit(name).alias("file"), pl.all()) for name, rows in rejections)
    if rows.is_empty():
        return None
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text.
    as_text = pl.col(pl.String).str.replace(r"^(\s*[-=+@]|[\t\r])", "'$1")
    content = _as_csv(rows.with_columns(as_text))
    # Named by content, so that a job which retries leaves one file.
    path = folder / f"rejected-{hashlib.sha256(content).hexdigest()[:10]}.csv"
    with atomically(path) as staged:
        staged.write_bytes(content)
    return path


def drop_rejects(folder: Path, unwanted: Callable[[pl.Series], pl.Series]) -> None:
    """Take rows out of every file, by their text."""
    for path in folder.glob("rejected-*.csv"):
        rows = pl.read_csv(path.read_bytes(), infer_schema=False)
        if "row" in rows and (is_unwanted := unwanted(rows["row"])).any():
            with atomically(path) as staged:
                staged.write_bytes(_as_csv(rows.filter(~is_unwanted)))


def _as_csv(rows: pl.DataFrame) -> bytes:
    return rows.write_csv(quote_style="non_numeric").encode()


def summarise(rejections: pl.DataFrame) -> list[str]:
    """The most frequent reasons, each with its first row."""
    reasons = rejections.group_by("reason").agg(pl.len(), pl.first("line", "row"))
    return [
        f"{count:,} rejected: {reason}. First on line {line}" + (row and f": {row[:_CHARACTERS_SHOWN]!r}")
        for reason, count, line, row in reasons.sort(-pl.col("len").cast(pl.Int64), "line")
        .head(_REASONS_SHOWN)
        .rows()
    ]
