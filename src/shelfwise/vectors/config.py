"""The config's [index]."""

import re
from pathlib import Path
from typing import Annotated

import msgspec

from shelfwise.core.errors import InputError
from shelfwise.core.settings import Settings


class IndexConfig(Settings, frozen=True):
    exact_items: Annotated[int, msgspec.Meta(ge=1000)] = 50_000  # with more, an embedded index is searched
    qdrant: str | None = None  # a server's URL, or a folder for the client's local mode
    timeout_ms: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 50  # for Qdrant, for each request

    def __post_init__(self) -> None:
        # The config goes into records and backups, so it holds no password.
        if self.qdrant and not (
            re.fullmatch(r"https?://[^@]+", self.qdrant) or Path(self.qdrant).is_absolute()
        ):
            raise InputError(
                "index.qdrant must be a URL such as http://localhost:6333, with no password, or the full "
                "path of a folder. A key goes in SHELFWISE_QDRANT_API_KEY."
            )
