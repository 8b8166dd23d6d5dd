"""A running server as a storefront. It is never sent a real user's id."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import polars as pl

from shelfwise.api.requests import Event
from shelfwise.api.responses import Page, Prompt, Receipt
from shelfwise.core.errors import InputError, ShelfwiseError
from shelfwise.core.threads import in_parallel
from shelfwise.selection.contenders import Side
from shelfwise.simulation.settings import Run
from shelfwise.simulation.storefront import SLOT_SCHEMA, Visits

LIVE = "live"
ID_PREFIX = "simulated-"
MARK: dict[str, Any] = {"simulated": True}


class Api(Protocol):
    """The part of `shelfwise.client.Client` that is used."""

    @property
    def page(self) -> Callable[..., Page]: ...

    def send(self, events: Iterable[Event]) -> Receipt: ...


class RemoteStorefront:
    """`recent` gives the items that a user's requests name as context."""

    def __init__(self, api: Api, side: Side, run: Run, recent: Mapping[str, Sequence[str]]) -> None:
        if side.model != LIVE:
            raise InputError(
                f"A server chooses its own model, so {side} must be {side._replace(model=LIVE)}."
            )
        self._api, self._recent = api, recent
        self._asking = {
            "compose": side.compose,
            "placement": side.placement,
            "rows": run.rows,
            "cols": run.cols,
        }
        # Each side of each run has users of its own, or it would begin with another's history.
        self._prefix = f"{ID_PREFIX}{secrets.token_hex(4)}-"
        self._aliases: dict[str, str] = {}
        self._models: set[str] = set()
        self.prompts: list[tuple[str, Prompt]] = []  # of the last pages, each with its user

    @property
    def origin(self) -> str:
        return f"the server's {', '.join(sorted(self._models))}, to users named {self._prefix}N"

    def pages(self, visits: Visits) -> pl.DataFrame:
        for user in visits.user_ids:
            self._aliases.setdefault(user, f"{self._prefix}{len(self._aliases)}")
        pages = list(in_parallel(self._page, visits.user_ids))
        self._models.update(page.model for page in pages)
        self.prompts = [
            (user, page.survey) for user, page in zip(visits.user_ids, pages, strict=True) if page.survey
        ]
        slots = [
            (visit, page.request_id, item.item_id, number, position, None)
            for visit, page in enumerate(pages)
            for number, row in enumerate(page.rows)
            for position, item in enumerate(row.items)
        ]
        return pl.DataFrame(slots, SLOT_SCHEMA, orient="row")

    def record(self, events: pl.DataFrame) -> None:
        """They are dated as they are sent, since a server takes none from the future."""
        receipt = self._api.send(
            Event(user_id=self._aliases[fields.pop("user_id")], context=MARK, **fields)
            for fields in events.drop("timestamp", "probability").iter_rows(named=True)
        )
        if receipt.rejected:
            raise ShelfwiseError(f"The server rejected a simulated event: {receipt.rejected[0].reason}")

    def _page(self, user: str) -> Page:
        context: dict[str, Any] = {"item_ids": self._recent[user]} if user in self._recent else {}
        return self._api.page(self._aliases[user], context=context | MARK, **self._asking)
