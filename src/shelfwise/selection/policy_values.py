"""What a side would have earned for each impression, from logs of other pages and their probabilities."""

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, owners_of
from shelfwise.engine.engine import top_of
from shelfwise.evaluation.action_means import fit_action_means
from shelfwise.evaluation.intervals import Interval
from shelfwise.evaluation.off_policy import doubly_robust, ips, snips
from shelfwise.evaluation.support import Logs, Refusal
from shelfwise.selection.contenders import Contender
from shelfwise.selection.seen_scores import viewer
from shelfwise.snapshot.impressions import LABEL
from shelfwise.training.head_examples import screens_seen
from shelfwise.training.since import Since

MOST_SCREENS = 50_000


def choices(contender: Contender, impressions: pl.DataFrame, since: Since) -> pl.DataFrame:
    """The impressions whose slots the side would have filled, with the item that it would have `chosen`.

    A slot with no row is a place in a list. Its first place is the lowest in the log, 0 or 1.
    """
    engine, parts = contender.engine, []
    impressions = impressions.with_columns(
        pl.col("position") - pl.min("position").fill_null(0).clip(0, 1)
    ).with_columns(pl.col("position").fill_null(0), pl.col("row").fill_null(NONE))
    every = impressions["screen"].n_unique() // MOST_SCREENS + 1
    for rows, requests, starts in screens_seen(
        engine.model.recipe.plan, impressions.filter(pl.col("screen") % every == 0), since
    ):
        ranking, slots = engine.rank(requests, engine.page_candidates(contender.page)), []
        if (rows["row"] != NONE).any():
            slots.append(engine.compose(ranking, contender.page))
        if (rows["row"] == NONE).any():
            slots.append(listed := top_of(ranking, rows.select(pl.max("position")).item() + 1))
            listed["row"] = NONE
        chosen = pl.concat(
            pl.DataFrame(
                {name: own[name] for name in ("request", "row", "position")} | {"chosen": own["item"]}
            )
            for own in slots
        )
        parts.append(
            rows.with_columns(request=owners_of(starts)).join(
                chosen, on=["request", "row", "position"], maintain_order="left"
            )
        )
    return pl.concat(parts)


def estimates(rows: pl.DataFrame, action: str) -> dict[str, Interval | Refusal]:
    """`rows` are from `choices`. An item that the logs never show is taken to be one that they could not."""
    rows = rows.drop_nulls(LABEL + action)
    logged, chosen, rewards = (rows[name].to_numpy() for name in ("item", "chosen", LABEL + action))
    clusters, probabilities = rows.select(viewer()).to_series().to_numpy(), rows["probability"].to_numpy()
    unsupported = np.count_nonzero(~np.isin(chosen, logged)) / max(rows.height, 1)
    logs = Logs(rewards, probabilities, (logged == chosen).astype(np.float64), unsupported, clusters)
    means = fit_action_means(logged, rewards, int(np.append(logged, chosen).max(initial=0)) + 1, clusters)
    return {
        "ips": ips(logs),
        "snips": snips(logs),
        "doubly_robust": doubly_robust(logs, means.of(logged), means.of(chosen)),
    }
