"""Checking the events that an app sends, one by one."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from shelfwise.api.requests import LARGEST_BATCH, Event, Personal
from shelfwise.api.responses import Rejection
from shelfwise.core.durations import DAY, HOUR, microseconds
from shelfwise.core.errors import ForbiddenError
from shelfwise.core.events import EVENT_TYPES
from shelfwise.ingest.options import ImportOptions
from shelfwise.store.entries import LiveEvent

CLOCK_SKEW = HOUR  # an event dated up to this far ahead gets the time of its arrival
MOST_UNITS = 100


class Checked(NamedTuple):
    events: list[LiveEvent]
    rejected: list[Rejection]


class RawEvents(msgspec.Struct, forbid_unknown_fields=True):
    """An EventsRequest whose events are not parsed yet, so that one that can't be spoils no other."""

    events: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=LARGEST_BATCH)]


_SURROGATES = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_decode = msgspec.json.Decoder(Event).decode


def raw_events(body: bytes) -> RawEvents:
    # Half of an emoji, which JavaScript writes where text was cut, is no JSON that can be skipped over.
    whole = _SURROGATES.sub(lambda found: found[1] or rb"\ufffd", body) if rb"\u" in body else body
    return msgspec.json.decode(whole, type=RawEvents)


def check_events(sent: Sequence[Any], options: ImportOptions, bearer: Personal | None, now: int) -> Checked:
    """`sent` holds each event's JSON. With the `bearer` of a token, every event is theirs."""
    types, checked = {name: name for name in (*EVENT_TYPES, *options.extra_types)}, Checked([], [])
    for index, text in enumerate(sent):
        try:
            event = _decode(text)
            if bearer:
                claim(event, bearer)
                _distrust(event, bearer)
            checked.events.append(_live(event, types, options.timezone, now))
        except (ValueError, ForbiddenError) as error:
            checked.rejected.append(Rejection(index, str(error).replace("`$.", "`")[:300]))
    return checked


def claim(message: Any, bearer: Personal) -> None:
    """Make it the bearer's. A user's token may name any session, since the user's id decides whose it is."""
    if message.user_id not in (None, bearer.user_id):
        raise ForbiddenError("The token is for someone else.")
    message.user_id = bearer.user_id
    if bearer.user_id is None:
        if getattr(message, "session_id", "") not in (None, bearer.session_id):
            raise ForbiddenError("The token is for another session, or this needs a user's.")
        message.session_id = bearer.session_id


def _distrust(event: Event, bearer: Personal) -> None:
    """What comes from a browser must not make up revenue, nor use up someone else's keys."""
    is_money = (
        event.type in ("purchase", "return") and max(event.value or 0, event.quantity or 0) > MOST_UNITS
    )
    if event.order_id or event.price is not None or is_money:
        raise ForbiddenError(
            "A token can't state an order, a price or a large amount. Send those with a key."
        )
    if event.event_id:
        event.event_id = f"{bearer.user_id or bearer.session_id}:{event.event_id}"


def _live(event: Event, types: dict[str, str], zone: str, now: int) -> LiveEvent:
    item_id, user_id = event.item_id.strip(), event.user_id and event.user_id.strip()
    session_id = event.session_id and event.session_id.strip()
    kind = types.get(event.type)
    value = event.value
    if not item_id or not (user_id or session_id):
        raise ValueError("An event needs an `item_id`, and a `user_id` or a `session_id`.")
    if kind is None:
        raise ValueError(f"There is no event type {event.type!r}. Choose from {', '.join(types)}.")
    if kind == "rating" and value is None:
        raise ValueError("A rating needs its stars as `value`.")
    if kind == "watch" and value is not None and value > 1:
        raise ValueError("The `value` of a watch is the share watched, from 0 to 1.")
    time = now
    if stated := event.timestamp:
        time = microseconds(stated if stated.tzinfo else stated.replace(tzinfo=ZoneInfo(zone)))
        if time > now + CLOCK_SKEW:
            raise ValueError("The `timestamp` is more than an hour in the future.")
        if time < DAY:
            raise ValueError("The `timestamp` is a placeholder: 1 January 1970, or earlier.")
    return LiveEvent(
        event.event_id,
        user_id or None,
        session_id or None,
        item_id,
        kind,
        min(time, now),
        event.request_id,
        event.row,
        event.position,
        value,
        event.quantity,
        event.price,
        (event.order_id and event.order_id.strip()) or None,
        event.venue_id,
        msgspec.json.encode(event.context).decode() if event.context else None,
        event.seconds,
    )
