"""The config's [index]."""

from typing import Annotated

import msgspec

from shelfwise.core.settings import Settings


class IndexConfig(Settings, frozen=True):
    exact_items: Annotated[int, msgspec.Meta(ge=1000)] = 50_000  # with more, an embedded index is searched
    qdrant: str | None = None  # a server's URL, or a folder for the client's local mode
    timeout_ms: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 50  # for Qdrant, for each request
