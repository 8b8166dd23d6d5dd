"""What completes a cart, from the past baskets that are most like it."""

import numpy as np

from shelfwise.candidates.habits import Habit
from shelfwise.candidates.proposals import Proposals, proposals_of
from shelfwise.core.arrays import Table, lengths_of, one_list, owners_of
from shelfwise.core.kernels import best_first
from shelfwise.core.lists import lists_at
from shelfwise.snapshot.neighbours import Groups

LARGEST_BASKET = 200
MOST_BASKETS = 2000
SHRINK = 5


def complements(cart: Table[Habit], baskets: Groups) -> Proposals:
    """A basket counts more if it holds more of the cart, if those items are rare, and if it is small."""
    starts, holding = lists_at(baskets.memberships, cart["key"])
    cart_item = owners_of(starts)
    similar, firsts, basket_of, overlaps = np.unique(
        holding, return_index=True, return_inverse=True, return_counts=True
    )
    sizes = baskets.members.starts[similar + 1] - baskets.members.starts[similar]
    weights = np.bincount(basket_of, 1 / (lengths_of(starts)[cart_item] + SHRINK)) * overlaps**2 / sizes
    # A basket that holds nothing but the cart has nothing to add to it.
    closest = best_first(weights * (sizes > overlaps))[:MOST_BASKETS]
    starts, members = lists_at(baskets.members, similar[closest])
    basket = closest[owners_of(starts)]
    items, closest_with, item_of = np.unique(members, return_index=True, return_inverse=True)
    proposals = proposals_of(one_list(items).starts, items, np.bincount(item_of, weights[basket]))
    proposals.values["anchor"] = cart["variant"][cart_item[firsts[basket[closest_with]]]]
    return proposals
