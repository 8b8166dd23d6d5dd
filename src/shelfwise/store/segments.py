"""The store's Parquet files: written once, checked before reading, swept away when no longer wanted."""

import shutil
import time
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from shelfwise.core.errors import UnavailableError
from shelfwise.core.files import STAGING_PREFIX, atomically
from shelfwise.store.manifest import Segment, SegmentKind, damaged, read_manifest

SEGMENTS_FOLDER = "segments"
GRACE_SECONDS = 600  # for readers that opened the store before a segment was retired


def write_segment(
    folder: Path, revision: int, kind: SegmentKind, rows: pl.DataFrame, part: str = ""
) -> Segment:
    """`part` tells apart the segments of one kind in one revision."""
    path = folder / SEGMENTS_FOLDER / f"{revision:06}-{kind}{part}.parquet"
    with atomically(path) as staged:
        # The manifest has each segment's time range, so Parquet's own statistics would only cost time.
        rows.write_parquet(staged, compression="lz4", statistics=False)
    span = time_range(rows) if kind == "events" and rows.height else None
    return Segment(kind, path.name, rows.height, path.stat().st_size, revision, span)


def time_range(events: pl.DataFrame) -> tuple[int, int]:
    first, last = events.select(first=pl.min("timestamp"), last=pl.max("timestamp")).row(0)
    return first, last


def scan_segment(folder: Path, segment: Segment) -> pl.LazyFrame:
    path = folder / SEGMENTS_FOLDER / segment.file
    if not path.is_file():
        if segment not in read_manifest(folder).segments:
            raise UnavailableError("An erasure has just replaced the data that was being read. Try again.")
        raise damaged(path, "the file is missing")
    if (size := path.stat().st_size) != segment.size:
        raise damaged(path, f"it has {size:,} bytes and should have {segment.size:,}")
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    try:
        rows.collect_schema()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise damaged(path, "it is no longer a Parquet file") from error
    return rows


def retire(folder: Path, segments: Iterable[Segment]) -> None:
    """Start the time of grace of segments that the manifest is about to drop."""
    for segment in segments:
        (folder / SEGMENTS_FOLDER / segment.file).touch()


def sweep(folder: Path, committed: Iterable[Segment], revision: int, grace: float = GRACE_SECONDS) -> None:
    """Remove what a killed writer left, and what is long retired. This needs the write lock."""
    for staging in list(folder.rglob(f"{STAGING_PREFIX}*")):
        shutil.rmtree(staging)
    wanted = {segment.file for segment in committed}
    for path in (folder / SEGMENTS_FOLDER).glob("[0-9]*-*.parquet"):
        never_committed = int(path.name.partition("-")[0]) > revision
        if path.name not in wanted and (never_committed or path.stat().st_mtime <= time.time() - grace):
            path.unlink()
