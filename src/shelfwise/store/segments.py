"""The store's Parquet files: written once, checked before reading, swept away if never committed."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from shelfwise.core.files import STAGING_PREFIX, atomically
from shelfwise.store.manifest import Segment, SegmentKind, damaged

SEGMENTS_FOLDER = "segments"


def write_segment(
    folder: Path, revision: int, kind: SegmentKind, rows: pl.DataFrame, taken_at: int | None = None
) -> Segment:
    path = folder / SEGMENTS_FOLDER / f"{revision:06}-{kind}.parquet"
    with atomically(path) as staged:
        # The manifest has each commit's time range, so Parquet's own statistics would only cost time.
        rows.write_parquet(staged, compression="lz4", statistics=False)
    return Segment(kind, path.name, rows.height, path.stat().st_size, taken_at)


def scan_segment(folder: Path, segment: Segment) -> pl.LazyFrame:
    path = folder / SEGMENTS_FOLDER / segment.file
    if not path.is_file():
        raise damaged(path, "the file is missing")
    if (size := path.stat().st_size) != segment.size:
        raise damaged(path, f"it has {size:,} bytes and should have {segment.size:,}")
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    try:
        rows.collect_schema()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise damaged(path, "it is no longer a Parquet file") from error
    return rows


def sweep_leftovers(folder: Path, committed: Iterable[Segment]) -> None:
    """Remove what a killed writer left. Only the holder of the write lock may call this."""
    for staging in list(folder.rglob(f"{STAGING_PREFIX}*")):
        shutil.rmtree(staging)
    wanted = {segment.file for segment in committed}
    for path in (folder / SEGMENTS_FOLDER).glob("*.parquet"):
        if path.name not in wanted:
            path.unlink()
