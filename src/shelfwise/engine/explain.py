"""Why one user's list or page holds what it does."""

from typing import NamedTuple

import numpy as np

from shelfwise.candidates.slate import SOURCE_BITS, source_names
from shelfwise.candidates.stock import gates_of
from shelfwise.core.arrays import Ints, Table
from shelfwise.engine.shown import Shown
from shelfwise.ranking.attribution import effects_on
from shelfwise.ranking.model import Model, forest_in
from shelfwise.ranking.ranking import Ranking

MOST_EFFECTS = 8


class Evidence(NamedTuple):
    sources: list[str]
    parts: dict[str, float]  # they sum to its score
    effects: dict[str, float]  # of the features that tell most, on the log odds of the horizon's trees


class Explanation(NamedTuple):
    products: int
    removed: dict[str, int]  # by each filter in turn, from what the earlier ones left
    eligible: int
    sources: dict[str, int]  # the candidates that each gave; several may give one
    candidates: int
    capped: int
    shown: int
    item: str | None  # what became of the item asked about
    evidence: Evidence | None  # of that item, if it was scored

    def lines(self) -> list[str]:
        return [
            f"{self.products:,} products",
            *(f"  {count:,} removed: {name}" for name, count in self.removed.items()),
            f"{self.eligible:,} eligible, of which {self.candidates:,} were scored",
            *(f"  {count:,} from {name}" for name, count in self.sources.items() if count),
            *([f"  {self.capped:,} removed: caps"] if self.capped else []),
            f"{self.shown:,} shown",
            *([self.item] if self.item else []),
        ]


def explain(ranking: Ranking, shown: Table[Shown], variant: int | None, model: Model) -> Explanation:
    """The ranking is of one request."""
    slate, block = ranking.slate, ranking.slate.block
    products = block.snapshot.catalog.availability.products
    left, removed_by = np.ones(len(products), np.bool_), None
    removed: dict[str, int] = {}
    count = total = _distinct(products)
    for name, passing in [*gates_of(block.snapshot, block.occasion), *block.personal_gates()]:
        if variant is not None and left[variant] and not passing[variant]:
            removed_by = name
        left &= passing
        now = _distinct(products[left])
        removed[name], count = removed.get(name, 0) + count - now, now
    story = evidence = None
    if variant is not None:
        name = block.snapshot.catalog.labels["item_id"][int(variant)]
        story = (
            f"{name} is not shown. Removed: {removed_by}."
            if removed_by
            else f"{name} {_fate(ranking, shown, variant)}"
        )
        for candidate in np.flatnonzero(slate.items == products[variant]):
            evidence = _evidence(ranking, int(candidate), model)
    sources = {
        name: int(np.count_nonzero(slate.candidates["sources"] & bit)) for name, bit in SOURCE_BITS.items()
    }
    return Explanation(
        total,
        removed,
        count,
        sources,
        len(slate),
        len(slate) - len(ranking.order.values),
        len(shown),
        story,
        evidence,
    )


def _evidence(ranking: Ranking, candidate: int, model: Model) -> Evidence:
    names = model.recipe.features
    effects = effects_on(forest_in(model), ranking.slate, candidate) if names else np.empty(0)
    return Evidence(
        source_names(ranking.slate.candidates["sources"][candidate]),
        {name: float(own[candidate]) for name, own in ranking.parts.items() if own[candidate]},
        {names[n]: float(effects[n]) for n in np.argsort(-np.abs(effects))[:MOST_EFFECTS] if effects[n]},
    )


def _distinct(products: Ints) -> int:
    return int(np.count_nonzero(np.bincount(products)))


def _fate(ranking: Ranking, shown: Table[Shown], variant: int) -> str:
    slate, catalog = ranking.slate, ranking.slate.block.snapshot.catalog
    item = catalog.availability.products[variant]
    if item not in slate.items:
        return "is not shown. It is eligible, but no source proposed it."
    [candidate] = np.flatnonzero(slate.items == item)
    sources = ", ".join(source_names(slate.candidates["sources"][candidate]))
    parts = " + ".join(
        f"{name} {values[candidate]:.4f}" for name, values in ranking.parts.items() if values[candidate]
    )
    scored = f"Its score is {ranking.values[candidate]:.4f} ({parts or 'no part'}). Sources: {sources}."
    if candidate not in ranking.order.values:
        return f"is not shown. Better items have used up its cap. {scored}"
    place = (
        f"number {np.flatnonzero(ranking.order.values == candidate)[0] + 1} of {len(ranking.order.values)}"
    )
    for slot in np.flatnonzero(shown["item"] == item):
        where = f"in row {shown['row'][slot]}, position {shown['position'][slot]}"
        if (face := int(shown["variant"][slot])) != variant:
            where += f", as {catalog.labels['item_id'][face]}"
        return f"is shown {where}. It is {place}. {scored}"
    return f"is not shown. It is {place}, and better items took the slots that could hold it. {scored}"
