"""Computing a logged answer again, from the inputs that its record names."""

from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from shelfwise.api.responses import Answer
from shelfwise.core.errors import NotFoundError, ShelfwiseError
from shelfwise.folder.journals import connected
from shelfwise.serving.answers import KINDS
from shelfwise.serving.calls import Call
from shelfwise.serving.composing import Guarded
from shelfwise.serving.records import frame_of, summary_of
from shelfwise.serving.tail import Tail
from shelfwise.serving.view import View
from shelfwise.snapshot.storage import SnapshotFolder
from shelfwise.store.journal import Journal
from shelfwise.store.records import Record, Slots, decode_record
from shelfwise.store.store import Store


class Replay(NamedTuple):
    record: dict[str, Any]
    logged: pl.DataFrame  # a slot to a row
    answer: Answer | None  # computed again
    is_exact: bool
    verdict: str


def replay(workspace: Path, request_id: str) -> Replay:
    with connected(Store.open(workspace / "store")) as sql:
        if sql is None or (packed := sql.logs.record(request_id)) is None:
            raise NotFoundError(f"There is no request {request_id!r} in the logs. See serving.keep_logs.")
        record = decode_record(packed)
        logged = summary_of(record), frame_of(record.slots)
        try:
            answer, slots = _recomputed(workspace, record, sql.journal)
        except (ShelfwiseError, OSError) as error:
            return Replay(
                *logged, None, False, f"It can't be computed again, so this is as it was logged. {error}"
            )
    if slots == record.slots:
        return Replay(*logged, answer, True, "Computed again: every slot is exactly as it was logged.")
    return Replay(
        *logged, answer, False, "Computed again, it differs from the log. Has shelfwise been upgraded since?"
    )


def _recomputed(workspace: Path, record: Record, journal: Journal) -> tuple[Answer, Slots]:
    view = View.load(workspace, record.edition, SnapshotFolder.stored_or_built)
    tail, last = (
        Tail(view.loaded.snapshot, view.revision.watermark),
        max(record.watermark, record.catalog_revision),
    )
    entries = (
        list(takewhile(lambda own: own[0] <= last, journal.after(tail.watermark)))
        if last > tail.watermark
        else []
    )
    if len(entries) < last - tail.watermark:
        raise NotFoundError("The journal no longer holds the events that it read.")
    for number, entry in entries[: record.watermark - tail.watermark]:
        tail.add(number, entry)
    if changes := [
        own for own in entries if own[0] <= record.catalog_revision and (own[1].items or own[1].offers)
    ]:
        view = view.changed(changes)
    kind = KINDS[record.route]
    asked = msgspec.json.decode(record.request, type=kind.request)
    person = tail.person(getattr(asked, "user_id", None), getattr(asked, "session_id", None))
    call = Call(view, asked, person, record.placement, record.moment, record.seed)
    call.model = view.loaded.model if record.model == record.edition.model else view.rules
    call.composer = Guarded(record.compose, None) if record.compose else None
    call.fallbacks.update(filter(None, [record.fallback]))
    return kind.answer(call)
