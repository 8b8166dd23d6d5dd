"""The periods that are held out, and the sides as they stood when each began."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from shelfwise.core.errors import InputError
from shelfwise.core.settings import require_one_of
from shelfwise.engine.config import Config
from shelfwise.evaluation.periods import Outcomes, Period, last_periods, outcomes_in
from shelfwise.ranking.rules import ScoringConfig
from shelfwise.selection.contenders import Contender, Past, Side
from shelfwise.selection.plans import GAUC, EvaluationPlan
from shelfwise.snapshot.impressions import impressions_of
from shelfwise.snapshot.ledger import EVER, Ledger
from shelfwise.snapshot.log import Log, log_of
from shelfwise.snapshot.plan import Plan, fit_plan

TOO_SHORT = "The log is too short to hold a period out. {}, or set a shorter learning.horizon."


class HeldOut(NamedTuple):
    outcomes: Outcomes
    log: Log
    period: Period
    impressions: pl.DataFrame | None
    actions: tuple[str, ...]


def how_to_lengthen(ledger: Ledger) -> str:
    return "Import more" if ledger.since == EVER else "Raise memory.events"


def held_out_periods(ledger: Ledger, log: Log, whole: Plan, count: int) -> list[Period]:
    """Of the last periods, those with something to learn from before them. Oldest first."""
    periods = reversed(last_periods(log.times, whole.horizon, count))
    return [own for own in periods if whole.target in ledger.before(own.start).events["type"]]


def contended(
    ledger: Ledger,
    config: Config,
    plan: EvaluationPlan,
    past_at: Callable[[int, Plan], Past],
    sides: Sequence[tuple[Side, ScoringConfig | None]],
) -> Iterator[tuple[list[Contender], HeldOut]]:
    """For each held-out period, oldest first."""
    whole = fit_plan(ledger, config.learning)
    log = log_of(ledger.events, whole)
    page = {"rows": plan.rows, "cols": plan.cols, "min_length": plan.min_length}
    read = {}
    if not (periods := held_out_periods(ledger, log, whole, plan.periods)):
        raise InputError(TOO_SHORT.format(how_to_lengthen(ledger)))
    for period in periods:
        past = past_at(period.start, whole)
        contenders = [past.contender(side, scoring, **page) for side, scoring in sides]
        context = tuple(
            sorted({own.name for side in contenders for own in side.engine.model.recipe.plan.context})
        )
        if context not in read:
            read[context] = impressions_of(ledger, replace(config.labels, context=context))
        within = pl.col("asked_at").is_between(period.start, period.end, closed="left")
        seen, actions = (own.table.filter(within), own.actions) if (own := read[context]) else (None, ())
        if plan.metric.startswith(GAUC) and actions:
            require_one_of(actions, plan.metric.removeprefix(GAUC), "action")
        yield contenders, HeldOut(outcomes_in(log, period), log, period, seen, actions)
