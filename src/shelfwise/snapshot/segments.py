"""Users who share an attribute's value, and what they buy more of than others do."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Floats, Ints
from shelfwise.core.ids import Index, Prints, fingerprints, index_of
from shelfwise.snapshot.log import Log
from shelfwise.snapshot.plan import Plan

FOLLOWED_ITEMS = 4096  # beyond the best sellers, a segment's counts are noise
SHRINK = 5.0


class Audience(NamedTuple):
    labels: pl.DataFrame  # user_id, by user
    ids: Index
    segments: Ints  # [user, attribute]; NONE where unknown, and in a last row for unknown users
    names: Prints  # by segment: of its attribute and value

    def find(self, user_id: str) -> int:
        """The user's dense number, or NONE. People may choose their ids, so a fingerprint is not trusted."""
        candidates = self.ids.all_of(fingerprints([user_id])[0]).tolist()
        return next((user for user in candidates if self.labels.item(user, 0) == user_id), NONE)


class Leanings(NamedTuple):
    columns: Ints  # by item: its column in `lift`, or NONE
    lift: Floats  # [segment, column]: its sales against what its size predicts; NONE finds a 1


def audience_of(users: pl.DataFrame, plan: Plan) -> Audience:
    segments = np.full((users.height + 1, len(plan.user_attributes)), NONE, np.int32)
    names: list[str] = []
    for place, name in enumerate(plan.user_attributes):
        names += [f"{name}\0\0{own}" for own in users[name].list.first().drop_nulls().unique().sort()]
        values = users[name].list.first().rank("dense").cast(pl.Int32) + int(segments.max())
        segments[:-1, place] = values.fill_null(NONE).to_numpy()
    return Audience(users.select("user_id"), index_of(users["user_id"]), segments, fingerprints(names))


def leanings_of(recent: Log, audience: Audience, popular: Ints) -> Leanings:
    followed = popular[:FOLLOWED_ITEMS]
    columns = np.full(len(popular), NONE, np.int32)
    columns[followed] = np.arange(len(followed))
    shape = (audience.segments.max(initial=NONE) + 2, len(followed) + 1)
    column = columns[recent.events["item"]]
    counted = (column != NONE) & (recent.events["grade"] > 0)
    column, users = column[counted], recent.users[counted]
    lift = np.ones(shape, np.float32)
    for by_user in audience.segments.T:
        segment = by_user[users]
        known = segment != NONE
        cells = segment[known].astype(np.int64) * shape[1] + column[known]
        sold = np.bincount(cells, minlength=lift.size).reshape(shape)
        expected = np.outer(sold.sum(axis=1), sold.sum(axis=0)) / max(len(cells), 1)
        lift *= (sold + SHRINK) / (expected + SHRINK)
    return Leanings(columns, lift)
