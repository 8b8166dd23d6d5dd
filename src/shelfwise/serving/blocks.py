"""Pages that are waiting at one moment go through the engine as one block, which costs each far less."""

import asyncio
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from shelfwise.api.requests import PageRequest
from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import lengths_of, starts_by
from shelfwise.engine.engine import Engine
from shelfwise.pages.composers import GENERATIVE
from shelfwise.pages.layout import PageConfig
from shelfwise.ranking.ranking import Ranking
from shelfwise.serving.calls import Call, Composed
from shelfwise.serving.composing import Guarded

LARGEST_BLOCK = 16  # the first in it waits for them all


class Gathering:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[Call[PageRequest]]] = {}

    async def join(self, call: Call[PageRequest]) -> None:
        """Compose the page with any others that have arrived. Nobody waits for one that has not."""
        self._waiting.setdefault(key := _block_key(call), []).append(call)
        await asyncio.sleep(0)
        if call in (calls := self._waiting.get(key, [])):
            block = calls[:LARGEST_BLOCK]
            del calls[:LARGEST_BLOCK]
            if not calls:
                del self._waiting[key]
            with suppress(Exception):  # Then each is tried alone, where it can fall back.
                start = time.thread_time()
                for own, composed in zip(block, compose_pages(block), strict=True):
                    own.composed, own.seconds = composed, (time.thread_time() - start) / len(block)


def _block_key(call: Call[PageRequest]) -> Hashable:
    """The same for calls that can share a block. It raises whatever is wrong with the request."""
    asked, is_alone = call.asked, call.requests.profiles is not None
    if is_alone or asked.explain or (asked.location and call.loaded.offers):
        return call
    return id(call.view), call.model.id, call.engine_key, call.learned_context, page_config(call)


def compose_pages(calls: Sequence[Call[PageRequest]]) -> list[Composed]:
    first = calls[0]
    engine, config = first.engine(explores=True), page_config(first)
    ranking = rank(calls, engine, engine.page_candidates(config))
    composer = first.composer or Guarded(config.compose, first.view.setup.serving.composer_budget_ms / 1000)
    shown = engine.compose(ranking, config, composer)
    for call, has_events in zip(calls, lengths_of(ranking.slate.block.histories.starts), strict=True):
        call.moment, call.composer = first.moment, composer
        if composer.name in GENERATIVE and not has_events:
            call.composer = Guarded("expected", None)
            call.fallbacks.add("unknown_user")
        call.fallbacks.update(filter(None, [composer.fallback]))
        call.lap("composing")
    starts = starts_by(shown["request"], len(calls))
    # There is a next page while enough candidates are left over to begin one.
    has_more = lengths_of(ranking.slate.starts - starts) >= engine.layout(config).shortest
    return [
        Composed(ranking, shown[start:end], more)
        for (start, end), more in zip(pairwise(starts.tolist()), has_more, strict=True)
    ]


def rank(calls: Sequence[Call[Any]], engine: Engine, wanted: int) -> Ranking:
    requests = Requests.stacked([call.requests for call in calls])
    for call in calls:
        call.lap("waiting")
    slate = Slate(*engine.candidates(requests, wanted))
    for call in calls:
        call.lap("candidates")
    ranking = engine.score(slate)
    for call in calls:
        call.lap("scoring")
    return ranking


def page_config(call: Call[PageRequest]) -> PageConfig:
    asked = call.asked
    shape = {"rows": asked.rows, "cols": asked.cols, "compose": asked.compose, "row_kinds": asked.row_kinds}
    return call.loaded.page_config(call.scene, shape)
