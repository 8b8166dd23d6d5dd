"""Codes into words: row titles and reasons."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import Ints, pair_keys
from shelfwise.core.errors import InputError
from shelfwise.core.settings import Settings, require_one_of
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

# The plan fills {did} and {again}. A text has at most one other blank, which its detail fills.
TITLES = {
    "top_picks": "Top picks for you",
    "buy_again": "{again}",
    "category": "Picks in {category}",
    "trending": "Trending now",
    "new_arrivals": "New arrivals",
    "because_you": "Because you {did} {item}",
    "new_for_you": "New for you",
    "nearby": "Near you",
    "more_picks": "More picks",
    "because_of_interest": "Because of your interest in {item}",  # because_you, for an item not yet taken
}
REASONS = {
    "in_catalog": "From the catalog",
    "had_once": "You {did} this before",
    "had_often": "You {did} this {count} times",
    "together": "People {did} this together with {item}",
    "same_buyers": "Popular with people interested in {item}",
    "alike": "Similar to {item}",
    "trending": "Popular right now",
    "new": "Just arrived",
    "popular_in": "Popular in {category}",
    "shared_attributes": "Like other things you chose",
    "popular": "Others {did} this",
    "showed_interest": "You showed interest in this",
    "featured": "Featured",
    "nearby": "On offer near you",
    "taste": "Matches your taste",
    "chosen_category": "You like {category}",
    "in_budget": "Within your budget",
    "experience": "Suits your experience",
    "high_quality": "Highly rated",
    "from_category": "From our {category} range",
    "from_history": "Based on your history",
}
ROW_KEYS = {"category": "{category}", "because_you": "{item_id}", "more_picks": "{count}"}
LONGEST_NAME = 60
PLAN_BLANKS = ("{did}", "{again}")


class WordingConfig(Settings, frozen=True):
    titles: dict[str, str] = {}
    reasons: dict[str, str] = {}

    def __post_init__(self) -> None:
        for own, defaults, what in (self.titles, TITLES, "row title"), (self.reasons, REASONS, "reason"):
            for code, text in own.items():
                require_one_of(defaults, code, what)
                blanks, allowed = _detail_blanks(text), _detail_blanks(defaults[code])
                if blanks not in ([], allowed):
                    may_hold = f"{allowed[0]} once" if allowed else "no blank"
                    raise InputError(f"The {what} {code!r} may hold {may_hold}, but it is {text!r}.")


class Phrase(NamedTuple):
    """A text around its blank."""

    before: str
    name: Callable[[int], str] | None  # of a detail
    after: str

    def spelt(self, detail: int) -> str:
        return self.before + self.name(detail) + self.after if self.name else self.before


class Wording:
    def __init__(self, catalog: Catalog, plan: Plan, config: WordingConfig) -> None:
        self._words = dict(zip(PLAN_BLANKS, ACTIONS.get(plan.target, OTHER_ACTION), strict=True))
        self.item_ids = catalog.labels["item_id"]
        self._names: dict[str, Callable[[int], str]] = {
            "{item}": partial(_item_name, catalog.labels["title"], self.item_ids),
            "{item_id}": self.item_ids.item,
            "{category}": catalog.token_names["name"].item,
            "{count}": str,
        }
        titles, reasons = TITLES | config.titles, REASONS | config.reasons
        self.reasons = [self._phrase(reasons[reason.name.lower()]) for reason in Reason]
        self.row_titles = [self._phrase(titles[kind]) for kind in (*ROW_KINDS, "because_of_interest")]
        self.row_keys = [self._phrase(ROW_KEYS.get(kind, "")) for kind in ROW_KINDS]

    def _phrase(self, text: str) -> Phrase:
        for blank, word in self._words.items():
            text = text.replace(blank, word)
        for blank in _detail_blanks(text):
            before, _, after = text.partition(blank)
            return Phrase(before, self._names[blank], after)
        return Phrase(text, None, "")


def title_codes(kinds: Ints, untaken: Ints) -> Ints:
    """`untaken` flags the rows whose key is an item that the user has only shown interest in."""
    return np.where(untaken, np.int32(len(ROW_KINDS)), kinds)


def spell(phrases: Sequence[Phrase], codes: Ints, details: Ints) -> list[str]:
    return [
        phrases[code].spelt(detail) for code, detail in zip(codes.tolist(), details.tolist(), strict=True)
    ]


def spell_column(phrases: Sequence[Phrase], codes: Ints, details: Ints) -> pl.Series:
    """Write each distinct text once, however many slots show it."""
    cells = pl.Series(pair_keys(codes, details + 1))
    distinct = cells.unique().sort()
    used_codes, used_details = np.divmod(distinct.to_numpy(), 1 << 32)
    texts = pl.Series(spell(phrases, used_codes, used_details - 1), dtype=pl.String)
    return texts.gather(distinct.search_sorted(cells))


def reason_codes(bits: Ints) -> pl.Series:
    """The names of the reasons in each set of bits, joined by |."""
    sets = pl.Series(bits)
    names = {
        own: "|".join(reason.name.lower() for reason in Reason if own >> reason & 1) for own in sets.unique()
    }
    return sets.replace_strict(names, return_dtype=pl.String)


def _item_name(titles: pl.Series, item_ids: pl.Series, item: int) -> str:
    title: str | None = titles.item(item)
    if title is None:
        return str(item_ids.item(item))
    return title if len(title) <= LONGEST_NAME else title[: LONGEST_NAME - 1].rstrip() + "…"


def _detail_blanks(text: str) -> list[str]:
    return [blank for blank in re.findall(r"\{\w*\}", text) if blank not in PLAN_BLANKS]
