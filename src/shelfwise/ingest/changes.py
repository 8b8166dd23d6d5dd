"""Changes to items and offers that are sent live: read as an import would, and applied field by field."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import polars as pl

from shelfwise.api.requests import Id
from shelfwise.api.responses import Rejection
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.formats.frames import read_frame
from shelfwise.ingest.formats.limits import check_columns
from shelfwise.ingest.names import simplified
from shelfwise.ingest.offers import read_offers
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.profiles import read_items, upsert
from shelfwise.store.entries import Entry
from shelfwise.store.schema import (
    FROM_LOG,
    ITEM_SCHEMA,
    LABELS,
    OFFER_DENSE_IDS,
    OFFER_KEY,
    OFFER_SCHEMA,
    STOCK_COLUMNS,
    TASTE_PREFIX,
)

Change = dict[str, Any]
_Scalar = Annotated[str, msgspec.Meta(max_length=100_000)] | int | float | bool
_Sent = Annotated[
    dict[str, _Scalar | Annotated[list[_Scalar], msgspec.Meta(max_length=1000)] | None],
    msgspec.Meta(max_length=200),
]
_FIELD_NAME = re.compile(r"[^\W_][^\x00-\x1f*^$]{0,63}")


class Kind(NamedTuple):
    key: tuple[str, ...]
    schema: pl.Schema
    read: Callable[[Fields], pl.DataFrame]

    def dtype(self, name: str) -> pl.DataType:
        is_taste = self is ITEMS and name.startswith(TASTE_PREFIX)
        return self.schema.get(name, pl.Float64() if is_taste else LABELS)


ITEMS = Kind(("item_id",), ITEM_SCHEMA, read_items)
OFFERS = Kind(OFFER_KEY, OFFER_SCHEMA, read_offers)


def read_changes(
    sent: Sequence[Any], kind: Kind, table: pl.DataFrame, known: pl.DataFrame, options: ImportOptions
) -> tuple[list[Change], list[Rejection]]:
    """Each accepted change has the fields that were sent, typed and spelt as the table has them.

    `known` has every item_id, with its group_id.
    """
    spelling, rows, rejected = _Spelling(kind, table), {}, []
    for index, row in enumerate(sent):
        try:
            rows[index] = _checked(row, kind, spelling)
        except ValueError as error:
            rejected.append(Rejection(index, str(error)))
    check_columns("The catalog", len(spelling.names))
    if kind is OFFERS:
        _add_venues(list(rows.values()), table)
    else:
        for rejection in list(_unfit_new_items(rows, known)):
            rejected.append(rejection)
            del rows[rejection.index]
    names = dict.fromkeys([*kind.key, *(name for row in rows.values() for name in row)])
    cells = pl.DataFrame(
        {name: [_as_text(row.get(name)) for row in rows.values()] for name in names},
        dict.fromkeys(names, pl.String),
    )
    # Ids are exact as they were sent. The reader gets numbers in their place, by which its rows are known.
    sheet = read_frame("The request", cells.with_columns(item_id=pl.Series(list(rows)).cast(pl.String)))
    roles = {name: name for name in names if name in kind.schema}
    typed = kind.read(Fields(sheet, roles, msgspec.structs.replace(options, decimal="."))) if rows else cells
    indexes = list(rows)
    rejected += [Rejection(indexes[line - 1], reason) for line, reason, _ in sheet.rejections().rows()]
    changes = [
        {name: given[name] if name in kind.key else row[name] for name in given}
        for row in typed.to_dicts()
        if (given := rows[int(row["item_id"])])
    ]
    return changes, sorted(rejected, key=lambda rejection: rejection.index)


def changed_items(table: pl.DataFrame, known: pl.Series, entries: Sequence[Entry]) -> pl.DataFrame:
    """An item that is not among the `known` ids counts as published on arrival, unless it says otherwise."""
    ids = pl.Series([row["item_id"] for entry in entries for row in entry.items], dtype=pl.String)
    new, changes = set(ids.filter(~ids.is_in(known.implode()))), []
    for entry in entries:
        for row in entry.items:
            changes.append({"published_at": entry.received_at} | row if row["item_id"] in new else row)
            new.discard(row["item_id"])
    rows = _whole_rows(table, changes, ITEMS)
    return upsert(table, rows.with_columns(pl.lit(False).alias(FROM_LOG)) if FROM_LOG in table else rows)[0]


def changed_offers(table: pl.DataFrame, entries: Sequence[Entry]) -> pl.DataFrame:
    """Where offers are dated at all, a change counts as a sighting."""
    is_dated = table["seen_at"].count() > 0
    changes = [
        ({"seen_at": entry.received_at} if is_dated else {}) | row
        for entry in entries
        for row in entry.offers
    ]
    rows = _whole_rows(table, changes, OFFERS)
    return pl.concat([table.join(rows, on=OFFER_KEY, how="anti"), rows], how="diagonal").sort(OFFER_KEY)


class _Spelling:
    """`Allergens` is the table's `allergens`. A second column would escape the rules about the first."""

    def __init__(self, kind: Kind, table: pl.DataFrame) -> None:
        self.names = {
            simplified(name): name for name in [*table.columns[::-1], *kind.schema] if name[0] != "_"
        }

    def of(self, name: str) -> str:
        snake_case = "_".join(name.lower().split())
        return self.names.setdefault(
            simplified(name), snake_case if snake_case.startswith(TASTE_PREFIX) else name
        )


def _checked(row: Any, kind: Kind, spelling: _Spelling) -> Change:
    given: Change = msgspec.convert(row, _Sent)
    for name in kind.key:
        if not isinstance(given.get(name), str) or not given[name].strip():
            raise ValueError(f"`{name}` is required, as a string")
        given[name] = msgspec.convert(given[name].strip(), Id)
    for name in given:
        if not _FIELD_NAME.fullmatch(name) or (kind is OFFERS and name in OFFER_DENSE_IDS):
            raise ValueError(f"{name[:64]!r} can't be the name of a field")
    return {spelling.of(name): value for name, value in given.items()}


def _unfit_new_items(rows: dict[int, Change], known: pl.DataFrame) -> Iterator[Rejection]:
    """A mistyped id in a feed of prices must not put a blank item on show."""
    named = [row["item_id"] for row in rows.values()]
    items, groups = (set(known[name].filter(known[name].is_in(named))) for name in ("item_id", "group_id"))
    for index, row in rows.items():
        if row["item_id"] in groups and row["item_id"] not in items:
            yield Rejection(index, "That is a group's id. Name each of its variants.")
        elif row["item_id"] not in items and row.keys() <= {"item_id", *STOCK_COLUMNS}:
            yield Rejection(
                index, "There is no such item. A new one needs a title, a category or an attribute."
            )
        else:
            items.add(row["item_id"])


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def _add_venues(offers: list[Change], table: pl.DataFrame) -> None:
    """An offer stays where it was. A new one is given what is known of its venue."""
    attributes = [name for name in table.columns if name not in OFFER_SCHEMA]
    # An attribute that differs within some venue is the offer's own.
    differs = table.group_by("venue_id").agg(pl.col(attributes).n_unique() > 1)
    place = ["latitude", "longitude"]
    shared = [*place, "venue_name", "open", *(name for name in attributes if not differs[name].any())]
    known: dict[Any, Change] = {}
    for row in table.filter(pl.col("venue_id").is_in([offer["venue_id"] for offer in offers])).to_dicts():
        known[row["venue_id"]] = {name: row[name] for name in shared}
        known[row["venue_id"], row["item_id"]] = {name: row[name] for name in place}
    for offer in offers:
        venue = known.get(offer["venue_id"], dict.fromkeys(place))
        offer.update(known.get((offer["venue_id"], offer["item_id"]), venue) | offer)


def _whole_rows(table: pl.DataFrame, changes: list[Change], kind: Kind) -> pl.DataFrame:
    """The rows that the changes name, with the changes made in their order."""
    spelling, keys = _Spelling(kind, table), [tuple(change[name] for name in kind.key) for change in changes]
    named = pl.DataFrame(keys, dict.fromkeys(kind.key, pl.String), orient="row")
    old = table.join(named, on=kind.key, how="semi").select(
        name for name in table.columns if name != FROM_LOG
    )
    rows = {tuple(row[name] for name in kind.key): row for row in old.to_dicts()}
    for key, change in zip(keys, changes, strict=True):
        rows.setdefault(key, {}).update({spelling.of(name): value for name, value in change.items()})
    names = dict.fromkeys([*old.columns, *(name for row in rows.values() for name in row)])
    return pl.DataFrame(list(rows.values()), {name: kind.dtype(name) for name in names})
