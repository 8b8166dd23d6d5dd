"""The engine's answers as users get them: string ids and words."""

import numpy as np
import polars as pl

from shelfwise.core.arrays import Table
from shelfwise.engine.shown import Shown
from shelfwise.pages.row_kinds import ROW_KINDS
from shelfwise.pages.wording import Wording


def list_frame(shown: Table[Shown], user_ids: pl.Series, wording: Wording) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "user_id": user_ids.gather(shown["request"]),
            "rank": shown["position"] + 1,
            "item_id": wording.item_ids.gather(shown["variant"]),
            "score": shown["score"],
            "reason": wording.reasons(shown["reason"], shown["detail"]),
        }
    )


def page_frame(shown: Table[Shown], user_ids: pl.Series, wording: Wording) -> pl.DataFrame:
    begins_row = shown["position"] == 0
    rows, row_of = shown.take(np.flatnonzero(begins_row)), begins_row.cumsum(dtype=np.uint32) - 1
    by_row = pl.DataFrame(
        {
            "row_kind": pl.Series(list(ROW_KINDS)).gather(rows["kind"]),
            "row_key": wording.row_keys(rows["kind"], rows["key"]),
            "row_title": wording.row_titles(rows["kind"], rows["key"]),
        }
    )
    slots = list_frame(shown, user_ids, wording).with_columns(row=shown["row"], position=shown["position"])
    return slots.hstack(by_row[row_of]).select(
        "user_id", "row", "position", "item_id", *by_row.columns, "score", "reason"
    )
