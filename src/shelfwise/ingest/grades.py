"""An event's value: the stars of a rating, or the share of a video that was watched, and for how long."""

import re
from dataclasses import replace

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.names import simplified
from shelfwise.ingest.sheet import Sheet
from shelfwise.ingest.values.numbers import holds_flags
from shelfwise.ingest.values.text import as_text

_SECONDS_IN = {"ms|millis|milliseconds": 0.001, "min|mins|minutes": 60.0}
_CLOCK = r"^\s*(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)\s*$"


def read_grades(fields: Fields, types: pl.Series) -> dict[str, pl.Series]:
    """`value` and `seconds`, each if the sheet gives it."""
    stated = {role: fields.numbers(fields[role]) for role in ("value", "rating") if role in fields}
    is_watch = (types == "watch").fill_null(False)
    share, seconds = read_watches(fields, is_watch)
    timed = {} if seconds is None else {"seconds": seconds}
    if "value" in stated and share is None:
        _check_shares(fields, stated["value"].filter(is_watch))
    grades = pl.DataFrame(stated | ({} if share is None else {"share": share}))
    if not grades.width:
        return timed

    def first_of(*names: str) -> pl.Expr:
        return pl.coalesce(*(name for name in names if name in grades), pl.lit(None, pl.Float64))

    values = grades.select(
        pl.when(is_watch)
        .then(first_of("share", "value").clip(0, 1))  # A replay makes it more than whole.
        .otherwise(first_of("rating", "value", "share"))
    ).to_series()
    return {"value": values} | timed


def read_watches(fields: Fields, is_watch: pl.Series) -> tuple[pl.Series | None, pl.Series | None]:
    """The share watched of every row, and the seconds of those that are watches; each if the sheet has it."""
    seconds = None
    if "watched" in fields and is_watch.any() and not _says_only_whether(fields):
        # A watch is worth keeping without its seconds, so a cell that gives none rejects nothing here.
        aside = Sheet(fields.sheet.name, fields.sheet.cells, fields.sheet.lines)
        aside.may_use_decimal_comma = fields.sheet.may_use_decimal_comma
        seconds = _seconds(replace(fields, sheet=aside), "watched")
        seconds = seconds.set(~is_watch | (seconds < 0).fill_null(False), None)
    share = _watch_share(fields)
    if share is None:
        fields.roles.pop("duration", None)
        if seconds is None:
            fields.roles.pop("watched", None)
    return share, seconds


def _says_only_whether(fields: Fields) -> bool:
    is_bare = simplified(fields.roles["watched"]) == "watched" and "duration" not in fields
    return is_bare and holds_flags(fields["watched"])


def _watch_share(fields: Fields) -> pl.Series | None:
    if "watch_share" in fields:
        share = fields.numbers(fields["watch_share"])
    elif "watch_percent" in fields:
        share = fields.numbers(fields["watch_percent"])
        # 85%, and a spreadsheet's cell that shows 85%, are 0.85 already.
        has_sign = as_text(fields["watch_percent"]).str.contains("%", literal=True)
        share = share.zip_with(has_sign, share / 100) if (share > 1).any() else share
    elif "watched" in fields and "duration" in fields:
        duration = _seconds(fields, "duration")
        share = _seconds(fields, "watched") / duration.set(duration <= 0, None)
    else:
        if "watched" in fields:
            fields.sheet.notes.append(
                f"{fields.roles['watched']!r} gives no share watched without --map duration=COLUMN."
            )
        return None
    return share.clip(0, 1)


def _seconds(fields: Fields, role: str) -> pl.Series:
    cells = fields[role]
    name = simplified(cells.name)
    unit = next((size for units, size in _SECONDS_IN.items() if re.search(f"^({units})|({units})$", name)), 1)
    if cells.dtype != pl.String or not cells.str.contains(":", literal=True).any():
        return fields.numbers(cells) * unit
    parts = cells.str.extract_groups(_CLOCK).struct.unnest()
    days, hours, minutes, seconds = parts.cast(pl.Float64, strict=False)
    on_clock = 3600 * (24 * days.fill_null(0) + hours.fill_null(0)) + 60 * minutes + seconds
    return on_clock.fill_null(fields.numbers(cells.set(on_clock.is_not_null(), None)) * unit)


def _check_shares(fields: Fields, values: pl.Series) -> None:
    if (values > 1).sum() > values.count() / 2:
        column = fields.roles["value"]
        raise InputError(
            f"{fields.sheet.name}: the value of a watch is the share watched, from 0 to 1, but {column!r} "
            f"goes up to {values.max()!s}. For percentages use --map watch_percent={column}; for seconds, "
            f"--map watched={column} --map duration=COLUMN."
        )
