"""Items whose attributes and title resemble the user's own. They need no sales to be found."""

from typing import NamedTuple

from shelfwise.candidates.eligibility import Eligibility, allowed
from shelfwise.candidates.habits import Habit
from shelfwise.candidates.proposals import Proposals, propose, room_for_proposals
from shelfwise.candidates.stock import Stock
from shelfwise.core.arrays import Floats, Ints, Ragged, Table
from shelfwise.core.kernels import kernel, step
from shelfwise.snapshot.catalog import Token

LEAST_LIKENESS = 0.2  # a cosine; below it, "similar" would be a stretch


class Reach(NamedTuple):
    """How widely to look. Only items that share a token with an anchor can resemble it."""

    anchors: int  # the user's most recent items
    tokens: int  # each anchor's rarest
    best_sellers: int  # of each token
    newest: int  # of each token: the end of its list, where unsold items are


class Content(NamedTuple):
    tokens: Table[Token]
    item_tokens: Ragged[Ints]
    token_items: Ragged[Ints]
    norms: Floats


def content_of(stock: Stock) -> Content:
    return Content(stock.catalog.tokens, stock.catalog.item_tokens, stock.token_items, stock.catalog.norms)


def lookalikes(
    habits: Ragged[Table[Habit]], content: Content, eligibility: Eligibility, slots: Ints, reach: Reach
) -> Proposals:
    """Scored by the cosine of content vectors, summed over the anchors that find the item."""
    most = reach.anchors * reach.tokens * (reach.best_sellers + reach.newest)
    found = room_for_proposals(len(habits.starts) - 1, min(most, len(content.norms)))
    _search(habits, content, eligibility, slots, reach, found)
    return found


@step
def overlap(content: Content, anchor: int, item: int) -> tuple[float, int]:
    """The dot product of two items' content vectors, and the rarest token that they share."""
    starts, tokens = content.item_tokens
    product, rarest = 0.0, len(content.tokens)
    for n in range(starts[anchor], starts[anchor + 1]):
        shared = False
        for m in range(starts[item], starts[item + 1]):
            shared |= tokens[m] == tokens[n]
        product += shared * content.tokens[tokens[n]].rarity
        rarest = min(rarest, tokens[n]) if shared else rarest
    return product, rarest


@kernel
def _search(
    habits: Ragged[Table[Habit]],
    content: Content,
    eligibility: Eligibility,
    slots: Ints,
    reach: Reach,
    found: Proposals,
) -> None:
    item_tokens, token_items = content.item_tokens, content.token_items
    for request in range(len(habits.starts) - 1):
        start = end = found.starts[request]
        for n in range(
            habits.starts[request], min(habits.starts[request] + reach.anchors, habits.starts[request + 1])
        ):
            habit, anchor = habits.values[n], habits.values[n].key
            if habit.rejected or habit.pull <= 0:
                continue
            first = item_tokens.starts[anchor]
            for t in range(first, min(first + reach.tokens, item_tokens.starts[anchor + 1])):
                token = item_tokens.values[t]
                place, stop, looked = token_items.starts[token], token_items.starts[token + 1], 0
                while place < stop:
                    item = token_items.values[place]
                    place += 1
                    if item == anchor or not allowed(eligibility, request, item):
                        continue
                    product, rarest = overlap(content, anchor, item)
                    # An item that shares several tokens counts once, under the rarest.
                    cosine = product / (content.norms[anchor] * content.norms[item])
                    if rarest == token and cosine >= LEAST_LIKENESS:
                        end = propose(found.values, slots, start, end, item, cosine, habit.variant)
                    looked += 1
                    if looked == reach.best_sellers:
                        place = max(place, stop - reach.newest)
        found.starts[request + 1] = end
