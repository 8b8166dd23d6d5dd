"""A cursor is the ids of what was shown. It needs no state, so it holds in any worker and any snapshot."""

import base64
from typing import Annotated

import msgspec

from shelfwise.api.requests import LONGEST_CURSOR
from shelfwise.core.errors import InputError

MOST_SHOWN = 2000  # items, after which there is no next page

_decode = msgspec.msgpack.Decoder(Annotated[list[str], msgspec.Meta(max_length=MOST_SHOWN)]).decode


def shown_before(cursor: str | None) -> list[str]:
    try:
        return _decode(base64.urlsafe_b64decode(cursor)) if cursor else []
    except ValueError:
        raise InputError("The cursor is not the `next` of an earlier answer.") from None


def cursor_after(item_ids: list[str]) -> str | None:
    cursor = base64.urlsafe_b64encode(msgspec.msgpack.encode(item_ids)).decode()
    return cursor if len(item_ids) <= MOST_SHOWN and len(cursor) <= LONGEST_CURSOR else None
