"""The engine's answers as users get them: string ids and words."""

import numpy as np
import polars as pl

from shelfwise.core.arrays import Table
from shelfwise.engine.shown import PART_PREFIX, Shown
from shelfwise.pages.row_kinds import ROW_KINDS
from shelfwise.pages.wording import Wording, reason_codes, spell_column, title_codes


def list_frame(shown: Table[Shown], user_ids: pl.Series, wording: Wording, model_id: str) -> pl.DataFrame:
    columns = {
        "user_id": user_ids.gather(shown["request"]),
        "rank": shown["position"] + 1,
        "item_id": wording.item_ids.gather(shown["variant"]),
        "score": shown["score"],
        "reason": spell_column(wording.reasons, shown["reason"], shown["detail"]),
        "match": shown["match"],
    }
    parts = {
        name: shown[name] for name in np.asarray(shown).dtype.names or () if name.startswith(PART_PREFIX)
    }
    if not parts:
        return pl.DataFrame(columns)
    return pl.DataFrame(columns).with_columns(
        model=pl.lit(model_id), reason_codes=reason_codes(shown["reasons"]), **parts
    )


def page_frame(shown: Table[Shown], user_ids: pl.Series, wording: Wording, model_id: str) -> pl.DataFrame:
    begins_row = shown["position"] == 0
    rows, row_of = shown.take(np.flatnonzero(begins_row)), begins_row.cumsum(dtype=np.uint32) - 1
    by_row = pl.DataFrame(
        {
            "row_kind": pl.Series(list(ROW_KINDS)).gather(rows["kind"]),
            "row_key": spell_column(wording.row_keys, rows["kind"], rows["key"]),
            "row_title": spell_column(
                wording.row_titles, title_codes(rows["kind"], rows["key_untaken"]), rows["key"]
            ),
        }
    )
    slots = list_frame(shown, user_ids, wording, model_id).drop("rank").hstack(by_row[row_of])
    first = ["user_id", "row", "position", "item_id", *by_row.columns]
    return slots.with_columns(row=shown["row"], position=shown["position"]).select(*first, pl.exclude(first))
