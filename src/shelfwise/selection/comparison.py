"""Two sides on the same held-out periods, judged by a plan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from shelfwise.core.durations import iso
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.engine.config import Config
from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.calibration import reliability
from shelfwise.evaluation.intervals import Comparison
from shelfwise.evaluation.power import paired_power
from shelfwise.evaluation.support import Refusal
from shelfwise.evaluation.totals import Totals
from shelfwise.ranking.rules import ScoringConfig
from shelfwise.selection.contenders import Past, Side, caveats_of
from shelfwise.selection.held_out import contended
from shelfwise.selection.measuring import Measured, measure, totals_of
from shelfwise.selection.plans import GAUC, EvaluationPlan, Outcome
from shelfwise.selection.policy_values import estimates
from shelfwise.selection.reports import COMPARED, SIDES, Report
from shelfwise.selection.slicing import sliced
from shelfwise.snapshot.ledger import Ledger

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
    as_stored: Collection[str] = (),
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
        flags |= dict.fromkeys(first.unlike(second))
        lacks |= dict.fromkeys(filter(None, (first.lacks, second.lacks)))
        periods.append((*map(iso, held_out.period[1:]), first.origin, second.origin))
        pairs.append((first.engine, measured["baseline"][-1], measured["challenger"][-1]))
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
        verdict=" ".join([verdict, *caveats_of(contenders)]),
        flags=list(flags),
        periods=pl.DataFrame(periods, ["start", "end", *SIDES], orient="row"),
        metrics=pl.DataFrame(
            [*figures, ("coverage", *coverage, None, None, None)],
            {"metric": pl.String, **COMPARED},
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


def _power(before: Totals, after: Totals, plan: EvaluationPlan) -> str:
    measured = before.denominators != 0
    return paired_power(before.at(measured), after.at(measured)).sentence(
        before.measured, plan.effect * before.value
    )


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
