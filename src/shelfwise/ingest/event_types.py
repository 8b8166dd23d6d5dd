"""What kind of event each row is."""

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.core.events import EVENT_TYPES
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.names import name_set, simplified
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.values.text import is_missing, per_distinct, trimmed

USUAL_TYPE_NAMES = {
    "purchase": "purchased buy bought order ordered sale transaction order_completed",
    "watch": "watched play played",
    "rating": "rate rated",
    "thumbs_up": "like liked",
    "thumbs_down": "dislike disliked",
    "cart": "add_to_cart added_to_cart add_to_basket",
    "save": "saved favorite favourite fav bookmark wishlist add_to_wishlist",
    "detail_view": "view_item product_view product_viewed",
    "click": "clicked",
    "view": "viewed page_view pv read",
    "return": "returned refund refunded",
}
_UNDONE_STATUSES = name_set("cancelled canceled refunded fully_refunded returned voided void failed expired")


def type_vocabulary(options: ImportOptions) -> dict[str, str]:
    """The event type that each simplified name stands for."""
    known = {simplified(name): name for name in (*EVENT_TYPES, *options.extra_types)}
    usual = {name: ours for ours, words in USUAL_TYPE_NAMES.items() for name in name_set(words)} | known

    def resolve(name: str, option: str) -> str:
        if simplified(name) not in usual:
            raise InputError(
                f"{option}: {name!r} is not an event type. Use one of {', '.join(known.values())}, "
                "or add it to the config."
            )
        return usual[simplified(name)]

    vocabulary = usual | {
        _word(theirs): resolve(ours, f"--map-type {theirs}={ours}")
        for theirs, ours in options.type_names.items()
    }
    if options.type is not None:
        vocabulary[""] = resolve(options.type, "--type")
    return vocabulary


def stated_types(fields: Fields) -> pl.Series | None:
    """None if the log has no column of event types."""
    vocabulary = type_vocabulary(fields.options)
    default = vocabulary.get("")
    if "type" in fields:
        stated = trimmed(fields["type"]).fill_null("")
        types = per_distinct(
            stated, lambda words: pl.Series([vocabulary.get(_word(word)) for word in words], dtype=pl.String)
        )
        if types.count() or default is None:
            if types.has_nulls():
                fields.sheet.reject(
                    types.is_null() & (stated == ""), "it has no event type; give one with --type"
                )
                unknown = (
                    "the event type '"
                    + stated.str.head(40)
                    + "' is unknown; rename it with --map-type THEIRS=OURS"
                )
                fields.sheet.reject(types.is_null(), unknown)
            return types
        fields.sheet.notes.append(
            f"{fields.roles.pop('type')!r} holds no event types, so it is kept as context."
        )
    return None


def assumed_types(fields: Fields) -> pl.Series:
    default = type_vocabulary(fields.options).get("")
    if default is None:
        default = "rating" if "rating" in fields else "purchase"
        fields.sheet.notes.append(f"Every row is taken as a {default}; --type says otherwise.")
    return pl.repeat(default, fields.sheet.cells.height, dtype=pl.String, eager=True)


def is_undone(fields: Fields) -> pl.Series:
    """Whether each row's order was cancelled or refunded in full."""
    undone = pl.repeat(False, fields.sheet.cells.height, eager=True)
    if "status" in fields:
        undone |= (
            trimmed(fields["status"])
            .str.to_lowercase()
            .str.replace_all(r"^wc-|[\W_]", "")
            .is_in(_UNDONE_STATUSES)
        )
    if "cancelled_at" in fields:
        undone |= ~is_missing(fields["cancelled_at"])
    return undone.fill_null(False)


def _word(name: str) -> str:
    # Codes such as 1 and -1, or + and -, differ only in what simplifying drops.
    return simplified(name) if any(letter.isalpha() for letter in name) else name.strip()
