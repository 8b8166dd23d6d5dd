"""Erasing users from everything that a workspace holds, whether or not it is being served."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from msgspec.structs import replace

from shelfwise.api.responses import Erased
from shelfwise.core.durations import now
from shelfwise.folder.journals import catch_up, connected
from shelfwise.ingest.rejects import drop_rejects
from shelfwise.store.entries import Entry
from shelfwise.store.erasures import Erasures, digest
from shelfwise.store.manifest import LOGS_FILE
from shelfwise.store.purge import purge
from shelfwise.store.store import Store

if TYPE_CHECKING:
    from shelfwise.store.journal import Journal
    from shelfwise.store.request_logs import RequestLogs


def erase(workspace: Path, user_ids: Sequence[str]) -> Erased:
    """The segments say which sessions were theirs. They go last, so that a retry finds the same."""
    if not user_ids:
        return Erased(0, 0)
    store = Store.open(workspace / "store")
    with connected(store) as sql, store.writing():
        if sql:
            catch_up(store, sql.journal)
        sessions = store.merges().filter(pl.col("user_id").is_in(user_ids))["session_id"].to_list()
        digests = [digest("user_id", user) for user in user_ids] + [
            digest("session_id", own) for own in sessions
        ]
        moments = dict.fromkeys(digests, now())
        erasures = Erasures.read(store.folder).plus(moments)
        erasures.write(store.folder)
        if sql:
            _erase_from_journal(store, sql.journal, Erasures(moments), [*user_ids, *sessions])
        requests = erase_logs(store, sql.logs if sql else None, moments)
        return Erased(erase_from_files(workspace, store, erasures), requests)


def erase_logs(store: Store, logs: "RequestLogs | None", moments: dict[str, int]) -> int:
    """A backup, or a workspace restored from one, has logs before it has a journal."""
    if logs:
        return logs.erase(moments)
    if not (store.folder / LOGS_FILE).exists():
        return 0
    from shelfwise.store.sql import logs_in

    with closing((logs := logs_in(store.folder)).database):
        return logs.erase(moments)


def erase_from_files(workspace: Path, store: Store, erasures: Erasures) -> int:
    """Return how many events went."""
    drop_rejects(workspace / "rejected", erasures.are_named_in)
    events = purge(store, erasures, now())
    for snapshot in (workspace / "snapshots").glob("*"):
        if not snapshot.name.startswith(f"{store.revision.number}-"):
            shutil.rmtree(snapshot, ignore_errors=True)
    return events


def _erase_from_journal(store: Store, journal: "Journal", erasures: Erasures, ids: list[str]) -> None:
    moment = max(erasures.moments.values())

    def without(entry: Entry) -> Entry:
        entry = replace(entry, events=erasures.without_events(entry.events))
        if entry.received_at > moment:
            return entry
        return replace(
            entry,
            profiles=[
                row for row in entry.profiles if digest("user_id", row["user_id"]) not in erasures.moments
            ],
            merges={
                own: user
                for own, user in entry.merges.items()
                if digest("user_id", user) not in erasures.moments
            },
        )

    # Workers forget the user when they read this, without waiting for the next snapshot.
    journal.append(store.revision.watermark, lambda unread: Entry(moment, erased=list(erasures.moments)))
    catch_up(store, journal)
    journal.rewrite(ids, without)
