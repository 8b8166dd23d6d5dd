"""A file that names users, such as the recipients of a mailing."""

from functools import partial

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.columns import ColumnMap
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.reading import Source, read_source
from shelfwise.ingest.rejects import summarise


def read_user_ids(source: Source, options: ImportOptions) -> pl.Series:
    """The ids in the file's order, read as an import reads them. Nobody is dropped in silence."""
    column_map, parts = ColumnMap({}, options.saved_columns), []
    for sheet in read_source(source, "users", partial(column_map.header_score, "users"), options.encoding):
        fields = Fields(sheet, column_map.recognise(sheet, "users"), options)
        parts.append(fields.require("user_id", fields.ids("user_id")))
        if problems := summarise(sheet.rejections()):
            raise InputError(
                "\n  ".join([f"{sheet.name} has rows that name no user. Mend or remove them.", *problems])
            )
    return pl.concat(parts).rename("user_id")
