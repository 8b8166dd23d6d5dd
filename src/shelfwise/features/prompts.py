"""What a network is told before it is asked anything. Training and serving both take it from here."""

from functools import reduce
from typing import Any

import numpy as np

from shelfwise.candidates.block import Block
from shelfwise.core.arrays import NONE, Ints, Ragged, Table, owners_of
from shelfwise.core.lists import joined, last_of
from shelfwise.networks.words import (
    ACTION,
    AGE,
    PRICE,
    RECEPTION,
    START,
    TIMES,
    Lexicon,
    Token,
    on_scale,
    tokens_of,
)
from shelfwise.snapshot.exposure import Seen
from shelfwise.snapshot.log import GLANCE_INTEREST

Prompts = Ragged[Table[Token]]

LATEST_EVENTS, LATEST_IMPRESSIONS, MOST_CHOSEN = 40, 64, 4
USUAL_RECEPTION = 5  # a level


def page_prompts(block: Block, lexicon: Lexicon) -> Prompts:
    """The profile and the context, the categories that the user chose, and their latest events."""
    words = [
        *lexicon.segments[block.snapshot.audience.segments[block.users].T],
        *(own[block.context[:, n].astype(np.int32)] for n, own in enumerate(lexicon.context)),
    ]
    starts, categories = last_of(block.chosen_categories, MOST_CHOSEN)
    chosen = Ragged(starts, tokens_of(len(categories), first=lexicon.values[categories]))
    starts, events = last_of(block.histories, LATEST_EVENTS)
    # 0 to 2 are against it, a glance and taken; 3 is a deliberate act; opinions lie around 6.
    action = np.where(events["interest"] > GLANCE_INTEREST, 3, 1 + np.sign(events["grade"]))
    history = tokens_of(
        len(events),
        events["item"],
        on_scale(ACTION, np.where(events["opinion"], 6 + events["opinion"], action)),
        on_scale(AGE, 2 * np.log2(1 + 4 * events["age"].clip(0))),
        on_scale(PRICE, np.log2(1 + 2 * events["price"])),
    )
    return reduce(joined, [_openings(len(block), words), chosen, Ragged(starts, history)])


def impression_prompts(seen: Ragged[Table[Seen]], segments: Ints, lexicon: Lexicon) -> Prompts:
    """The profile, and what each user was last shown, with how they took it. Most of it they passed over."""
    starts, items = last_of(seen, LATEST_IMPRESSIONS)
    since = starts[owners_of(starts) + 1] - np.arange(len(items))
    history = tokens_of(
        len(items),
        items["key"],
        on_scale(RECEPTION, USUAL_RECEPTION + 5 * items["pull"]),
        on_scale(AGE, 2 * np.log2(since)),
        on_scale(TIMES, items["times"]),
    )
    return joined(_openings(len(segments), list(lexicon.segments[segments.T])), Ragged(starts, history))


def signs_of(first_words: Any) -> Any:
    """-1 for the token of an item that was passed over. So a plain mean of a history is already a taste."""
    return 1 - 2 * ((first_words >= RECEPTION) & (first_words < RECEPTION + USUAL_RECEPTION))


def _openings(requests: int, words: list[Ints]) -> Prompts:
    """START and these words, three to a token."""
    count = len(words) // 3 + 1
    table = np.zeros((3 * count, requests), np.int32)
    table[0], table[1 : len(words) + 1] = START, np.reshape(words, (len(words), requests))
    tokens = tokens_of(count * requests, NONE, *table.T.reshape(-1, 3).T)
    return Ragged(count * np.arange(requests + 1), tokens)
