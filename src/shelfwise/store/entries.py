"""What the journal holds: each live write, as it was acknowledged."""

from typing import Any

import msgspec


class LiveEvent(msgspec.Struct, array_like=True, gc=False):
    """Its fields are columns of the stored events, in a fixed order."""

    event_id: str | None
    user_id: str | None
    session_id: str | None
    item_id: str
    type: str
    timestamp: int
    request_id: str | None = None
    row: int | None = None
    position: int | None = None
    value: float | None = None
    quantity: float | None = None
    price: float | None = None
    order_id: str | None = None
    venue_id: str | None = None
    context: str | None = None  # JSON
    seconds: float | None = None


class Entry(msgspec.Struct, omit_defaults=True):
    received_at: int
    events: list[LiveEvent] = []
    items: list[dict[str, Any]] = []  # the changed fields, typed as the store has them
    offers: list[dict[str, Any]] = []
    profiles: list[dict[str, Any]] = []  # whole rows
    merges: dict[str, str] = {}  # session -> user
    erased: list[str] = []  # digests


encode_entry = msgspec.msgpack.Encoder().encode
decode_entry = msgspec.msgpack.Decoder(Entry).decode
