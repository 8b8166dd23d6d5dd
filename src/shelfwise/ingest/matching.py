"""Whether events or offers speak of the catalog's items, and which column would if they do not."""

from collections.abc import Sequence

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.values.text import trimmed
from shelfwise.store.schema import Table

NEAR_ZERO = 0.02
_LIKELY = 0.5
SAMPLE_ROWS = 20_000


def matching_share(named_items: pl.Series, catalog_ids: pl.Series) -> float:
    return int(named_items.is_in(catalog_ids.implode()).sum()) / max(len(named_items), 1)


def check_match(
    named_items: pl.Series,
    catalog_ids: pl.Series,
    naming_files: Sequence[Fields],
    item_files: Sequence[Fields],
    *,
    have_matched_before: bool,
    table: Table = "events",
) -> float:
    """The share of events, or of offers, whose item is in the catalog.

    A share near zero fails, unless it is a later batch with no sign of a wrong column: those are new items.
    """
    share = matching_share(named_items, catalog_ids)
    if share >= NEAR_ZERO:
        return share
    advice = _likely_fix(named_items.head(SAMPLE_ROWS), catalog_ids, naming_files, item_files, table)
    if advice is None and have_matched_before:
        return share
    raise InputError(
        f"Only {share:.1%} of the {table} are about an item in the catalog. The {table} have ids such as "
        f"{_examples(named_items)}, and the catalog such as {_examples(catalog_ids)}. "
        + (advice or f"Name the columns with --map {table}.item_id=COLUMN and --map items.item_id=COLUMN.")
    )


def _likely_fix(
    named_items: pl.Series,
    catalog_ids: pl.Series,
    naming_files: Sequence[Fields],
    item_files: Sequence[Fields],
    table: Table,
) -> str | None:
    fixes = {}
    for fields in item_files:
        for column in fields.sheet.cells:
            advice = f'The catalog\'s column {column.name!r} fits: use --map "items.item_id={column.name}"'
            fixes[advice] = matching_share(named_items, trimmed(column))
    for fields in naming_files:
        # A quantity of 1 or a user 7 would match any catalog whose items are numbered from 1.
        taken = {name for role, name in fields.roles.items() if role not in ("title", "group_id")}
        for column in fields.sheet.cells.head(SAMPLE_ROWS).drop(taken):
            advice = f'The {table}\' column {column.name!r} fits: use --map "{table}.item_id={column.name}"'
            fixes[advice] = matching_share(trimmed(column), catalog_ids)
    loosely = [ids.str.to_lowercase().str.strip_chars_start("0") for ids in (named_items, catalog_ids)]
    fixes["They differ in leading zeros or letter case: export both columns as text, spelt alike."] = (
        matching_share(*loosely)
    )
    best = max(fixes, key=fixes.__getitem__)
    return best if fixes[best] >= _LIKELY else None


def _examples(ids: pl.Series) -> str:
    return ", ".join(map(repr, ids.head(100).unique(maintain_order=True).head(3)))
