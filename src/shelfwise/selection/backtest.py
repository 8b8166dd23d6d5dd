"""The backtest: for each held-out period, train on what came before, and score what came in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from shelfwise.core.durations import describe_duration
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.engine.config import Config
from shelfwise.evaluation.bootstrap import mean_intervals
from shelfwise.evaluation.periods import outcomes_in
from shelfwise.ranking.baselines import BASELINES
from shelfwise.selection.contenders import CONFIG, TOO_LITTLE, Past, Side, caveats_of
from shelfwise.selection.held_out import held_out_periods, how_to_lengthen
from shelfwise.selection.reports import Report
from shelfwise.selection.scoring import Scores, sampled, score_engine
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.log import log_of
from shelfwise.snapshot.plan import fit_plan
from shelfwise.store.models import RULES

MODEL = "shelfwise"


@dataclass(frozen=True)
class Backtest(Report):
    horizon: str
    periods: pl.DataFrame  # start, end, users, learned
    metrics: pl.DataFrame  # model, metric, value; and for a baseline: lead, low, high (shelfwise less it)
    sources: pl.DataFrame  # source, recall, and `alone`, the recall that no other source gives
    notes: list[str]


def backtest(
    ledger: Ledger, config: Config, models: Path, periods: int, top: int, progress: Progress
) -> Backtest:
    whole = fit_plan(ledger, config.learning)
    log = log_of(ledger.events, whole)
    scores: dict[str, list[Scores]] = {name: [] for name in (MODEL, RULES, *BASELINES)}
    held_out = []
    for period in held_out_periods(ledger, log, whole, periods):
        outcomes = outcomes_in(log, period)
        if not len(outcomes.users):
            continue
        past, users = Past(ledger, period.start, whole, config, models, progress), sampled(outcomes.users)
        contenders = {name: past.contender(Side(CONFIG if name == MODEL else name)) for name in scores}
        with progress.task("Scoring held-out users", len(contenders)) as advance:
            for name, own in contenders.items():
                scores[name].append(score_engine(own.engine, users, outcomes, own.page, top))
                advance(1)
        held_out.append((period.start, period.end, len(users), contenders[MODEL].origin != TOO_LITTLE))
    if not held_out:
        raise InputError(
            f"A backtest needs known users' {whole.target} events both in the log's last "
            f"{describe_duration(whole.horizon)} and before. "
            f"{how_to_lengthen(ledger)}, or set a shorter learning.horizon."
        )
    moment = pl.Datetime("us", "UTC")
    return Backtest(
        horizon=describe_duration(whole.horizon),
        periods=pl.DataFrame(
            held_out, {"start": moment, "end": moment, "users": int, "learned": bool}, orient="row"
        ),
        metrics=pl.concat(
            [_summary(name, own, scores[MODEL]) for name, own in scores.items()], how="diagonal"
        ),
        sources=pl.concat(period.sources for period in scores[MODEL])
        .group_by("source", maintain_order=True)
        .mean()
        .filter((pl.col("recall") > 0) | (pl.col("source") == "all")),
        notes=caveats_of(contenders.values()),
    )


def _summary(name: str, own: list[Scores], model: list[Scores]) -> pl.DataFrame:
    theirs, ours = (pl.concat(period.by_user for period in scores) for scores in (own, model))
    users, theirs = theirs["user"].to_numpy(), theirs.drop("user")
    summary = pl.DataFrame({"model": name, "metric": theirs.columns, "value": theirs.mean().row(0)})
    if name != MODEL:
        leads = (ours.drop("user") - theirs).to_numpy()
        low, high = mean_intervals(leads, users)
        summary = summary.with_columns(lead=leads.mean(axis=0), low=low, high=high).fill_nan(None)
    coverage = {"model": name, "metric": "coverage", "value": np.mean([period.coverage for period in own])}
    return pl.concat([summary, pl.DataFrame([coverage])], how="diagonal")
