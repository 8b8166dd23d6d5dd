"""What the user can say about an import where the files do not speak for themselves."""

import codecs
from collections.abc import Mapping
from typing import Literal

import msgspec
import polars as pl

from shelfwise.core.errors import InputError


class ImportOptions(msgspec.Struct, frozen=True):
    columns: Mapping[str, str] = {}
    """--map ROLE=COLUMN. A role may name its table (`items.item_id`); an empty column turns it off."""
    saved_columns: Mapping[str, str] = {}
    """The same, from an earlier import: they apply where a file has the column."""
    type: str | None = None
    """--type: the event type of rows that do not state one."""
    type_names: Mapping[str, str] = {}
    """--map-type THEIRS=OURS."""
    extra_types: tuple[str, ...] = ()
    """Event types that the config adds to the built-in ones."""
    date_order: Literal["dmy", "mdy"] | None = None
    """--date-order: how to read 03/04/2024."""
    timezone: str = "UTC"
    """--timezone: the zone of times that state none."""
    decimal: Literal[".", ","] | None = None
    """--decimal: how to read 1,234."""
    encoding: str = "utf-8"
    """--encoding: of text files."""

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order is {self.date_order!r}. It must be dmy or mdy.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. It must be '.' or ','.")
        try:
            "a".encode(codecs.lookup(self.encoding).name)
        except (LookupError, ValueError) as error:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Usual ones are utf-8, cp1252 and utf-16."
            ) from error
        try:
            pl.Series(dtype=pl.Datetime).dt.replace_time_zone(self.timezone)
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"--timezone {self.timezone!r} is unknown. Give a name such as Europe/Berlin or UTC."
            ) from error
