"""From what a worker knows of a person to a request for the engine."""

from collections.abc import Sequence

import numpy as np

from shelfwise.candidates.requests import Requests
from shelfwise.core.arrays import NONE, Table, one_list
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.core.ids import fingerprints
from shelfwise.core.lists import joined
from shelfwise.serving.tail import Person
from shelfwise.serving.view import View
from shelfwise.snapshot.ledger import NO_ORDER
from shelfwise.snapshot.log import Event, Stated, events_of
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.snapshot import Snapshot
from shelfwise.store.entries import LiveEvent


def request_for(view: View, person: Person) -> Requests:
    snapshot = view.loaded.snapshot
    requests = Requests.one(None if person.user_id is None else snapshot.audience.find(person.user_id))
    later = requests.later
    if person.sessions and len(snapshot.sessions.events.prints):
        later = one_list(_guest_events(snapshot, person.sessions))
    if person.events:
        later = joined(later, one_list(_live_events(snapshot, view.setup.plan, person.events)))
    return requests._replace(later=later, profiles=person.profile and view.profile_of(*person.profile))


def is_stranger(requests: Requests) -> bool:
    return bool(requests.users[0] == NONE) and not len(requests.later.values) and not requests.profiles


def _guest_events(snapshot: Snapshot, sessions: Sequence[str]) -> Table[Event]:
    places = np.concatenate([snapshot.sessions.events.all_of(own) for own in fingerprints(sessions)])
    return snapshot.histories.values.take(snapshot.histories.starts[-2] + np.sort(places))


def _live_events(snapshot: Snapshot, plan: Plan, sent: Sequence[LiveEvent]) -> Table[Event]:
    """An event about an item that the catalog lacks counts from the next snapshot."""
    availability = snapshot.catalog.availability
    events = sorted(sent, key=lambda event: (event.timestamp, event.type in NEGATIVE_TYPES))
    variants = snapshot.catalog.ids.places([event.item_id for event in events])
    usable = variants != NONE
    usable[usable] = ~availability.left_out[variants[usable]]
    events = [event for event, keep in zip(events, usable.tolist(), strict=True) if keep]
    variants = variants[usable]
    types = sorted({event.type for event in events})
    orders = [event.order_id or event.session_id or "" for event in events]
    stated = Stated(
        time=np.array([event.timestamp for event in events], np.int64),
        user=np.zeros(len(events), np.int32),
        item=availability.products[variants],
        variant=variants,
        type=np.array([types.index(event.type) for event in events], np.int32),
        order=np.where(list(map(bool, orders)), fingerprints(orders), np.uint64(NO_ORDER)),
        value=np.array([event.value for event in events], np.float32),
        quantity=np.array([event.quantity for event in events], np.float32),
        price=np.array([event.price for event in events], np.float32),
    )
    table = events_of(stated, types, plan)
    table["age"] = snapshot.clock.ages_at(stated.time)
    return table
