"""Two sides on the same held-out periods, judged by a plan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from shelfwise.core.durations import iso
from shelfwise.core.errors import InputError
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.core.settings import require_one_of
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.calibration import reliability
from shelfwise.evaluation.intervals import Comparison
from shelfwise.evaluation.periods import last_periods, outcomes_in
from shelfwise.evaluation.power import paired_power
from shelfwise.evaluation.slices import compare_slices
from shelfwise.evaluation.support import Refusal
from shelfwise.evaluation.totals import Totals, numbered
from shelfwise.ranking.rules import ScoringConfig
from shelfwise.selection.contenders import Contender, Past, Side
from shelfwise.selection.measuring import HeldOut, Measured, measure
from shelfwise.selection.plans import GAUC, TAKEN, EvaluationPlan, Outcome
from shelfwise.selection.policy_values import estimates
from shelfwise.selection.reports import Report
from shelfwise.selection.slicing import item_slices, user_slices
from shelfwise.snapshot.impressions import impressions_of
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.log import log_of
from shelfwise.snapshot.plan import Plan, fit_plan

SIDES = ("baseline", "challenger")
_FIGURES = dict.fromkeys([*SIDES, "difference", "low", "high"], pl.Float64)
TOO_SHORT = "The log is too short to hold a period out. Import more, or set a shorter learning.horizon."
_NO_PROBABILITIES = "No impression of the period has both a logged probability and the plan's reward."


@dataclass(frozen=True)
class Evaluation(Report):
    plan: EvaluationPlan
    power: str
    outcome: Outcome
    verdict: str
    flags: list[str]  # why the difference may not be the models' own
    periods: pl.DataFrame  # start, end, and where each side's model came from
    metrics: pl.DataFrame  # metric, baseline, challenger, and their difference with its low and high
    slices: pl.DataFrame  # slice, label, metric, users, the same, and is_harmed
    calibration: pl.DataFrame  # side, head, error, and for each bin: rows, predicted, observed
    off_policy: pl.DataFrame  # side, estimator, value, low, high, refusal


def compare(
    ledger: Ledger,
    config: Config,
    models: Path,
    plan: EvaluationPlan,
    progress: Progress,
    scorings: Sequence[ScoringConfig | None] = (None, None),
    as_stored: bool = False,
) -> Evaluation:
    measured: dict[str, list[Measured]] = {side: [] for side in SIDES}
    periods, pairs = [], []
    flags: dict[str, None] = {}
    lacks: dict[str, None] = {}
    past_at = partial(Past, ledger, config=config, models=models, progress=progress, as_stored=as_stored)
    sides = [
        (Side.parse(own), scoring)
        for own, scoring in zip((plan.baseline, plan.challenger), scorings, strict=True)
    ]
    for contenders, held_out in contended(ledger, config, plan, past_at, sides):
        with progress.task("Scoring held-out users", len(SIDES)) as advance:
            for side, contender in zip(SIDES, contenders, strict=True):
                measured[side].append(measure(contender, held_out, plan))
                advance(1)
        first, second = contenders
        flags |= {name: None for name, own in first.eligibility.items() if own != second.eligibility[name]}
        lacks |= dict.fromkeys(filter(None, (first.lacks, second.lacks)))
        periods.append((*map(iso, held_out.period[1:]), first.origin, second.origin))
        pairs.append((first.engine, measured["baseline"][-1], measured["challenger"][-1]))
    if not periods:
        raise InputError(TOO_SHORT)
    before, after = (totals_of(pl.concat(own.rows for own in measured[side])) for side in SIDES)
    compared = paired_bootstrap(before, after) if before else {}
    of_users, of_items = sliced(pairs, ledger, plan)
    slices = pl.concat([of_users, of_items])
    # A page has only so many slots, so a model that finds more of some items must show fewer of others.
    harmed = (slices if plan.deciding_slices == "all" else of_users).filter("is_harmed")
    outcome, verdict = _judged(compared.get(plan.metric), harmed, plan, list(lacks))
    if flags:
        verdict += f" Not like for like: the sides differ in {', '.join(flags)}."
    figures = [
        (name, own.baseline.value, own.challenger.value, *own.difference) for name, own in compared.items()
    ]
    coverage = (
        pl.Series([own.coverage for own in measured[side]], dtype=pl.Float64).mean() for side in SIDES
    )
    return Evaluation(
        plan=plan,
        power=_power(before[plan.metric], after[plan.metric], plan)
        if plan.metric in before
        else "Nothing can be detected.",
        outcome=outcome,
        verdict=verdict,
        flags=list(flags),
        periods=pl.DataFrame(periods, ["start", "end", *SIDES], orient="row"),
        metrics=pl.DataFrame(
            [*figures, ("coverage", *coverage, None, None, None)],
            {"metric": pl.String, **_FIGURES},
            orient="row",
        ).fill_nan(None),
        slices=slices,
        calibration=_calibration(measured),
        off_policy=_off_policy(measured, plan.reward),
    )


def _judged(
    main: Comparison | None, harmed: pl.DataFrame, plan: EvaluationPlan, lacks: list[str]
) -> tuple[Outcome, str]:
    if main is None:
        needs = (
            "groups of impressions with and without the action"
            if plan.metric.startswith(GAUC)
            else "users who took something"
        )
        return "not enough data", f"Not enough data: {plan.metric} needs {needs}, and the periods have none."
    # What was judged in a model's place says nothing for it, or against it.
    outcome = "not enough data" if lacks else "fail" if harmed.height else plan.outcome_of(main)
    value, low, high = main.difference
    moved = f"moves by {value:+.4f} [{low:+.4f}, {high:+.4f}]" if low or high else "is the same on both sides"
    sentences = [f"{outcome.capitalize()}: {plan.metric} {moved}, and the rule is {plan.rule}.", *lacks]
    sentences += [
        f"It is worse beyond the margin for {name}: {label}."
        for name, label in harmed["slice", "label"].rows()
    ]
    return outcome, " ".join(sentences)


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
    for period in reversed(last_periods(log.times, whole.horizon, plan.periods)):
        if whole.target not in ledger.before(period.start).events["type"]:
            continue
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
        yield (
            contenders,
            HeldOut(outcomes_in(log, period), log, period, seen, actions),
        )


def totals_of(rows: pl.DataFrame) -> dict[str, Totals]:
    """For each metric, one entry for each user, with all their periods."""
    rows = rows.with_columns(user=numbered(rows["user"].to_numpy()))
    return {
        name: Totals(own["numerator"].to_numpy(), own["denominator"].to_numpy()).by_user(
            own["user"].to_numpy(), rows["user"].n_unique()
        )
        for (name,), own in rows.partition_by("metric", as_dict=True).items()
    }


def _power(before: Totals, after: Totals, plan: EvaluationPlan) -> str:
    measured = before.denominators != 0
    return paired_power(before.at(measured), after.at(measured)).sentence(
        before.measured, plan.effect * before.value
    )


def sliced(
    periods: Sequence[tuple[Engine, Measured, Measured]], ledger: Ledger, plan: EvaluationPlan
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The slices of users, and of items. Each period has the baseline's engine, and both sides' measures."""
    by_user, by_item = [], []
    for engine, baseline, challenger in periods:
        rows = baseline.rows.with_columns(theirs=challenger.rows["numerator"])
        by_user.append(
            rows.filter(metric=plan.metric).join(user_slices(engine, ledger), on="user", how="left")
        )
        by_item.append(rows.filter(metric=TAKEN).join(item_slices(engine, ledger), on="item", how="left"))
    return _slices(pl.concat(by_user, how="diagonal"), plan), _slices(
        pl.concat(by_item, how="diagonal"), plan
    )


def _slices(rows: pl.DataFrame, plan: EvaluationPlan) -> pl.DataFrame:
    found = []
    for name in rows.select(pl.selectors.string()).drop("metric").columns:
        own = rows.drop_nulls(name)
        ours, theirs = (
            Totals(own[column].to_numpy(), own["denominator"].to_numpy())
            for column in ("numerator", "theirs")
        )
        for label, users, before, after, difference in compare_slices(
            ours, theirs, own[name].to_numpy(), own["user"].to_numpy()
        ):
            is_harmed = bool(difference and difference.high < -plan.slice_margin * before)
            found.append(
                (name, label, own["metric"][0], users, before, after, *(difference or (None,) * 3), is_harmed)
            )
    schema = {
        **dict.fromkeys(["slice", "label", "metric"], pl.String),
        "users": pl.Int64,
        **_FIGURES,
        "is_harmed": pl.Boolean,
    }
    return pl.DataFrame(found, schema, orient="row")


def _calibration(measured: dict[str, list[Measured]]) -> pl.DataFrame:
    bins = []
    for side, periods in measured.items():
        for head in sorted({head for period in periods for head in period.chances}):
            rows = pl.concat(period.chances[head] for period in periods if head in period.chances)
            table = reliability(rows["observed"].to_numpy(), rows["predicted"].to_numpy())
            name = f"{head}, in seconds" if head == WATCH_TIME else head
            bins += [
                (side, name, table.error, *own)
                for own in zip(*(column.tolist() for column in table), strict=True)
            ]
    schema = {"side": str, "head": str, "error": float, "rows": int, "predicted": float, "observed": float}
    return pl.DataFrame(bins, schema, orient="row")


def _off_policy(measured: dict[str, list[Measured]], reward: str) -> pl.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for side, periods in measured.items():
        if not (chosen := [period.choices for period in periods if period.choices is not None]):
            rows.append((side, "all", None, None, None, _NO_PROBABILITIES))
            continue
        for name, own in estimates(pl.concat(chosen, how="diagonal"), reward).items():
            rows.append(
                (side, name, None, None, None, own.reason)
                if isinstance(own, Refusal)
                else (side, name, *own, None)
            )
    schema = {"side": str, "estimator": str, "value": float, "low": float, "high": float, "refusal": str}
    return pl.DataFrame(rows, schema, orient="row")
