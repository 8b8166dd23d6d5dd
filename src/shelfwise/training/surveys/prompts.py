"""Stored prompts against the log: dense ids, scores, and what the user did with the item."""

import polars as pl

from shelfwise.core.arrays import NONE
from shelfwise.core.durations import DAY, WEEK
from shelfwise.core.ids import fingerprints
from shelfwise.core.questions import SurveyConfig
from shelfwise.evaluation.totals import numbered
from shelfwise.snapshot.ledger import Ledger, dense

MOST_PROMPTS = 200_000  # the latest are learned from
DID = "did_"  # then a type of event
FOLDS = 5  # by person
IS_WITHHELD = pl.col("fold") == FOLDS - 1  # from every fit and every choice, always


def prompts_in(ledger: Ledger, stored: pl.DataFrame | None, config: SurveyConfig) -> pl.DataFrame | None:
    """None if there are none about known items. Thumbs are no answers, so they never count."""
    if stored is None or stored.is_empty():
        return None
    questions, owners = config.all_questions(), ledger.store.merges().select("session_id", owner="user_id")
    rows = (
        stored.with_columns(variant=dense(pl.col("item_id"), ledger.items["item_id"]))
        .filter(
            pl.col("timestamp") < ledger.until,
            pl.col("question").is_in(list(questions)),
            pl.col("variant") != NONE,
        )
        .tail(MOST_PROMPTS)
        .join(owners, on="session_id", how="left", maintain_order="left")
        .with_columns(user_id=pl.coalesce("user_id", "owner"))
    )
    if rows.is_empty():
        return None
    scores = [own and questions[name].score_of(own) for name, own in rows["question", "answer"].rows()]
    people = fingerprints(rows["user_id"].fill_null(rows["session_id"]))
    rows = rows.with_columns(
        score=pl.Series(scores, dtype=pl.Float64),
        names_faults=pl.col("question").is_in([name for name, own in questions.items() if own.names_faults]),
        user=dense(pl.col("user_id"), ledger.users["user_id"]),
        session=pl.when(pl.col("user_id").is_null()).then("session_id"),
        item=ledger.items["_product"].gather(rows["variant"]),
        person=numbered(people),
        fold=people % FOLDS,
        screen=pl.int_range(pl.len()),
    )
    return _with_acts(rows, ledger.events)


def _with_acts(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """`began` is before the user's own dealings with the item, which a candidate has not had yet."""
    time, asked, keys = pl.col("time"), pl.col("timestamp"), ["user", "session", "item"]
    known = rows.filter((pl.col("user") != NONE) | pl.col("session").is_not_null())
    acts = known.select(*keys, "screen", "timestamp").join(
        events.select(*keys, "time", "type"), on=keys, nulls_equal=True
    )
    last = time.filter(time.is_between(asked - WEEK, asked)).max().over("screen").fill_null(asked)
    types = sorted(events["type"].unique())
    acts = (
        acts.filter(time.is_between(last - DAY, asked + DAY))
        .group_by("screen")
        .agg(time.min(), **{DID + own: (pl.col("type") == own).any() for own in types})
    )
    rows = rows.join(acts, on="screen", how="left", maintain_order="left")
    return rows.with_columns(
        pl.selectors.starts_with(DID).fill_null(False), began=pl.min_horizontal(time, asked)
    ).drop("time")
