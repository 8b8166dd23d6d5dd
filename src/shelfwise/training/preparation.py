"""From a ledger to a shop to learn from: the plan, and the heads whose labels pass the audit."""

import re
from collections.abc import Collection
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from shelfwise.engine.config import Config
from shelfwise.evaluation.audit import NOT_SERVED, Audit, Delivery, audit_labels
from shelfwise.ingest.names import simplified
from shelfwise.snapshot.catalog import measure
from shelfwise.snapshot.impressions import CONTEXT, LABEL, PLACEMENT, Impressions, impressions_of, is_positive
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import Context, fit_plan, item_attributes
from shelfwise.snapshot.snapshot import Shop, shop_of
from shelfwise.training.head_examples import HELD_BACK, head_cuts
from shelfwise.training.leaks import AFTERWARDS, refuse_outcome_names, refuse_telling_columns

FEWEST_FITTED = 10
SIZES = re.compile("duration|length|runtime|wordcount|pagecount")


class Prepared(NamedTuple):
    shop: Shop
    impressions: Impressions | None
    audit: Audit


def prepare(
    ledger: Ledger, config: Config, delivery: Delivery = NOT_SERVED, only_heads: Collection[str] | None = None
) -> Prepared:
    plan = fit_plan(ledger, config.learning)
    named = [name for name in config.labels.context if name != PLACEMENT]
    refuse_outcome_names(named, ledger.store.manifest.files)
    impressions = impressions_of(ledger, config.labels)
    audit = audit_labels(impressions, ledger.items, delivery, config.audit)
    if impressions and audit.trainable:
        audit = _with_examples(audit, impressions.table, config)
    if impressions and (
        actions := [own for own in audit.trainable if only_heads is None or own in only_heads]
    ):
        refuse_telling_columns(named, impressions)
        commonest = max(
            (head for head in audit.heads if head.action in actions),
            key=lambda head: min(head.positives, head.negatives),
        )
        context = (_context(impressions.table, name, commonest.action) for name in (PLACEMENT, *named))
        heads = tuple((action, config.labels.window_of(action)) for action in actions)
        plan = replace(
            plan,
            heads=heads,
            context=tuple(own for own in context if len(own.values) > 1),
            measures=_measures(ledger.items),
        )
    return Prepared(shop_of(ledger, plan, impressions), impressions, audit)


def _with_examples(audit: Audit, impressions: pl.DataFrame, config: Config) -> Audit:
    """The log as a whole may have labels that its examples lack, as when they all come at its very start."""
    cuts = head_cuts(impressions, audit.trainable, config.training.impressions)
    examples, heads = pl.concat([impressions.clear(), *(cut.impressions for cut in cuts)]), []
    for head in audit.heads:
        labels = examples.select(is_positive(head.action)).to_series().drop_nulls()
        fitted = labels[: int((1 - HELD_BACK) * len(labels))]
        is_thin = not head.fault and min(fitted.sum(), (~fitted).sum()) < FEWEST_FITTED
        heads.append(
            replace(head, fault="too few of its labels have a past to learn from. Log for longer.")
            if is_thin
            else head
        )
    return replace(audit, heads=heads)


def _measures(items: pl.DataFrame) -> tuple[str, ...]:
    """Only sizes. Another number, such as a count of likes, may hold what happened after an impression."""
    sizes = [name for name in item_attributes(items) if SIZES.search(simplified(name))]
    return tuple(
        name
        for name in sizes
        if not AFTERWARDS.search(simplified(name)) and items.select(measure(name).n_unique()).item() > 2
    )


def _context(impressions: pl.DataFrame, name: str, action: str) -> Context:
    """Its values in the order of their rates, so that one split of a tree can part the good from the bad."""
    values = (
        impressions.group_by(value=pl.col(CONTEXT + name))
        .agg(pl.len(), rate=pl.col(LABEL + action).cast(pl.Float64).mean().round(6))
        .drop_nulls("value")
        .sort("rate", "value")
    )
    return Context(name, tuple(values["value"]), values["len"].arg_max() or 0)
