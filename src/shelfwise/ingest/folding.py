"""Folding the journal into the store, so that live writes count wherever imported ones do."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from operator import attrgetter

import polars as pl

from shelfwise.ingest.changes import changed_items, changed_offers
from shelfwise.ingest.duplicates import find_new
from shelfwise.store.entries import Entry, LiveEvent
from shelfwise.store.erasures import Erasures
from shelfwise.store.records import Record
from shelfwise.store.request_ids import FORM
from shelfwise.store.schema import MERGE_SCHEMA, PROFILE_SCHEMA, RECEIVED_AT, STORED_EVENT_SCHEMA
from shelfwise.store.store import Store

Records = Callable[[Sequence[str]], Iterable[Record]]

FRAME_ROWS = 100_000  # events are Python objects until there are this many


def fold(store: Store, unfolded: Iterable[tuple[int, Entry]], records: Records, now: int) -> None:
    """Commit the entries with their watermark, so that none is folded twice. This needs the write lock."""
    frames, waiting, others, watermark = [], [], [], 0
    count = 0
    for watermark, entry in unfolded:  # noqa: B007 (the last number is wanted)
        waiting.append(entry)
        count, now = count + len(entry.events), max(now, entry.received_at)
        if entry.items or entry.offers or entry.profiles or entry.merges:
            others.append(entry)
        if count >= FRAME_ROWS:
            frames.append(_events_in(waiting))
            waiting, count = [], 0
    if not watermark:
        return
    erasures = Erasures.read(store.folder)
    events = erasures.without(pl.concat([*frames, _events_in(waiting)]), now)
    # A worker can't know of an import that its snapshot has not read yet.
    [is_new] = find_new(store, [events])
    merges = [(*pair, entry.received_at) for entry in others for pair in entry.merges.items()]
    profiles = [row for entry in others for row in entry.profiles]
    store.commit(
        events=_with_slots(events.filter(is_new), records),
        merges=erasures.without(pl.DataFrame(merges, MERGE_SCHEMA, orient="row"), now),
        items=changed_items(store.items(), store.item_ids(), others)
        if any(e.items for e in others)
        else None,
        offers=changed_offers(store.offers(), others) if any(e.offers for e in others) else None,
        profiles=erasures.without(with_profiles(store.profiles(), profiles), now) if profiles else None,
        taken_at=now,
        now=now,
        watermark=watermark,
    )


def with_profiles(table: pl.DataFrame, rows: list[dict[str, object]]) -> pl.DataFrame:
    return pl.concat([table, pl.DataFrame(rows, PROFILE_SCHEMA)]).unique(
        "user_id", keep="last", maintain_order=True
    )


def _with_slots(events: pl.DataFrame, records: Records) -> pl.DataFrame:
    """An impression is given its slot and that slot's probability, so that labels outlive the logs."""
    is_served = (pl.col("type") == "impression") & pl.col("request_id").str.contains(FORM)
    slots = []
    for record in records(events.filter(is_served)["request_id"].unique().to_list()):
        places = [
            (row if own[0] else None, n) for row, own in enumerate(record.slots.rows) for n in range(own[3])
        ]
        chances = array("f", record.slots.probabilities) if record.is_plain else [None] * len(places)
        slots += [
            (record.request_id, item, *place, chance)
            for item, place, chance in zip(record.slots.item_ids, places, chances, strict=True)
        ]
    if not slots:
        return events
    columns = ["request_id", "item_id", "row", "position", "probability"]
    logged = pl.DataFrame(slots, {name: STORED_EVENT_SCHEMA[name] for name in columns}, orient="row").unique(
        columns[:2]
    )
    found = events.join(
        logged.with_columns(type=pl.lit("impression")),
        on=[*columns[:2], "type"],
        how="left",
        maintain_order="left",
    )
    return found.with_columns(pl.coalesce(f"{name}_right", name).alias(name) for name in columns[2:4]).drop(
        "row_right", "position_right"
    )


def _events_in(entries: list[Entry]) -> pl.DataFrame:
    events = [event for entry in entries for event in entry.events]
    received = chain.from_iterable(repeat(entry.received_at, len(entry.events)) for entry in entries)
    columns = {name: list(map(attrgetter(name), events)) for name in LiveEvent.__struct_fields__}
    columns[RECEIVED_AT] = list(received)
    frame = pl.DataFrame(columns, {name: STORED_EVENT_SCHEMA.get(name, pl.String) for name in columns})
    return frame.with_columns(stated_price="price", occurrence=pl.lit(0, pl.UInt32))
