"""The record of one request: all that it was computed from, and what it showed."""

import msgspec

SHADOWED = ".shadow"  # follows a request's id, for the answer that a candidate would have given


class Edition(msgspec.Struct, frozen=True):
    """What upkeep hands to the workers: a revision of the store, the settings and a release."""

    stamp: str  # of the revision
    setup: str
    release: str  # its name
    model: str  # the one that could be loaded
    is_stand_in: bool = False


class Slots(msgspec.Struct, frozen=True, array_like=True):
    """Each of the bytes is an array of four-byte numbers, with one for each item."""

    rows: list[tuple[str, str, str, int]]  # kind, key, title and length; a list is one row of no kind
    item_ids: list[str]
    sources: bytes = b""
    reasons: bytes = b""
    scores: bytes = b""
    probabilities: bytes = b""
    heads: dict[str, bytes] = {}


class Record(msgspec.Struct, frozen=True, array_like=True):
    """Its fields are stored by position, so a new one goes last, with a default."""

    request_id: str
    moment: int
    route: str
    placement: str
    request: bytes  # as JSON, with only the context and the ids that were acted on
    edition: Edition
    watermark: int
    catalog_revision: int
    seed: int
    arm: str
    model: str  # this and the next are what answered, after any fallback
    compose: str | None
    fallback: str | None
    slots: Slots
    is_plain: bool  # a first page or list with nothing asked of it but its size, as an evaluation would ask
    seconds: float = 0.0  # of work on it


encode_record = msgspec.msgpack.Encoder().encode
decode_record = msgspec.msgpack.Decoder(Record).decode
