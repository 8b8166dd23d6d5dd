"""Codes into words: row titles and reasons."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from shelfwise.core.arrays import Ints
from shelfwise.pages.reasons import Reason
from shelfwise.pages.row_kinds import ROW_KINDS
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.plan import Plan

# For each target: what people did, and the title of the row that offers it again.
ACTIONS = {
    "purchase": ("bought", "Buy it again"),
    "watch": ("watched", "Watch again"),
    "rating": ("liked", "Your favourites"),
    "two_thumbs_up": ("loved", "Your favourites"),
    "thumbs_up": ("liked", "Your favourites"),
    "cart": ("picked", "Pick it again"),
    "save": ("saved", "From your saved items"),
    "detail_view": ("viewed", "View again"),
    "click": ("opened", "Open again"),
    "view": ("viewed", "View again"),
}
OTHER_ACTION = ("chose", "Choose again")

# The plan fills {did}, {again} and {chose}. A text has at most one other blank, which its detail fills.
TITLES = {
    "top_picks": "Top picks for you",
    "buy_again": "{again}",
    "category": "Picks in {category}",
    "trending": "Trending now",
    "new_arrivals": "New arrivals",
    "because_you": "Because you {chose} {item}",
    "new_for_you": "New for you",
}
REASONS = {
    Reason.IN_CATALOG: "From the catalog",
    Reason.HAD_ONCE: "You {did} this before",
    Reason.HAD_OFTEN: "You {did} this {count} times",
    Reason.SHOWED_INTEREST: "You showed interest in this",
    Reason.TOGETHER: "People {did} this together with {item}",
    Reason.SAME_BUYERS: "People who {chose} {item} also {chose} this",
    Reason.ALIKE: "Similar to {item}",
    Reason.TRENDING: "Popular right now",
    Reason.NEW: "Just arrived",
    Reason.POPULAR_IN: "Popular in {category}",
    Reason.FITS_TASTE: "Like other things you {chose}",
    Reason.POPULAR: "Others {did} this lately",
}
ROW_KEYS = {"category": "{category}", "because_you": "{item_id}"}


class Wording:
    def __init__(self, catalog: Catalog, plan: Plan) -> None:
        did, again = ACTIONS.get(plan.target, OTHER_ACTION)
        # Where weaker actions lead to items too, "because you bought" might be untrue.
        self._words = {"{did}": did, "{again}": again, "{chose}": "looked at" if plan.weaker else did}
        self.item_ids = catalog.labels["item_id"]
        self._names = {
            "{item}": catalog.labels.select(pl.coalesce("title", "item_id")).to_series(),
            "{item_id}": self.item_ids,
            "{category}": catalog.token_names["name"],
        }

    def reasons(self, reasons: Ints, details: Ints) -> pl.Series:
        return self._spell([REASONS[reason] for reason in Reason], reasons, details)

    def row_titles(self, kinds: Ints, keys: Ints) -> pl.Series:
        return self._spell(_by_kind(TITLES), kinds, keys)

    def row_keys(self, kinds: Ints, keys: Ints) -> pl.Series:
        return self._spell(_by_kind(ROW_KEYS), kinds, keys)

    def _spell(self, texts: Sequence[str], codes: Ints, details: Ints) -> pl.Series:
        """Write each distinct text once, however many slots show it."""
        width = int(details.max(initial=0)) + 2
        cells = codes * width + (details + 1)
        used = np.zeros((len(texts), width), np.bool_)
        used.ravel()[cells] = True
        spelled = [self._fill(text, np.flatnonzero(own) - 1) for text, own in zip(texts, used, strict=True)]
        return pl.concat(spelled, rechunk=True).gather((used.cumsum(dtype=np.uint32) - 1).take(cells))

    def _fill(self, text: str, details: np.ndarray) -> pl.Series:
        for blank, word in self._words.items():
            text = text.replace(blank, word)
        for blank in ("{count}", *self._names):
            before, found, after = text.partition(blank)
            if found:
                words = self._names[blank].gather(details) if blank in self._names else pl.Series(details)
                return before + words.cast(pl.String) + after
        return pl.repeat(text, len(details), dtype=pl.String, eager=True)


def _by_kind(texts: Mapping[str, str]) -> list[str]:
    return [texts.get(kind, "") for kind in ROW_KINDS]
