"""The composers, which choose a page's rows from its shelves."""

import numpy as np

from shelfwise.core.arrays import lengths_of
from shelfwise.models.fitted import Additions
from shelfwise.networks.networks import Generator, Network
from shelfwise.pages.dealing import dealt_again, dealt_best
from shelfwise.pages.drafts import Draft
from shelfwise.pages.generating import with_chosen_rows, written
from shelfwise.pages.grid import Composer, Grid, fill_rows
from shelfwise.pages.layout import Layout
from shelfwise.pages.shelves import Shelves
from shelfwise.ranking.ranking import Ranking

RULE_ITEMS = 8
MOST_ASSIGNED = 200  # slots; the best assignment takes time in their cube
GENERATIVE = ("generator", "hybrid")


def rule(ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
    """Rows ordered once, by the sum of their best scores."""
    return fill_rows(shelves, layout, np.ones(RULE_ITEMS, np.float32), afresh=False)


def expected(ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
    """The greatest sum of value times the chance of being looked at.

    Rows are chosen one by one for what they add. Then the items are dealt again.
    """
    return dealt_again(shelves, layout, fill_rows(shelves, layout, layout.weights[0], afresh=True))


def generator(ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
    grid = written(_generator_of(ranking), Draft(ranking, shelves, layout))
    return _but_for_strangers(grid, ranking, shelves, layout)


def hybrid(ranking: Ranking, shelves: Shelves, layout: Layout, trust: float | None = None) -> Grid:
    network = _generator_of(ranking)
    trust = network.weights.trust.item() if trust is None else trust
    grid = dealt_again(shelves, layout, with_chosen_rows(network, Draft(ranking, shelves, layout), trust))
    has_pins = len(ranking.slate.block.occasion.policy.pins)  # A pin's place is not by its value.
    if not has_pins and layout.weights.size <= MOST_ASSIGNED:
        grid = dealt_best(shelves, layout, grid)
    return _but_for_strangers(grid, ranking, shelves, layout)


def composer_for(name: str, additions: Additions) -> str:
    """Without a generator, `expected` stands in for those that need one."""
    return "expected" if name in GENERATIVE and not additions.generator else name


def _generator_of(ranking: Ranking) -> Network[Generator]:
    network = ranking.slate.block.additions.generator
    assert network
    return network


def _but_for_strangers(grid: Grid, ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
    """The generator knows nothing of someone with no events."""
    if (is_stranger := lengths_of(ranking.slate.block.histories.starts) == 0).any():
        for own, usual in zip(grid, expected(ranking, shelves, layout), strict=True):
            own[is_stranger] = usual[is_stranger]
    return grid


COMPOSERS: dict[str, Composer] = {
    "rule": rule,
    "expected": expected,
    "generator": generator,
    "hybrid": hybrid,
}
