"""Reading items and users, the tables with one row for each id."""

import polars as pl

from shelfwise.ingest.fields import Fields
from shelfwise.ingest.keyed_rows import one_for_each, own_ids
from shelfwise.ingest.names import ITEM_ATTRIBUTES, USER_ATTRIBUTES, simplified, taste_name
from shelfwise.ingest.sheet import Sheet
from shelfwise.ingest.values.ids import parse_ids
from shelfwise.ingest.values.text import as_text, tidied, trimmed
from shelfwise.store.schema import ITEM_SCHEMA, USER_SCHEMA


def read_items(fields: Fields) -> pl.DataFrame:
    """The accepted rows, with only the columns that the sheet has."""
    columns = {"item_id": own_ids(fields, "item_id")}
    columns |= {role: _item_column(fields, role) for role in ITEM_SCHEMA.names()[1:] if role in fields}
    if "visible" in fields:
        unlisted = ~fields.flags(fields["visible"])
        columns["hidden"] = columns["hidden"] | unlisted if "hidden" in columns else unlisted
    for name, cells in fields.others(fields.roles, reserved=ITEM_SCHEMA).items():
        if taste := taste_name(name):
            columns[taste] = fields.numbers(cells)
        else:
            columns[name] = fields.labels(cells)
    return _last_of_each(fields.sheet, pl.DataFrame(columns))


def read_users(fields: Fields) -> pl.DataFrame:
    columns = {"user_id": own_ids(fields, "user_id")}
    others = fields.others(fields.roles, reserved=USER_SCHEMA)
    columns |= {name: fields.labels(cells) for name, cells in others.items()}
    return _last_of_each(fields.sheet, pl.DataFrame(columns))


def described_in_log(fields: Fields, key: str) -> pl.DataFrame | None:
    """What an event log says of its items or of its users (`key` tells which): the first value of each."""
    is_items = key == "item_id"
    roles = {
        role: fields.roles[role]
        for role in ITEM_SCHEMA
        if is_items and role in fields and role not in (key, "price")
    }
    attributes = [
        name
        for name in fields.sheet.cells.columns
        if simplified(name) in (ITEM_ATTRIBUTES if is_items else USER_ATTRIBUTES)
        and name not in fields.roles.values()
    ]
    if key not in fields or not (roles or attributes):
        return None
    names = list(dict.fromkeys([*roles.values(), *attributes]))
    firsts = (
        fields.sheet.cells[names]
        .with_columns(parse_ids(fields[key])[0].alias(key))
        .filter(fields.sheet.accepted())
        .group_by(key, maintain_order=True)
        .first(ignore_nulls=True)
        .drop_nulls(key)
    )
    described = Fields(Sheet(fields.sheet.name, firsts, fields.sheet.lines), roles, fields.options)
    fields.sheet.notes.append(
        f"{'Items' if is_items else 'Users'} with no row of their own are described by "
        f"{', '.join(map(repr, names))}."
    )
    return firsts.select(
        key,
        *(_item_column(described, role).alias(role) for role in roles),
        *(described.labels(firsts[name]).alias(name) for name in attributes),
    )


def _item_column(fields: Fields, role: str) -> pl.Series:
    cells = fields[role]
    match role:
        case "group_id":
            return fields.ids(role)
        case "title":
            return tidied(cells)
        case "category":
            return fields.labels(cells)
        case "price":
            return fields.numbers(cells)
        case "hidden" | "in_stock":
            return fields.flags(cells)
        case "published_at" | "expires_at":
            if not cells.dtype.is_temporal():
                cells = _with_years_as_dates(as_text(cells))
                if role == "expires_at":
                    cells = cells.replace("0", None)  # It stands for never, and 1970 would hide the item.
            return fields.times(cells, may_be_old=True)
        case _:
            return trimmed(cells)


def _with_years_as_dates(text: pl.Series) -> pl.Series:
    """Among a spreadsheet's days, 9133 is one of 1925, but 1994 and 9999 are still years."""
    has_days = text.str.contains(r"^\d{5}(?:[.,]\d+)?$").any()
    return text.str.replace(r"^(1[89]\d\d|20\d\d|2100|2999|9999)$" if has_days else r"^(\d{4})$", "$1-01-01")


def _last_of_each(sheet: Sheet, rows: pl.DataFrame) -> pl.DataFrame:
    key, reason = rows.columns[0], "a later row has the same id and other values"
    return one_for_each(sheet, rows, [key], lambda accepted: accepted[key].is_last_distinct(), reason)
