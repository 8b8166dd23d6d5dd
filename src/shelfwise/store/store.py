"""A consistent view of one revision of the data, and the way to add the next."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import msgspec
import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.store.manifest import (
    MANIFEST_NAME,
    Commit,
    ImportedFile,
    Segment,
    SegmentKind,
    read_manifest,
    write_manifest,
)
from shelfwise.store.schema import ITEM_SCHEMA, OFFER_SCHEMA, PROFILE_SCHEMA, STORED_EVENT_SCHEMA, USER_SCHEMA
from shelfwise.store.segments import scan_segment, sweep_leftovers, write_segment


class Counts(msgspec.Struct, frozen=True):
    """Users and items are every id seen, in events or in a table of their own."""

    events: int
    users: int
    items: int


class Store:
    """Readers take no lock: the segments that their manifest names never change."""

    def __init__(self, folder: Path, commits: list[Commit]) -> None:
        self.folder = folder
        self.commits = commits
        self._writing = False

    @classmethod
    def create(cls, folder: Path) -> Self:
        if (folder / MANIFEST_NAME).exists():
            raise InputError(f"{folder} already holds a store. Add to it with `shelfwise import`.")
        write_manifest(folder, [])
        return cls(folder, [])

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, read_manifest(folder))

    @property
    def revision(self) -> int:
        return len(self.commits)

    def identity(self) -> tuple[int, int]:
        """Changes with every commit, and if the store is made anew in the same folder."""
        return self.revision, (self.folder / MANIFEST_NAME).stat().st_mtime_ns

    def counts(self) -> Counts:
        def rows(kind: SegmentKind) -> int:
            return sum(segment.rows for segment in _segments(self.commits, kind))

        return Counts(events=rows("events"), users=rows("user_ids"), items=rows("item_ids"))

    def events(self, *, between: tuple[int, int] | None = None, context: bool = False) -> pl.LazyFrame:
        """Events in the order they were stored, with the columns of STORED_EVENT_SCHEMA.

        `between` is a first and a last timestamp; segments outside it are not opened.
        `context` adds the files' other columns, as text.
        """
        commits = [commit for commit in self.commits if between is None or commit.overlaps(*between)]
        others = pl.selectors.exclude(STORED_EVENT_SCHEMA.names())
        parts = [
            _context_as_text(part, others) if context else part.drop(others)
            for part in self._scan(_segments(commits, "events"))
        ]
        events = pl.concat([pl.LazyFrame(schema=STORED_EVENT_SCHEMA), *parts], how="diagonal")
        return events if between is None else events.filter(pl.col("timestamp").is_between(*between))

    def item_ids(self) -> pl.Series:
        """Every item id ever seen. An id's position is its dense id, and never changes."""
        return self._ids("item_ids", "item_id")

    def user_ids(self) -> pl.Series:
        """Every user id ever seen. An id's position is its dense id, and never changes."""
        return self._ids("user_ids", "user_id")

    def items(self) -> pl.DataFrame:
        """The catalog: ITEM_SCHEMA, then tastes and attributes."""
        return self._latest("items", ITEM_SCHEMA)

    def users(self) -> pl.DataFrame:
        return self._latest("users", USER_SCHEMA)

    def profiles(self) -> pl.DataFrame:
        return self._latest("profiles", PROFILE_SCHEMA)

    @property
    def has_offers(self) -> bool:
        """Whether the last snapshot holds any, from the manifest alone."""
        return any(segment.rows for segment in _segments(self.commits, "offers")[-1:])

    def offers(self, at: int | None = None) -> pl.DataFrame:
        """The last snapshot imported, of those taken by `at`: OFFER_SCHEMA, then attributes.

        Before the first snapshot, that one stands in, without its times: they had not happened yet.
        """
        snapshots = _segments(self.commits, "offers")
        if not snapshots:
            return OFFER_SCHEMA.to_frame()
        if taken := [segment for segment in snapshots if at is None or (segment.taken_at or 0) <= at]:
            return self._read(taken[-1:], OFFER_SCHEMA)
        earliest = min(reversed(snapshots), key=lambda segment: segment.taken_at or 0)
        return self._read([earliest], OFFER_SCHEMA).with_columns(seen_at=pl.lit(None, pl.Int64))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for other writers and catch up with them, so that what is read here holds at `commit`."""
        if self._writing:
            yield
            return
        from filelock import FileLock  # Slow to import, and readers never need it.

        with FileLock(self.folder / "write.lock"):
            self.commits = read_manifest(self.folder)
            sweep_leftovers(self.folder, (part for commit in self.commits for part in commit.segments))
            self._writing = True
            try:
                yield
            finally:
                self._writing = False

    def commit(
        self,
        *,
        events: pl.DataFrame | None = None,
        items: pl.DataFrame | None = None,
        users: pl.DataFrame | None = None,
        profiles: pl.DataFrame | None = None,
        offers: pl.DataFrame | None = None,
        taken_at: int = 0,
        files: Sequence[ImportedFile] = (),
    ) -> None:
        """Append `events`, and replace the other tables where given: all of it or none.

        `taken_at` dates the snapshot of `offers`. Their items get no dense ids, as another system names them.
        """
        with self.writing():
            contents: dict[SegmentKind, pl.DataFrame | None] = {
                "events": events,
                "items": items,
                "users": users,
                "profiles": profiles,
                "item_ids": _unseen_ids(self.item_ids(), events, items),
                "user_ids": _unseen_ids(self.user_ids(), events, users, profiles),
            }
            segments = [
                write_segment(self.folder, self.revision + 1, kind, rows)
                for kind, rows in contents.items()
                if rows is not None and rows.height
            ]
            if offers is not None:
                segments.append(write_segment(self.folder, self.revision + 1, "offers", offers, taken_at))
            first, last = (None, None) if events is None else time_range(events)
            commits = [*self.commits, Commit(list(files), segments, first, last)]
            write_manifest(self.folder, commits)
            self.commits = commits

    def _scan(self, segments: list[Segment]) -> list[pl.LazyFrame]:
        return [scan_segment(self.folder, segment) for segment in segments]

    def _ids(self, kind: SegmentKind, name: str) -> pl.Series:
        parts = self._scan(_segments(self.commits, kind))
        return pl.concat([pl.LazyFrame(schema={name: pl.String}), *parts]).collect().to_series().rechunk()

    def _latest(self, kind: SegmentKind, schema: pl.Schema) -> pl.DataFrame:
        return self._read(_segments(self.commits, kind)[-1:], schema)

    def _read(self, segments: list[Segment], schema: pl.Schema) -> pl.DataFrame:
        return pl.concat([pl.LazyFrame(schema=schema), *self._scan(segments)], how="diagonal").collect()


def time_range(events: pl.DataFrame) -> tuple[int, int]:
    first, last = events.select(first=pl.min("timestamp"), last=pl.max("timestamp")).row(0)
    return first, last


def _context_as_text(events: pl.LazyFrame, context: pl.selectors.Selector) -> pl.LazyFrame:
    lists = context & pl.selectors.list()
    return events.with_columns(lists.list.join("|"), (context - lists).cast(pl.String))


def _segments(commits: list[Commit], kind: SegmentKind) -> list[Segment]:
    return [segment for commit in commits for segment in commit.segments if segment.kind == kind]


def _unseen_ids(known: pl.Series, *tables: pl.DataFrame | None) -> pl.DataFrame:
    seen = [table[known.name].unique() for table in tables if table is not None and known.name in table]
    ids = pl.concat([known.clear(), *seen]).drop_nulls().unique()
    return ids.filter(~ids.is_in(known.implode())).sort().to_frame()
