"""What items are: their categories, attribute values and title words, as numbered tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    Longs,
    Ragged,
    Table,
    blank_table,
    starts_by,
)
from shelfwise.core.ids import Index, fingerprints, index_of
from shelfwise.snapshot.plan import LINE, Plan, item_attributes, product_line
from shelfwise.snapshot.traits import Traits, traits_of

MOST_TITLE_WORDS = 16
UNMEASURED = -1e30
ALWAYS, FOREVER = np.iinfo(np.int64).min, np.iinfo(np.int64).max


class Token:
    facet: int  # its column's place in the plan, or NONE
    rarity: float  # squared inverse document frequency


class Availability(NamedTuple):
    """By variant."""

    products: Ints  # the item that stands for it
    listed: Flags
    left_out: Flags
    hidden: Flags
    in_stock: Flags
    published: Longs
    expires: Longs


class Catalog(NamedTuple):
    labels: pl.DataFrame  # item_id and title, by item
    ids: Index
    groups: Index  # the product of each group_id
    token_names: pl.DataFrame  # column and name, by token
    tokens: Table[Token]  # rarest first
    item_tokens: Ragged[Ints]  # rising; a product has those of all its variants
    norms: Floats  # the length of each item's content vector
    categories: Ints  # [item, n]: the item's category tokens, then NONE
    kin: Ints  # by item: a number shared by a product line, or else by a category
    availability: Availability
    traits: Traits
    measures: Floats  # [item, n]: those of the plan, or UNMEASURED

    def products_of(self, ids: Sequence[str]) -> Ints:
        """Of items' or groups' ids, or NONE."""
        variants, products = self.ids.places(ids), self.groups.places(ids)
        products[variants != NONE] = self.availability.products[variants[variants != NONE]]
        return products


def catalog_of(items: pl.DataFrame, plan: Plan) -> Catalog:
    pairs = _item_values(items, plan)
    names = (
        pairs.group_by("column", "name")
        .len("items")
        # A value that one item has, or nearly all, tells nothing. A category still titles a row.
        .filter(
            pl.col("items").is_between(2, max(0.9 * pairs["item"].n_unique(), 10))
            | (pl.col("column") == "category")
        )
        .sort("items", "column", "name")
        .with_row_index("token")
    )
    pairs = pairs.join(names, on=["column", "name"]).select("item", "token", "column").sort("item", "token")
    tokens = blank_table(Token, names.height)
    facets = {name: place for place, name in enumerate(plan.facets)}
    tokens["facet"] = names["column"].replace_strict(facets, default=NONE, return_dtype=pl.Int32).to_numpy()
    tokens["rarity"] = np.log1p(items["_described"].sum() / names["items"].to_numpy()) ** 2
    owners, values = pairs["item"].to_numpy(), pairs["token"].to_numpy().astype(np.int32)
    groups = items.drop_nulls("group_id").unique("group_id", keep="first", maintain_order=True)
    return Catalog(
        labels=items.select("item_id", "title"),
        ids=index_of(items["item_id"]),
        groups=Index.of(fingerprints(groups["group_id"]), np.array(groups["_product"])),
        token_names=names.select("column", "name"),
        tokens=tokens,
        item_tokens=Ragged(starts_by(owners, items.height), values),
        norms=np.sqrt(np.bincount(owners, tokens["rarity"][values], items.height)).astype(np.float32),
        categories=_tokens_in(pairs, "category", items.height),
        kin=_tokens_in(pairs, LINE if LINE in plan.facets else "category", items.height)[:, 0] + 1,
        availability=_availability(items),
        traits=traits_of(items),
        measures=_measures(items, plan),
    )


def restocked(catalog: Catalog, items: pl.DataFrame) -> Catalog:
    """The catalog of the same items, where only STOCK_COLUMNS have changed."""
    return catalog._replace(availability=_availability(items), traits=traits_of(items))


def measure(name: str) -> pl.Expr:
    return pl.col(name).list.first().cast(pl.Float32, strict=False)


def _measures(items: pl.DataFrame, plan: Plan) -> Floats:
    measures = np.full((items.height, len(plan.measures)), UNMEASURED, np.float32)
    for place, name in enumerate(plan.measures):
        if name in items:
            measures[:, place] = (
                items.select(measure(name).fill_nan(None).fill_null(UNMEASURED))
                .to_series()
                .clip(UNMEASURED, -UNMEASURED)
            )
    return measures


def _item_values(items: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """A row for each value of each product: item, column, name."""
    words = pl.col("title").str.to_lowercase().str.extract_all(r"\w{2,}").list.head(MOST_TITLE_WORDS)
    columns = {"title": words} | {name: pl.col(name) for name in ["category", *item_attributes(items)]}
    if LINE in plan.facets:
        columns[LINE] = pl.concat_list(product_line(plan.facets))
    parts = [
        items.lazy()
        .select(item="_product", name=values)
        .explode("name")
        .drop_nulls()
        .unique()
        .with_columns(column=pl.lit(column))
        for column, values in columns.items()
    ]
    return pl.concat(parts).collect()


def _tokens_in(pairs: pl.DataFrame, column: str, items: int) -> Ints:
    """[item, n]: the item's tokens in one column, then NONE."""
    own = pairs.filter(pl.col("column") == column)
    owners = own["item"].to_numpy()
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    tokens = np.full((items, places.max(initial=0) + 1), NONE, np.int32)
    tokens[owners, places] = own["token"].to_numpy()
    return tokens


def _availability(items: pl.DataFrame) -> Availability:
    columns = items.select(
        products="_product",
        listed="_listed",
        left_out="_left_out",
        hidden=pl.col("hidden").fill_null(False),
        in_stock=pl.col("in_stock").fill_null(True),
        published=pl.col("published_at").fill_null(ALWAYS),
        expires=pl.col("expires_at").fill_null(FOREVER),
    )
    return Availability(**{column.name: np.array(column) for column in columns})
