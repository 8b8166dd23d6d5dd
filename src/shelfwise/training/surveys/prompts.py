"""Stored prompts against the log: dense ids, scores, and what the user did with the item."""

from collections.abc import Mapping

import polars as pl

from shelfwise.core.arrays import NONE
from shelfwise.core.durations import DAY, WEEK
from shelfwise.core.ids import fingerprints
from shelfwise.core.progress import notices
from shelfwise.core.questions import SurveyConfig, SurveyQuestion
from shelfwise.evaluation.totals import numbered
from shelfwise.snapshot.ledger import Ledger, dense
from shelfwise.training.surveys.others import others_near

MOST_PROMPTS = 200_000  # the latest are learned from
DID = "did_"  # then a type of event
FOLDS = 5  # by person
IS_WITHHELD = pl.col("fold") == FOLDS - 1  # from every fit and every choice, always


def prompts_in(ledger: Ledger, stored: pl.DataFrame | None, config: SurveyConfig) -> pl.DataFrame | None:
    """None if there are none about known items. Thumbs are no answers, so they never count."""
    if stored is None or stored.is_empty():
        return None
    questions = config.all_questions()
    rows = stored.filter(pl.col("timestamp") < ledger.until).with_columns(
        variant=dense(pl.col("item_id"), ledger.items["item_id"])
    )
    rows = _without(rows, pl.col("variant") == NONE, "neither the catalog nor the log has their item")
    rows = _without(rows, ~pl.col("question").is_in(list(questions)), "their question is not in the config")
    rows = _without(rows, pl.col("timestamp") < ledger.since, "memory.events loads no events so old")
    rows = ledger.store.with_owners(rows.tail(MOST_PROMPTS).lazy()).collect()
    if rows.is_empty():
        return None
    people = fingerprints(rows["user_id"].fill_null(rows["session_id"]))
    rows = rows.with_columns(
        score=_scores(rows, questions),
        names_faults=pl.col("question").is_in([name for name, own in questions.items() if own.names_faults]),
        user=dense(pl.col("user_id"), ledger.users["user_id"]),
        session=pl.when(pl.col("user_id").is_null()).then("session_id"),
        item=ledger.items["_product"].gather(rows["variant"]),
        person=numbered(people),
        fold=people % FOLDS,
        screen=pl.int_range(pl.len()),
    )
    return _with_others(_with_acts(rows, ledger.events), ledger.events)


def _without(rows: pl.DataFrame, condition: pl.Expr, why: str) -> pl.DataFrame:
    if count := rows.select(condition.sum()).item():
        notices.warning(f"{count:,} of {rows.height:,} survey prompts are left out: {why}.")
    return rows.remove(condition)


def _scores(rows: pl.DataFrame, questions: Mapping[str, SurveyQuestion]) -> pl.Series:
    """An answer to other words, or on another scale, keeps the score that it had then."""
    versions = {name: own.version for name, own in questions.items()}
    scores = [
        questions[name].score_of(answer) if answer and version == versions[name] else score
        for name, version, answer, score in rows["question", "version", "answer", "score"].rows()
    ]
    return pl.Series(scores, dtype=pl.Float64)


def _with_others(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """An item that the user did something with is set against others that they did something with."""
    theirs = events.join(rows, on=["user", "session"], how="semi", nulls_equal=True)
    dealings = theirs.group_by("user", "session", "item", day=pl.col("time") // DAY).agg(began=pl.min("time"))
    has_acted = pl.any_horizontal(False, pl.selectors.starts_with(DID))
    return rows.with_columns(others=pl.when(has_acted).then(others_near(rows, dealings)))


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
