"""A worker's writes. Each is decided while no other worker can write, on all that came before it."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import compress
from pathlib import Path
from typing import Any

from shelfwise.api.requests import ProfileRequest
from shelfwise.core.durations import now
from shelfwise.core.errors import ConflictError, UnavailableError
from shelfwise.core.files import Watched
from shelfwise.engine.onboarding import updated_profile
from shelfwise.serving.follower import Follower, State
from shelfwise.snapshot.event_keys import id_key, order_key
from shelfwise.store.entries import Entry, LiveEvent
from shelfwise.store.erasures import watch_erasures
from shelfwise.store.journal import Journal
from shelfwise.store.manifest import MANIFEST_NAME, read_manifest

LONGEST_TAIL = 1_000_000  # events, of about 500 bytes each; upkeep folds them long before
LARGEST_ENTRY = 10_000  # events


class Writer:
    """For one thread, but for `queue`."""

    def __init__(self, store_folder: Path, journal: Journal, follower: Follower) -> None:
        self._journal, self._follower = journal, follower
        self._erasures = watch_erasures(store_folder)
        self._manifest = Watched(store_folder / MANIFEST_NAME, lambda: read_manifest(store_folder))
        self._waiting = deque[tuple[list[LiveEvent], Future[list[LiveEvent]]]]()

    def queue(self, events: list[LiveEvent]) -> Future[list[LiveEvent]]:
        """After a `flush`, the future has those of the events that were new."""
        if self._follower.state.tail.event_count > LONGEST_TAIL:
            raise UnavailableError(
                "Events are arriving faster than they are folded in. Send these again shortly."
            )
        self._waiting.append((events, future := Future[list[LiveEvent]]()))
        return future

    def flush(self) -> None:
        """Commit the batches that are waiting together, so that they share one wait for the disk."""
        batches, futures, count = [], [], 0
        while self._waiting and count < LARGEST_ENTRY:
            events, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                batches.append(events)
                futures.append(future)
                count += len(events)

        def write(state: State) -> Entry | None:
            batches[:] = _new_ones([self._erasures().without_events(own) for own in batches], state)
            return Entry(now(), [event for own in batches for event in own]) if any(batches) else None

        try:
            if count:
                self.append(write)
        except Exception as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, new in zip(futures, batches, strict=True):
                future.set_result(new)

    def merge(self, session_id: str, user_id: str) -> None:
        def write(state: State) -> Entry | None:
            [owner] = state.tail.owners([session_id])
            if owner not in (None, user_id):
                raise ConflictError(
                    "That session is another user's. Begin a new session when someone signs out."
                )
            return None if owner else Entry(now(), merges={session_id: user_id})

        self.append(write)

    def profile(self, user_id: str, asked: ProfileRequest, stated: dict[str, Any]) -> dict[str, Any]:
        profile = {}

        def write(state: State) -> Entry | None:
            person, moment = state.tail.person(user_id, None), now()
            stored = state.view.profiles.filter(user_id=user_id).to_dicts() if person.user_id else []
            old = person.profile[1] if person.profile else stored[0] if stored else {}
            profile.update(updated_profile({} if asked.reset else old, stated))
            if not (asked.answers or asked.avoid or asked.picks or asked.reset):
                return None
            # With a key, so that a retry picks nothing twice.
            picks = [
                LiveEvent(f"pick {user_id}", user_id, None, item, "pick", moment) for item in asked.picks
            ]
            [picks] = _new_ones([picks], state)
            return Entry(moment, picks, profiles=[profile | {"user_id": user_id, "updated_at": moment}])

        self.append(write)
        return profile

    def append(self, write: Callable[[State], Entry | None]) -> int:
        written: list[Entry] = []

        def decide(unread: list[tuple[int, Entry]]) -> Entry | None:
            self._follower.apply(unread)
            if self._manifest().restored > self._follower.state.view.revision.number:
                raise UnavailableError("A restore is being taken up, and until then a retry can't be told.")
            if entry := write(self._follower.state):
                written.append(entry)
            return entry

        number = self._journal.append(self._follower.state.tail.watermark, decide)
        self._follower.apply((number, entry) for entry in written)
        return number


def _new_ones(batches: Sequence[list[LiveEvent]], state: State) -> list[list[LiveEvent]]:
    """An id counts once. So does an item in an order, except that one batch may hold several lines of it."""
    keyed = [[(event, id_key(event), order_key(event)) for event in events] for events in batches]
    keys = [key for own in keyed for _, *both in own for key in both if key]
    known = state.tail.keys.intersection(keys).union(compress(keys, state.stored_keys.holds(keys).tolist()))
    fresh: list[list[LiveEvent]] = []
    for own in keyed:
        fresh.append([])
        orders = []
        for event, by_id, by_order in own:
            if by_id not in known and by_order not in known:
                fresh[-1].append(event)
                if by_id:
                    known.add(by_id)
                if by_order:
                    orders.append(by_order)
        known.update(orders)
    return fresh
