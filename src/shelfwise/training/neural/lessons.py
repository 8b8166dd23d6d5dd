"""Pages for the generator to learn from. Each is drafted under the masks that it will write under."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Ragged, Table, as_matrix, lengths_of, owners_of
from shelfwise.core.kernels import best_first
from shelfwise.core.lists import joined
from shelfwise.features.prompts import page_prompts
from shelfwise.networks.words import Lexicon, Token, tokens_of
from shelfwise.pages.drafts import TRIED, Draft, Options
from shelfwise.pages.grid import Grid
from shelfwise.pages.page_tokens import (
    HEADING,
    ONE_BY_ONE,
    item_figures,
    page_tokens,
    shelf_tokens,
    steps_of,
)

ROW_OPTIONS = 12  # the chosen and the best others, and then some at random
NEGATIVES = 12  # for each row, from the items that it could have shown


class Choices(NamedTuple):
    """Each is [page, row, n, ...]. The options that the page took come first."""

    after: NDArray[Any]  # the place of the token whose output makes the choice, for each step
    tokens: Ints
    figures: NDArray[np.float16]
    is_present: Flags
    rewards: Floats  # of those taken: above 0 if good, below if not, and 0 if nothing is known


class Lesson(NamedTuple):
    tokens: Ints  # [page, place, 4]
    rows: Choices
    items: Choices
    gains: Floats  # [page, row, option]: what the whole page comes to with it, against with the one taken


class Teaching(NamedTuple):
    """Each array is by candidate."""

    wanted: Callable[[int], Floats] | None  # above 0 for a row's items, the first highest; else by outlook
    rewards: Callable[[int], Floats]  # of showing it in a row
    worths: Floats | None = None  # to the page, where rows are to be tried for their gains


def lesson_of(draft: Draft, lexicon: Lexicon, teaching: Teaching, random: np.random.Generator) -> Lesson:
    slate, (rows, cols) = draft.ranking.slate, draft.layout.weights.shape
    tokens, figures = page_prompts(slate.block, lexicon), item_figures(draft.ranking)
    shelves = shelf_tokens(draft.shelves, lexicon)
    of_rows, of_items, gains = [], [], []
    for row in range(rows):
        options, rewards = draft.next_row(), teaching.rewards(row)
        wanted = teaching.wanted(row) if teaching.wanted else None
        scores = by_outlook(options) if wanted is None else _fit_of(options, draft, wanted)
        offered = _offered(options.shelves, scores, random)
        gains.append(_gains(draft, options, offered, teaching.worths))
        row_after = lengths_of(tokens.starts) - 1
        draft.choose(options, scores)
        tokens = joined(tokens, page_tokens(draft, shelves, HEADING, 0))

        items, item_after = draft.open_items(), []
        draft.place(items, None if wanted is None else wanted[items.values], 0, cols)
        for start, end in steps_of(cols):
            item_after.append(lengths_of(tokens.starts) - 1)
            tokens = joined(tokens, page_tokens(draft, shelves, start, end))
        item_after += item_after[-1:] * (ONE_BY_ONE + 1 - len(item_after))
        shown = draft.grid.slots[:, row]
        earned = np.where(shown == NONE, 0, rewards[shown])
        candidates = np.hstack([shown, _negatives(items, ~draft.marks.placed & (rewards <= 0), random)])
        of_items.append(_choices(item_after, tokens_of(len(slate), slate.items), figures, candidates, earned))
        # A row is good if any of its items is, and bad if all that is known of them is.
        liked = earned.clip(0).sum(axis=1, keepdims=True)
        earned = np.where(liked > 0, liked, earned.min(axis=1, keepdims=True))
        headings = shelves.take(options.shelves.values)
        of_rows.append(_choices([row_after], headings, as_matrix(options.figures), offered, earned))
    return Lesson(padded_tokens(tokens), _by_row(of_rows), _by_row(of_items), np.stack(gains, axis=1))


def by_outlook(options: Options) -> Floats:
    """The row from which the best page can be finished. Of equals, the one that is worth most itself."""
    return np.asarray(options.figures["outlook"] + np.float32(1e-3) * options.figures["worth"])


def page_values(grid: Grid, weights: Floats, worths: Floats) -> Floats:
    return np.asarray((np.append(worths, np.float32(0))[grid.slots] * weights).sum(axis=(1, 2)))


def padded_tokens(tokens: Ragged[Table[Token]]) -> Ints:
    places = _first_places(tokens.starts, lengths_of(tokens.starts).max())
    return _or_blank(tokens.values, places)


def _fit_of(options: Options, draft: Draft, wanted: Floats) -> Floats:
    """The shelf that holds most of what is wanted, and of those the narrowest. With none, the best."""
    shelves = draft.shelves
    is_wanted = ((wanted > 0) & ~draft.marks.placed).take(shelves.members, mode="clip")
    before, table = np.append(0, is_wanted.cumsum()), shelves.table.take(options.shelves.values)
    counts = np.minimum(before[table["end"]] - before[table["start"]], draft.layout.weights.shape[1])
    fits = np.where(counts, 2 + counts - options.figures["size"] / 100, options.figures["worth"])
    return fits.astype(np.float32)


def _offered(options: Ragged[Ints], scores: Floats, random: np.random.Generator) -> Ints:
    """[page, n]: places among the options."""
    owners = owners_of(options.starts)
    order = best_first(scores, owners)
    ranks = np.arange(len(order)) - options.starts[owners]
    keys = np.where(ranks < TRIED, TRIED + 1 - ranks, random.random(len(order)))
    return _at(order[best_first(keys, owners)], _first_places(options.starts, ROW_OPTIONS))


def _negatives(items: Ragged[Ints], may_be: Flags, random: np.random.Generator) -> Ints:
    keys = np.where(may_be[items.values], random.random(len(items.values)), -1)
    order = best_first(keys, owners_of(items.starts))
    return _at(np.where(keys < 0, NONE, items.values)[order], _first_places(items.starts, NEGATIVES))


def _gains(draft: Draft, options: Options, offered: Ints, worths: Floats | None) -> Floats:
    """The first options are tried, and the rest count as the worst of those."""
    gains = np.zeros(offered.shape, np.float32)
    if worths is not None:
        gains[:, :TRIED] = draft.finished(options._replace(tried=offered[:, :TRIED].copy()), worths)
        gains[:, TRIED:] = gains[:, :TRIED].min(axis=1, keepdims=True)
    return gains - gains[:, :1]


def _choices(
    after: list[Any], tokens: Table[Token], figures: Floats, places: Ints, rewards: Floats
) -> Choices:
    own = np.pad(figures, ((0, 1), (0, 0)))[places].astype(np.float16)
    return Choices(
        np.column_stack(after), _or_blank(tokens, places), own, places != NONE, rewards.astype(np.float32)
    )


def _by_row(rows: list[Choices]) -> Choices:
    return Choices._make(np.stack(own, axis=1) for own in zip(*rows, strict=True))


def _first_places(starts: NDArray[Any], count: int) -> Ints:
    """[list, n], with NONE past a list's end."""
    places = starts[:-1, None] + np.arange(count)
    return np.where(places < starts[1:, None], places, NONE).astype(np.int32)


def _at(values: Ints, places: Ints) -> Ints:
    return np.asarray(np.append(values, NONE)[places], np.int32)


def _or_blank(tokens: Table[Token], places: Ints) -> Ints:
    return np.asarray(np.vstack([as_matrix(own, np.int32) for own in (tokens, tokens_of(1))])[places])
