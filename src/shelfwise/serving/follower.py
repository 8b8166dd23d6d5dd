"""A worker's state, and how it keeps up with the journal and with upkeep."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from shelfwise.core.bundles import read_bundle
from shelfwise.core.durations import now
from shelfwise.core.errors import UnavailableError
from shelfwise.core.files import version_of
from shelfwise.engine.config import Scene
from shelfwise.serving import metrics
from shelfwise.serving.editions import published_at
from shelfwise.serving.faults import report
from shelfwise.serving.tail import Person, Tail
from shelfwise.serving.view import View, snapshots_of
from shelfwise.snapshot.event_keys import EventKeys
from shelfwise.snapshot.storage import EVENT_KEYS, SnapshotFolder
from shelfwise.store.entries import Entry
from shelfwise.store.journal import Journal

PAUSE_SECONDS = 0.015


class State(NamedTuple):
    """Replaced whole, so a request that holds one is never disturbed by a swap."""

    view: View
    stored_keys: EventKeys
    tail: Tail


class Follower:
    def __init__(self, workspace: Path, edition_path: Path, journal: Journal) -> None:
        self._workspace, self._edition_path, self._journal = workspace, edition_path, journal
        self._lock = threading.Lock()  # over the tail, and over replacing the state
        self._asked_at = 0.0
        self.is_down = False
        self._edition_version = version_of(edition_path)
        view, keys = self._load(None)
        self.state = State(view, keys, Tail(view.loaded.snapshot, view.revision.watermark))

    @property
    def seconds_unasked(self) -> float:
        return time.monotonic() - self._asked_at

    def person(self, user_id: str | None, session_id: str | None) -> tuple[View, Person]:
        with self._lock:
            return self.state.view, self.state.tail.person(user_id, session_id)

    def apply(self, entries: Iterable[tuple[int, Entry]]) -> None:
        for number, entry in entries:
            with self._lock:
                self.state.tail.add(number, entry)

    def catch_up(self, since: float) -> None:
        """Read what was committed by a time of the monotonic clock. Many requests share one look."""
        if self._asked_at > since:
            return
        self._asked_at = time.monotonic()
        try:
            known = self.state.tail.watermark
            if self._journal.last(known) > known:
                self.apply(self._journal.after(known))
            self.is_down = False
        except UnavailableError as error:
            report("Answering from what is known", error)
            self.is_down = True

    def renew(self) -> None:
        """Take up a new edition, and changes to the catalog. For one thread, off the path of requests."""
        # Holding the old state means that it is freed at the end, and not while requests wait for the lock.
        old = self.state
        if (version := version_of(self._edition_path)) != self._edition_version:
            try:
                self._swap(*self._load(old.view))
                self._edition_version = version
            except Exception as error:  # Upkeep publishes another, and the catalog must not wait for it.
                report("The new snapshot can't be loaded yet", error)
        if (view := self._with_changes(self.state.view)) is not self.state.view:
            with self._lock:
                self.state = self.state._replace(view=view)

    def _load(self, last: View | None) -> tuple[View, EventKeys]:
        edition = published_at(self._edition_path)
        keys = read_bundle(EventKeys, snapshots_of(self._workspace, edition).path(EVENT_KEYS))
        with _in_turn():
            view = View.load(self._workspace, edition, SnapshotFolder.stored, last)
        with _in_turn():
            return _prepared(view), keys

    def _swap(self, view: View, keys: EventKeys) -> None:
        # What was hidden since the snapshot was begun must not show for a moment.
        view, old = self._with_changes(view), self.state.tail
        tail, copied = Tail(view.loaded.snapshot, view.revision.watermark), len(old.entries)
        with _in_turn():
            for number, entry in old.entries[:copied]:
                tail.add(number, entry)
        with self._lock:
            for number, entry in old.entries[copied:]:
                tail.add(number, entry)
            self.state = State(view, keys, tail)
        metrics.SWAPS.inc()

    def _with_changes(self, view: View) -> View:
        changes = [own for own in self.state.tail.catalog_entries if own[0] > view.catalog_revision]
        return _prepared(view.changed(changes)) if changes else view


def _prepared(view: View) -> View:
    view.loaded.engine(now(), Scene("home"))
    return view


@contextmanager
def _in_turn() -> Iterator[None]:
    """A step of a swap competes with requests, so those that have queued behind it go before the next."""
    yield
    time.sleep(PAUSE_SECONDS)
