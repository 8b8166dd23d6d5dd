"""What a call to the Python API may say besides who it is for."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict

import polars as pl

from shelfwise.ingest.reading import Source

Who = str | Sequence[str] | pl.Series | Source | None


class Asking(TypedDict, total=False):
    model: str | None  # an id, or `rules`; else the live release, or until there is one the newest model
    at: datetime | None  # decides what is published, unexpired and fresh; else now
    rules: Mapping[str, Any] | None  # added to the config's [business] section, in its form
    near: tuple[float, float] | None  # latitude and longitude
    placement: str | None  # brings its settings and rules


class PageAsking(Asking, total=False):
    """What is left out comes from the config's [pages] section."""

    compose: str | None
    row_kinds: Sequence[str] | None
    pinned: Sequence[str] | None
    page: int
