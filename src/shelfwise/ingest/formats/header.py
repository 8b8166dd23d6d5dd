"""Finding the row of column names, which a title or export details may stand above."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from shelfwise.ingest.formats.limits import check_columns
from shelfwise.ingest.sheet import Sheet, safe_name

HEADER_SEARCH_ROWS = 30

# How strongly a row reads like the column names that are wanted: 0 for not at all, 1 for one vague word.
HeaderScore = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Header:
    index: int
    names: list[str]
    score: int

    @property
    def strength(self) -> tuple[int, int]:
        """For choosing between readings of one file: its separators, or a workbook's sheets."""
        return self.score, len(self.names)


def find_header(rows: Sequence[Sequence[str | None]], score: HeaderScore) -> Header:
    headers = []
    for index, row in enumerate(rows):
        names = [(cell or "").strip() for cell in row]
        headers.append(Header(index, names, score(names)))
    best = max(headers, key=lambda header: header.score)
    if best.score > 1:
        return best
    # A word such as "customer" may as well be data. Take the first row that is not a mere title.
    filled = [sum(map(bool, header.names)) for header in headers]
    return next(
        header
        for header, count in zip(headers, filled, strict=True)
        if 2 * count > max(filled) or not any(filled)
    )


def apply_header(sheet: Sheet, header: Header) -> Sheet:
    """Name the sheet's columns, leaving out those with neither a name nor a value."""
    check_columns(sheet.name, len(header.names))
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(header.names, sheet.cells, strict=True), start=1):
        if name or column.str.strip_chars().ne("").any():
            name = safe_name(name) or f"column_{number}"
            while name in columns:
                # Trailing marks are ignored when names are matched, so a repeated role shows as ambiguous.
                name += "'"
            columns[name] = column
    sheet.cells = pl.DataFrame(columns)
    if header.index:
        sheet.notes.append(f"Skipped {header.index} line(s) of text above the column names.")
    return sheet
