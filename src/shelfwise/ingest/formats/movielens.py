"""MovieLens-style .dat files: cells separated by `::`, and no column names."""

from pathlib import Path

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.sheet import Sheet
from shelfwise.store.schema import Table

SEPARATOR = "::"
COLUMNS: dict[Table, list[str]] = {
    "events": ["user_id", "item_id", "rating", "timestamp"],
    "items": ["item_id", "title", "genres"],
    "users": ["user_id", "gender", "age", "occupation", "zip_code"],
}


def is_movielens(lines: pl.DataFrame) -> bool:
    return lines["text"].head(1).str.contains(rf"^\w+{SEPARATOR}").any()


def read_movielens(path: Path, lines: pl.DataFrame, table: Table) -> Sheet:
    if table not in COLUMNS:
        raise InputError(f"{path} has no column names, which the {table} need. Export it as CSV with names.")
    names = COLUMNS[table]
    text = pl.col("text")
    lines = lines.filter(text.str.strip_chars() != "")
    fits = text.str.count_matches(SEPARATOR, literal=True) == len(names) - 1
    rows = lines.filter(fits)
    cells = rows["text"].str.splitn(SEPARATOR, len(names)).struct.rename_fields(names).struct.unnest()
    reason = pl.lit(f"it is not {SEPARATOR.join(names)}")
    return Sheet(str(path), cells, rows["line"], lines.filter(~fits).select("line", reason=reason, row=text))
