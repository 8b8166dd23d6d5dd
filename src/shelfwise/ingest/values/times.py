"""Times in any usual spelling, as microseconds since 1970, UTC."""

import polars as pl

from shelfwise.core.durations import DAY, SECOND
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.values.text import AmbiguousValueError, as_text, per_distinct, select
from shelfwise.ingest.values.written_dates import parse_written

YEAR_1000 = -354_285 * DAY
YEAR_10000 = 2_932_897 * DAY

_ISO_FORMATS = ("%Y-%m-%d", *(f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for gap in "T " for zone in ("", "%#z")))
_COMPACT_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Spreadsheets count days from 1899-12-30. These are 1970-01-01 and 2100-01-01.
_SERIAL_DAYS = (25_569, 73_051)
_LAST_SERIAL = 2_958_465.0  # 9999-12-31, which like 0 stands for none
_USUAL_FOR_EACH_ODD = 4  # More days before 1970 than this allows look like a count that began at 0.
_DECIMAL_COMMA = r"^(\d{4,}),(\d+)$"
_ROUNDED = r"^\s*\d(?:[.,]\d{1,5})?[Ee]\+\d\d\s*$"  # A spreadsheet saves 1710425100000 as 1.71043E+12.


def parse_times(column: pl.Series, options: ImportOptions, may_be_old: bool = False) -> pl.Series:
    """Int64, null where a cell is not a time. A catalog's dates `may_be_old`, as a log's hardly are."""
    if column.dtype in (pl.Datetime, pl.Date):
        times = _from_datetimes(column, options.timezone)
    elif column.dtype.is_numeric():
        times = _from_numbers(column, column, options.timezone, may_be_old)
    else:
        times = _from_text(as_text(column), options, may_be_old)
    return times.set(~times.is_between(YEAR_1000, YEAR_10000), None)


def _from_datetimes(column: pl.Series, timezone: str) -> pl.Series:
    if getattr(column.dtype, "time_zone", None) or timezone == "UTC":
        return column.dt.epoch("us")

    def placed(local: pl.Series) -> pl.Series:
        return local.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").dt.epoch("us")

    local = column.cast(pl.Datetime("us"))
    # A time in the hour that the clocks skip comes from a clock that has not been put forward yet.
    return placed(local).fill_null(placed(local.dt.offset_by("1h")))


def _from_text(text: pl.Series, options: ImportOptions, may_be_old: bool) -> pl.Series:
    times = _from_numbers(text, text, options.timezone, may_be_old)
    first = text.drop_nulls().head(1)
    for pattern in _ISO_FORMATS:
        if first.str.to_datetime(pattern, strict=False).count():
            iso = _from_datetimes(
                text.str.to_datetime(pattern, time_unit="us", strict=False), options.timezone
            )
            # The year 24 is how %Y reads 24-03-15, which is left to the slower reading.
            times = times.fill_null(iso.set(iso < YEAR_1000, None))
            break
    if times.null_count() == text.null_count():
        return times

    def parse_rest(cells: pl.Series) -> pl.Series:
        local, offset_seconds = parse_written(cells, options.date_order)
        with_zone = local.dt.epoch("us") - offset_seconds * SECOND
        return with_zone.fill_null(_from_datetimes(local, options.timezone))

    times = times.fill_null(per_distinct(text.set(times.is_not_null(), None), parse_rest))
    if not _as_number(text.filter(times.is_null())).cast(pl.Float64, strict=False).count():
        return times
    # The unit is the whole column's, so its plain numbers are read again with the padded and the decimal.
    return _from_numbers(_as_number(text), text, options.timezone, may_be_old).fill_null(times)


def _as_number(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.replace(_DECIMAL_COMMA, "$1.$2")


def _are_serial_days(real: pl.Series, cells: pl.Series, may_be_old: bool) -> bool:
    """As seconds, they would all fall in the first weeks of 1970, as do those counted from a log's start."""
    if (real.abs() > _LAST_SERIAL).any():
        return False
    is_stated = ~real.is_in([0.0, _LAST_SERIAL])
    is_early, is_late = is_stated & (real < _SERIAL_DAYS[0]), is_stated & (real > _SERIAL_DAYS[1])
    early, late = int(is_early.sum()), int(is_late.sum())
    usual = int(is_stated.sum()) - early - late
    if may_be_old:
        return usual + early >= late
    if usual and early + late <= max(1, usual / _USUAL_FOR_EACH_ODD):
        return True
    if usual >= early > 0 and not late:
        raise AmbiguousValueError(
            as_text(cells.filter(is_early))[0],
            "could be a spreadsheet's day before 1970, or the column could count seconds. "
            "Write it as dates, such as 2024-03-14, or as seconds since 1970.",
        )
    return False


def _from_numbers(column: pl.Series, cells: pl.Series, timezone: str, may_be_old: bool) -> pl.Series:
    """`cells` are the column as it was written."""
    real = column.cast(pl.Float64, strict=False).fill_nan(None)
    if not real.count():
        return real.cast(pl.Int64)
    if column.dtype == pl.String and column.str.contains("+", literal=True).any():
        is_rounded = column.str.contains(_ROUNDED)
        column, real = column.set(is_rounded, None), real.set(is_rounded, None)
    if _are_serial_days(real, cells, may_be_old):
        # A serial number is good to a millisecond at best.
        local = ((real - _SERIAL_DAYS[0]) * (DAY // 1000)).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        return _from_datetimes(local, timezone).set(real == 0, 0)

    whole = real.cast(pl.Int64, strict=False)
    if not column.dtype.is_float():
        whole = column.cast(pl.Int64, strict=False).fill_null(whole)  # Exact, past the 53 bits of a float.
    for digits, pattern in _COMPACT_FORMATS.items():
        if (whole // 10 ** (digits - 4)).is_between(1900, 2100).sum() > whole.count() / 2:
            return _from_datetimes(whole.cast(pl.String).str.to_datetime(pattern, strict=False), timezone)

    # The units cannot be confused: 10**11 is the year 5138 in seconds, and 1973 in milliseconds.
    size = pl.first().abs()
    scale = select(real, pl.when(size < 1e11).then(SECOND).when(size < 1e14).then(1000).otherwise(1))
    micros = whole * scale + ((real - whole) * scale).round().cast(pl.Int64, strict=False)
    return micros.zip_with(real.abs() < 1e17, whole // 1000)
