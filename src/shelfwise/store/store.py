"""A consistent view of one revision of the data, and the way to add the next."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import polars as pl
from msgspec.structs import replace

from shelfwise.core.errors import InputError
from shelfwise.store.manifest import (
    GROWING,
    MANIFEST_NAME,
    ImportedFile,
    Manifest,
    Revision,
    Segment,
    SegmentKind,
    new_manifest,
    read_manifest,
    write_manifest,
)
from shelfwise.store.schema import (
    ITEM_SCHEMA,
    MERGE_SCHEMA,
    OFFER_SCHEMA,
    PROFILE_SCHEMA,
    STORED_EVENT_SCHEMA,
    USER_SCHEMA,
)
from shelfwise.store.segments import retire, scan_segment, sweep, write_segment

ALL_ROWS = range(2**62)
LARGEST_MERGED = 1_000_000  # rows; a larger segment is never written again to take in small ones


class Counts(msgspec.Struct, frozen=True):
    """Users and items are every id seen, in events or in a table of their own."""

    events: int
    users: int
    items: int


class Store:
    """Readers take no lock: the segments that their manifest names never change."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self._writing = False

    @classmethod
    def create(cls, folder: Path) -> Self:
        if (folder / MANIFEST_NAME).exists():
            raise InputError(f"{folder} already holds a store. Add to it with `shelfwise import`.")
        write_manifest(folder, manifest := new_manifest())
        return cls(folder, manifest)

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, read_manifest(folder))

    @property
    def revision(self) -> Revision:
        return self.manifest.revisions[-1]

    @property
    def is_used(self) -> bool:
        return bool(self.revision.number or self.manifest.is_served)

    def as_of(self, stamp: str) -> "Store | None":
        """The store as an earlier commit left it, if that can still be read."""
        for revision in self.manifest.revisions:
            if revision.stamp == stamp:
                parts = self.manifest.segments
                then = tuple(
                    part for part in parts if part.kind in GROWING or part.revision <= revision.number
                )
                return Store(self.folder, replace(self.manifest, revisions=(revision,), segments=then))
        return None

    def counts(self) -> Counts:
        rows = self.revision.rows
        return Counts(rows.get("events", 0), rows.get("user_ids", 0), rows.get("item_ids", 0))

    @property
    def span(self) -> tuple[int, int] | None:
        """The times of the first event and the last."""
        times = [time for segment in self.segments("events") for time in segment.span or ()]
        return (min(times), max(times)) if times else None

    def segments(self, kind: SegmentKind) -> list[Segment]:
        return [segment for segment in self.manifest.segments if segment.kind == kind]

    def holding(self, kind: SegmentKind, rows: range) -> Iterator[tuple[Segment, range]]:
        """The segments that hold these rows of a growing kind, each with its own rows among them."""
        start, stop = rows.start, min(rows.stop, self.revision.rows.get(kind, 0))
        for segment in self.segments(kind):
            if own := range(segment.rows)[max(start, 0) : max(stop, 0)]:
                yield segment, own
            start, stop = start - segment.rows, stop - segment.rows

    def events(
        self, *, between: tuple[int, int] | None = None, rows: range = ALL_ROWS, context: bool = False
    ) -> pl.LazyFrame:
        """Events in the order they were stored, with the columns of STORED_EVENT_SCHEMA.

        `between` is a first and a last timestamp; `rows` are places. Segments outside them are not opened.
        `context` adds the files' other columns, as text.
        """
        parts = [
            _context_as_text(part) if context else part.drop(_CONTEXT)
            for part in self._grown("events", between, rows)
        ]
        events = _stacked(STORED_EVENT_SCHEMA, parts)
        return events if between is None else events.filter(pl.col("timestamp").is_between(*between))

    def owned_events(self, *, context: bool = False) -> pl.LazyFrame:
        """The same, where the guest events of a merged session have its user."""
        return self.with_owners(self.events(context=context))

    def with_owners(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Give each row with no `user_id` the user that its `session_id` was merged into."""
        if not self.revision.rows.get("merges"):
            return rows
        owners = self.merges().lazy().select("session_id", _owner="user_id")
        merged = rows.join(owners, on="session_id", how="left", maintain_order="left")
        return merged.with_columns(user_id=pl.coalesce("user_id", "_owner")).drop("_owner")

    def merges(self) -> pl.DataFrame:
        return _stacked(MERGE_SCHEMA, self._grown("merges")).collect()

    def item_ids(self) -> pl.Series:
        """Every item id ever seen. An id's position is its dense id."""
        return self._ids("item_ids", "item_id")

    def user_ids(self) -> pl.Series:
        """Every user id ever seen and not erased. An id's position is its dense id."""
        return self._ids("user_ids", "user_id")

    def items(self) -> pl.DataFrame:
        """The catalog: ITEM_SCHEMA, then tastes and attributes."""
        return self._read(self.segments("items")[-1:], ITEM_SCHEMA)

    def users(self) -> pl.DataFrame:
        return self._read(self.segments("users")[-1:], USER_SCHEMA)

    def profiles(self) -> pl.DataFrame:
        return self._read(self.segments("profiles")[-1:], PROFILE_SCHEMA)

    @property
    def has_offers(self) -> bool:
        """Whether the last snapshot holds any, from the manifest alone."""
        return any(segment.rows for segment in self.segments("offers")[-1:])

    def offers(self, at: int | None = None) -> pl.DataFrame:
        """The last snapshot imported, of those taken by `at`: OFFER_SCHEMA, then attributes.

        Before the first snapshot, that one stands in, without its times: they had not happened yet.
        """
        snapshots = self.segments("offers")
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
            self.manifest = read_manifest(self.folder)
            sweep(self.folder, self.manifest.segments, self.revision.number)
            self._writing = True
            try:
                yield
            finally:
                self._writing = False

    def commit(
        self,
        *,
        events: pl.DataFrame | Iterable[pl.DataFrame] | None = None,
        merges: pl.DataFrame | None = None,
        items: pl.DataFrame | None = None,
        users: pl.DataFrame | None = None,
        profiles: pl.DataFrame | None = None,
        offers: pl.DataFrame | None = None,
        taken_at: int = 0,
        files: Sequence[ImportedFile] = (),
        now: int = 0,
        watermark: int | None = None,
    ) -> None:
        """Append `events` and `merges`, and replace the other tables where given: all of it or none.

        Events that come in several frames are held one at a time, and each is a segment.
        `taken_at` dates the snapshot of `offers`. Their items get no dense ids, as another system names them.
        A `watermark` makes it a fold of the journal. Folds are many and small, so their segments are merged.
        """
        with self.writing():
            segments, number = list(self.manifest.segments), self.revision.number + 1
            ids = {name: pl.Series(name, dtype=pl.String) for name in ("item_id", "user_id")}

            def write(kind: SegmentKind, rows: pl.DataFrame | None, *named: str, part: str = "") -> None:
                if rows is not None and rows.height:
                    small = self._small_ones(kind, rows.height) if watermark and kind in GROWING else []
                    segments[:] = [segment for segment in segments if segment not in small]
                    segments.append(write_segment(self.folder, number, kind, self._joined(small, rows), part))
                    for name in filter(rows.__contains__, named):
                        ids[name] = ids[name].append(rows[name].drop_nulls()).unique()

            for place, rows in enumerate([events] if isinstance(events, pl.DataFrame) else events or ()):
                write("events", rows, "item_id", "user_id", part=f"-{place}" if place else "")
            write("merges", merges, "user_id")
            write("items", items, "item_id")
            write("users", users, "user_id")
            write("profiles", profiles, "user_id")
            write("item_ids", _unseen(ids["item_id"], self.item_ids()))
            write("user_ids", _unseen(ids["user_id"], self.user_ids()))
            if offers is not None:
                segments.append(
                    replace(write_segment(self.folder, number, "offers", offers), taken_at=taken_at)
                )
            revision = self._next_revision(segments, now, watermark)
            self.amend(
                revisions=(*self.manifest.revisions, revision),
                segments=tuple(segments),
                files=(*self.manifest.files, *files),
            )

    def start_anew(self, segments: Sequence[Segment], now: int, **changes: Any) -> None:
        """Commit these in place of all that there is, earlier revisions too. This needs the write lock."""
        revision = self._next_revision(segments, now)
        self.amend(revisions=(revision,), segments=tuple(segments), rewritten=revision.stamp, **changes)

    def _next_revision(self, segments: Sequence[Segment], now: int, watermark: int | None = None) -> Revision:
        rows = {kind: sum(part.rows for part in segments if part.kind == kind) for kind in GROWING}
        last, stamp = self.revision, secrets.token_hex(6)
        return Revision(last.number + 1, stamp, now, watermark or last.watermark, rows, bool(watermark))

    def amend(self, **changes: Any) -> None:
        """Replace parts of the manifest. This needs the write lock."""
        manifest = replace(self.manifest, **changes)
        retire(self.folder, set(self.manifest.segments) - set(manifest.segments))
        write_manifest(self.folder, manifest)
        self.manifest = manifest

    def _small_ones(self, kind: SegmentKind, rows: int) -> list[Segment]:
        """The last segments, while each is at most twice what follows it. Their number stays logarithmic."""
        small: list[Segment] = []
        for segment in reversed(self.segments(kind)):
            if segment.rows > 2 * rows or segment.rows + rows > LARGEST_MERGED:
                break
            small, rows = [segment, *small], rows + segment.rows
        return small

    def _joined(self, segments: list[Segment], rows: pl.DataFrame) -> pl.DataFrame:
        if not segments:
            return rows
        parts = [*(scan_segment(self.folder, segment) for segment in segments), rows.lazy()]
        return pl.concat(map(_context_as_text, parts), how="diagonal").collect()

    def _grown(
        self, kind: SegmentKind, between: tuple[int, int] | None = None, rows: range = ALL_ROWS
    ) -> Iterator[pl.LazyFrame]:
        for segment, own in self.holding(kind, rows):
            if between is None or segment.overlaps(*between):
                scan = scan_segment(self.folder, segment)
                yield scan if len(own) == segment.rows else scan.slice(own.start, len(own))

    def _ids(self, kind: SegmentKind, name: str) -> pl.Series:
        return _stacked(pl.Schema({name: pl.String()}), self._grown(kind)).collect().to_series().rechunk()

    def _read(self, segments: list[Segment], schema: pl.Schema) -> pl.DataFrame:
        return _stacked(schema, [scan_segment(self.folder, segment) for segment in segments]).collect()


_CONTEXT = pl.selectors.exclude(STORED_EVENT_SCHEMA.names())


def _stacked(schema: pl.Schema, parts: Iterable[pl.LazyFrame]) -> pl.LazyFrame:
    return pl.concat([pl.LazyFrame(schema=schema), *parts], how="diagonal")


def _context_as_text(events: pl.LazyFrame) -> pl.LazyFrame:
    lists = _CONTEXT & pl.selectors.list()
    return events.with_columns(lists.list.join("|"), (_CONTEXT - lists).cast(pl.String))


def _unseen(ids: pl.Series, known: pl.Series) -> pl.DataFrame:
    return ids.filter(~ids.is_in(known.implode())).sort().to_frame()
