"""One engine, scored against the impressions of one period."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Floats
from shelfwise.core.events import BAD_OUTCOMES
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.gauc import group_aucs
from shelfwise.snapshot.impressions import LABEL, is_positive
from shelfwise.training.head_examples import slates_seen
from shelfwise.training.since import Since


class Predicted(NamedTuple):
    impressions: pl.DataFrame
    values: Floats
    in_first_slot: dict[str, Floats]  # what the engine ranks by
    as_shown: dict[str, Floats]  # with the slot that each really had

    def aucs(self, action: str, by: str) -> pl.DataFrame:
        """user, numerator and denominator for each group. With no head for the action, the value stands in.

        The slot is held still: it would tell much about a click, and nothing about the model.
        """
        scores = self.in_first_slot.get(action, -self.values if action in BAD_OUTCOMES else self.values)
        rows = self.impressions.with_columns(score=scores).drop_nulls(LABEL + action)
        rows = rows.with_columns(user=viewer())
        labels = rows.select(is_positive(action)).to_series().to_numpy()
        aucs = group_aucs(labels, rows["score"].to_numpy(), rows[by].to_numpy())
        viewers = rows.group_by(group=by).agg(viewer=pl.first("user")).sort("group")
        users = viewers.filter(pl.col("group").is_in(pl.Series(aucs.groups).implode()))["viewer"]
        return pl.DataFrame(
            {"user": users, "numerator": aucs.totals.numerators, "denominator": aucs.totals.denominators}
        )


def viewer() -> pl.Expr:
    """The user or the session. A guest with neither is someone else on each screen."""
    return (
        pl.when(pl.col("person") == NONE).then(-(2**32) - pl.col("screen").cast(pl.Int64)).otherwise("person")
    )


def predict(engine: Engine, impressions: pl.DataFrame, since: Since) -> Predicted:
    rows, values, first, shown = [], [], [], []
    for own, slate in slates_seen(engine, impressions, since):
        rows.append(own)
        shown.append(engine.model.scorer.heads(slate) if engine.model.recipe.plan.heads else {})
        slate.shown_at = None
        ranking = engine.score(slate)
        values.append(ranking.values)
        first.append(ranking.heads)

    def stacked(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
        return {
            name: np.concatenate([part[name] for part in parts]) for name, _ in engine.model.recipe.plan.heads
        }

    return Predicted(pl.concat(rows), np.concatenate(values), stacked(first), stacked(shown))
