"""The price of one unit, from a column that may hold the total of the line."""

from collections.abc import Collection

import polars as pl

from shelfwise.ingest.columns import MONEY_ROLES
from shelfwise.ingest.fields import Fields

_SAMPLE_ROWS = 20_000
_FEWEST_COMPARISONS = 3
_CLEAR_MAJORITY = 0.75


def with_prices(events: pl.DataFrame, fields: Fields, known_totals: Collection[str]) -> pl.DataFrame:
    """Add `stated_price` and `price`. `known_totals` are the columns that earlier imports took for totals."""
    role, *spare = [role for role in MONEY_ROLES if role in fields] or [""]
    for unused in spare:
        del fields.roles[unused]
    if not role:
        return events
    events = events.with_columns(stated_price=fields.numbers(fields[role]))
    price = pl.col("stated_price").abs()
    if role == "total" and _is_order_total(events):
        fields.sheet.notes.append(
            f"{fields.roles[role]!r} is the total of a whole order, so it gives no prices."
        )
        return events
    if "quantity" not in events:
        return events.with_columns(price=price)

    if role == "price":
        scales = _scales_with_quantity(events)
        # A night's few rows may prove nothing, and must be read like the history before them.
        if scales or (scales is None and fields.roles[role] in known_totals):
            fields.roles["total"] = column = fields.roles.pop(role)
            fields.sheet.notes.append(
                f"{column!r} grows with the quantity of the same item, so it is read as the line's total. "
                f"If it is not, use --map unit_price={column}"
            )
    if "total" in fields:
        quantity = pl.col("quantity").abs()
        price /= pl.when(quantity > 0).then(quantity).otherwise(1)
    return events.with_columns(price=price)


def _scales_with_quantity(events: pl.DataFrame) -> bool | None:
    """Compare sales of one item in different quantities: does the price change as the quantity does?"""
    price, quantity, item = pl.col("stated_price"), pl.col("quantity"), pl.col("item_id")
    price_step, quantity_step = price.log().diff(), quantity.log().diff()
    votes = (
        events.head(_SAMPLE_ROWS)
        .filter(price > 0, quantity > 0)
        .sort(item, maintain_order=True)
        .select((price_step / quantity_step > 0.5).filter(item == item.shift(), quantity_step.abs() > 0.1))
        .to_series()
    )
    if len(votes) < _FEWEST_COMPARISONS:
        return None
    return votes.sum() >= _CLEAR_MAJORITY * len(votes)


def _is_order_total(events: pl.DataFrame) -> bool:
    """Whether orders of several items have the same total on every line."""
    if "order_id" not in events:
        return False
    sample = events.head(_SAMPLE_ROWS).select("order_id", "item_id", "stated_price").drop_nulls()
    orders = sample.group_by("order_id").n_unique().filter(pl.col("item_id") > 1)
    return orders.height >= _FEWEST_COMPARISONS and (orders["stated_price"] == 1).all()
