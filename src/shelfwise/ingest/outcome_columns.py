"""Whether a log is wide, with a row for each impression, and which of its columns are outcomes."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from shelfwise.ingest.event_types import type_vocabulary
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.names import name_set, simplified
from shelfwise.ingest.values.numbers import holds_flags, parse_flags
from shelfwise.ingest.values.text import is_missing, trimmed

OUTCOME = "outcome."  # Starts the role of an outcome column.
WATCH_ROLES = ("watch_share", "watch_percent", "watched")

_MORE_NAMES = {
    "thumbs_down": "hate hated",
    "dismiss": "dismissed not_interested",
    "click": "tap tapped",
    # These have no built-in type, and are stored under their own.
    "long_view": "",
    "follow": "followed",
    "comment": "commented",
    "forward": "forwarded",
    "profile_enter": "",
    "share": "shared",
    "download": "downloaded",
    "skip": "skipped",
    "conversion": "converted",
    "rated": "",  # A rating needs a value, which a flag does not give.
}
# As a column's name, each says something else: on sale, an editor's pick.
_NOT_OUTCOMES = name_set("sale pick impression rate rating")
# Orders and ratings have flags such as `returned`, `liked` and `is_read` too, but seldom these.
_SIGNS_OF_IMPRESSIONS = ("click", "view", "detail_view")
_PREFIX = re.compile("^(is|has|was|did)")
_TIME_SPENT = re.compile("(stay|dwell)(time|duration|seconds|secs|ms)|^dwell$")
_NEARLY_ALL = 0.9


def find_outcomes(fields: Fields, known: Collection[str]) -> dict[str, list[str]]:
    """The columns of each type of outcome in a log that states no types. Empty unless the log is wide.

    `known` are the columns that earlier imports took for outcomes: a night's few rows may prove nothing.
    """
    stated = type_vocabulary(fields.options).get("")
    if stated not in (None, "impression"):
        return {}
    mapped = _mapped(fields)
    named = _named(fields) | mapped
    if stated is None and not _signs(named, mapped):
        return {}  # Names alone settle most logs, and a column of comments is slow to look through.
    flags = {c: kind for c, kind in named.items() if c in mapped or holds_flags(fields.sheet.cells[c])}
    if stated is None and not _is_wide(fields, flags, mapped, known):
        return {}
    for role in [role for role, column in fields.roles.items() if column in flags]:
        del fields.roles[role]

    outcomes: dict[str, list[str]] = {}
    for column, kind in flags.items():
        outcomes.setdefault(kind, []).append(column)
    for role in filter(fields.__contains__, WATCH_ROLES):
        outcomes.setdefault("watch", []).append(fields.roles[role])
    if "rating" in fields and not _fills_the_log(fields, "rating", known):
        outcomes.setdefault("rating", []).append(fields.roles["rating"])
    elif outcomes and "rating" not in outcomes:
        fields.roles.pop("rating", None)  # Nobody rates all that they are shown: it is the item's average.
    if outcomes and "purchase" not in outcomes:
        for role in filter(fields.__contains__, ("order_id", "quantity")):
            if not _fills_the_log(fields, role, known):
                outcomes.setdefault("purchase", [fields.roles[role]])
    if outcomes and (unread := [c for c in named if c not in flags and c not in fields.roles.values()]):
        fields.sheet.notes.append(
            f"Kept as context, since they do not hold yes or no: {', '.join(map(repr, unread))}. "
            "Name an outcome with --map-type COLUMN=TYPE."
        )
    return outcomes


def outcomes_among(roles: Mapping[str, str]) -> set[str]:
    return {column for role, column in roles.items() if role.startswith(OUTCOME)}


def times_spent(fields: Fields) -> list[str]:
    """Columns such as `dwell_time`, which tell what followed an impression but make no event."""
    taken = fields.roles.values()
    return [c for c in fields.sheet.cells.columns if _TIME_SPENT.search(simplified(c)) and c not in taken]


def is_filled(cells: pl.Series) -> pl.Series:
    """Wide logs put a 0 where there is no rating, order or quantity."""
    return ~is_missing(cells) & ~trimmed(cells).str.contains(r"^0([.,]0*)?$").fill_null(True)


def _free_columns(fields: Fields) -> list[str]:
    # A bare `watched` or `order` gets a role by its name, but may be a flag.
    chosen = set(map(simplified, (*fields.options.columns.values(), *fields.options.saved_columns.values())))
    taken = {
        column
        for column in fields.roles.values()
        if simplified(column) not in ("watched", "order") or simplified(column) in chosen
    }
    return [column for column in fields.sheet.cells.columns if column not in taken]


def _named(fields: Fields) -> dict[str, str]:
    more = {name: kind for kind, words in _MORE_NAMES.items() for name in name_set(f"{kind} {words}")}
    kinds = more | type_vocabulary(fields.options)
    named = {}
    for column in _free_columns(fields):
        name = simplified(column)
        name = name if name in kinds else _PREFIX.sub("", name).removesuffix("flag")
        if name and name not in _NOT_OUTCOMES and kinds.get(name, "impression") != "impression":
            named[column] = kinds[name]
    return named


def _mapped(fields: Fields) -> dict[str, str]:
    vocabulary, theirs = type_vocabulary(fields.options), set(map(simplified, fields.options.type_names))
    kinds = {c: vocabulary.get(simplified(c)) for c in _free_columns(fields) if simplified(c) in theirs}
    return {column: kind for column, kind in kinds.items() if kind and kind != "impression"}


def _signs(kinds: dict[str, str], mapped: Collection[str]) -> list[str]:
    return [
        column
        for column, kind in kinds.items()
        if column in mapped or (kind in _SIGNS_OF_IMPRESSIONS and not simplified(column).endswith("read"))
    ]


def _is_wide(fields: Fields, flags: dict[str, str], mapped: Collection[str], known: Collection[str]) -> bool:
    def is_sometimes_no(column: str) -> bool:
        cells = fields.sheet.cells[column]
        return column in known or (is_missing(cells) | ~parse_flags(cells)).any()

    signs = _signs(flags, mapped)
    if not signs:
        return False
    says_what_sold = any(kind == "purchase" and is_sometimes_no(column) for column, kind in flags.items())
    roles = ("rating",) if says_what_sold else ("rating", "order_id", "quantity")
    if any(map(is_sometimes_no, signs)) and not any(_fills_the_log(fields, role, known) for role in roles):
        return True
    fields.sheet.notes.append(
        f"{signs[0]!r} is kept as context. If each row is an impression, and that is its outcome, "
        "use --type impression."
    )
    return False


def _fills_the_log(fields: Fields, role: str, known: Collection[str]) -> bool:
    if role not in fields or fields.roles[role] in known:
        return False
    return is_filled(fields[role]).sum() >= _NEARLY_ALL * fields.sheet.cells.height
