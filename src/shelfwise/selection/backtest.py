"""The backtest: for each held-out period, train on what came before, and score what came in it."""

from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from shelfwise.candidates.business import policy_of
from shelfwise.candidates.occasion import Occasion
from shelfwise.core.durations import MINUTE, describe_duration
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.bootstrap import mean_intervals
from shelfwise.evaluation.periods import last_periods, outcomes_in
from shelfwise.ranking.baselines import BASELINE_LIMITS, BASELINES
from shelfwise.ranking.model import Model, Recipe, rules_model
from shelfwise.selection.scoring import Scores, score_engine
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.log import log_of
from shelfwise.snapshot.plan import fit_plan
from shelfwise.snapshot.snapshot import shop_of, snapshot_of
from shelfwise.store.models import RULES
from shelfwise.training.trainer import train

MODEL = "shelfwise"
MOST_USERS = 20_000  # in a period; more would narrow the intervals by little


@dataclass(frozen=True)
class Backtest:
    horizon: str
    periods: pl.DataFrame  # start, end, users, learned
    metrics: pl.DataFrame  # model, metric, value; and for a baseline: lead, low, high (shelfwise less it)
    sources: pl.DataFrame  # source, recall, and `alone`, the recall that no other source gives


def backtest(ledger: Ledger, config: Config, periods: int, top: int, progress: Progress) -> Backtest:
    whole = fit_plan(ledger, config.learning)
    log = log_of(ledger.events, whole)
    # Only what is predicted comes from the whole log. The rest of the plan is fitted to each period's past.
    learning = msgspec.structs.replace(
        config.learning, target=whole.target, horizon=f"{whole.horizon // MINUTE}m"
    )
    scores: dict[str, list[Scores]] = {name: [] for name in (MODEL, RULES, *BASELINES)}
    held_out = []
    for period in reversed(last_periods(log.times, whole.horizon, periods)):
        past, outcomes = ledger.before(period.start), outcomes_in(log, period)
        if not len(outcomes.users) or whole.target not in past.events["type"]:
            continue
        shop = shop_of(past, fit_plan(past, learning))
        learned, rules = train(shop, config, progress).model, rules_model(config.rules, shop.plan)
        contenders = {MODEL: learned or rules, RULES: rules}
        contenders |= {
            name: Model(name, Recipe(shop.plan, BASELINE_LIMITS), own) for name, own in BASELINES.items()
        }
        snapshot = snapshot_of(shop, period.start)
        users = outcomes.users[:: len(outcomes.users) // MOST_USERS + 1]
        policy, scoring = policy_of(config.business, lambda: ledger.items, period.start), config.scoring
        occasion = Occasion(
            period.start, policy, scoring.feedback, shop.offers_at(period.start), scoring.venues
        )
        with progress.task("Scoring held-out users", len(contenders)) as advance:
            for name, model in contenders.items():
                scores[name].append(
                    score_engine(Engine(snapshot, model, occasion), users, outcomes, config.pages, top)
                )
                advance(1)
        held_out.append((period.start, period.end, len(users), learned is not None))
    if not held_out:
        raise InputError(
            f"A backtest needs known users' {whole.target} events both in the log's last "
            f"{describe_duration(whole.horizon)} and before. Import more, or set a shorter learning.horizon."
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
    )


def _summary(name: str, own: list[Scores], model: list[Scores]) -> pl.DataFrame:
    theirs, ours = (pl.concat(period.by_user for period in scores) for scores in (own, model))
    users, theirs = theirs["user"].to_numpy(), theirs.drop("user")
    summary = pl.DataFrame({"model": name, "metric": theirs.columns, "value": theirs.mean().row(0)})
    if name != MODEL:
        leads = (ours.drop("user") - theirs).to_numpy()
        low, high = mean_intervals(leads, users)
        summary = summary.with_columns(lead=leads.mean(axis=0), low=low, high=high)
    coverage = {"model": name, "metric": "coverage", "value": np.mean([period.coverage for period in own])}
    return pl.concat([summary, pl.DataFrame([coverage])], how="diagonal")
