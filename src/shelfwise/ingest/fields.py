"""A sheet read by role. Each reading gives a typed column, and rejects the rows that it cannot read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.columns import Roles
from shelfwise.ingest.names import PLURAL_ATTRIBUTES, PROSE_ATTRIBUTES, simplified
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.sheet import Sheet
from shelfwise.ingest.values.ids import parse_ids
from shelfwise.ingest.values.labels import parse_labels
from shelfwise.ingest.values.numbers import parse_flags, parse_numbers
from shelfwise.ingest.values.text import AmbiguousValueError, as_text, is_missing
from shelfwise.ingest.values.times import parse_times


@dataclass
class Fields:
    sheet: Sheet
    roles: Roles
    options: ImportOptions

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def __getitem__(self, role: str) -> pl.Series:
        return self.sheet.cells[self.roles[role]]

    def ids(self, role: str) -> pl.Series:
        ids, faults = parse_ids(self[role])
        for fault, rows in faults.items():
            self.sheet.reject(rows, f"the id in {self.roles[role]!r} {fault}")
        return ids

    def numbers(self, cells: pl.Series) -> pl.Series:
        usual = not self.sheet.may_use_decimal_comma
        return self.read(
            cells, "a number", lambda: parse_numbers(cells, self.options.decimal, point_is_usual=usual)
        )

    def chances(self, cells: pl.Series) -> pl.Series:
        chances = self.numbers(cells)
        reason = f"{cells.name!r} is not a probability above 0 and at most 1"
        self.sheet.reject(~chances.is_between(0, 1, closed="right"), reason)
        return chances

    def times(self, cells: pl.Series, may_be_old: bool = False) -> pl.Series:
        return self.read(cells, "a date or a time", lambda: parse_times(cells, self.options, may_be_old))

    def flags(self, cells: pl.Series) -> pl.Series:
        return self.read(cells, "yes or no", lambda: parse_flags(cells))

    def labels(self, cells: pl.Series) -> pl.Series:
        name = simplified(cells.name)
        return parse_labels(cells, is_plural=name in PLURAL_ATTRIBUTES, is_prose=name in PROSE_ATTRIBUTES)

    def require(self, role: str, values: pl.Series) -> pl.Series:
        self.sheet.reject(values.is_null(), f"{self.roles[role]!r} is empty")
        return values

    def others(self, consumed: Collection[str], reserved: Collection[str]) -> dict[str, pl.Series]:
        """The columns that play none of the `consumed` roles, by the names to store them under."""
        used = {self.roles[role] for role in consumed if role in self}
        others = {}
        for column in self.sheet.cells:
            if column.name not in used:
                name = f"original{column.name}" if column.name.startswith("_") else column.name
                while name in reserved or name in others:
                    name += "_original"
                others[name] = column
        return others

    def read(self, cells: pl.Series, expected: str, parse: Callable[[], pl.Series]) -> pl.Series:
        try:
            values = parse()
        except AmbiguousValueError as error:
            line = self.sheet.lines.filter(as_text(cells) == error.value)[0]
            raise InputError(
                f"{self.sheet.name}, line {line}: {error.value!r} in {cells.name!r} {error}"
            ) from error
        if values.null_count() > cells.null_count():
            self.sheet.reject(values.is_null() & ~is_missing(cells), f"{cells.name!r} is not {expected}")
        return values
