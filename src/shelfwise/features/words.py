"""The words that rankers read of each candidate."""

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import NONE, Ints
from shelfwise.core.lists import kept
from shelfwise.models.inputs import HISTORY
from shelfwise.networks.words import Lexicon


def ranker_words(slate: Slate, lexicon: Lexicon | None) -> Ints:
    """[candidate, n], as `Inputs` parts them. With no lexicon there are none."""
    if lexicon is None:
        return np.empty((len(slate), 0), np.int32)
    block, snapshot = slate.block, slate.block.snapshot
    starts, liked = kept(block.habits, block.habits.values["pull"] > 0)
    places = starts[:-1, None] + np.arange(HISTORY)
    latest = np.append(liked["key"], NONE)[np.where(places < starts[1:, None], places, NONE)]

    def categories(items: Ints) -> Ints:
        return np.asarray(lexicon.values[snapshot.catalog.categories[items, 0]] * (items != NONE))

    context = [
        own[codes, None] for own, codes in zip(lexicon.context, block.context.T.astype(np.int64), strict=True)
    ]
    segments = lexicon.segments[snapshot.audience.segments[block.users]]
    by_request = np.hstack([lexicon.items[latest, 0], categories(latest), segments, *context])
    return np.hstack(
        [lexicon.items[slate.items], categories(slate.items)[:, None], by_request[slate.requests]]
    )
