"""The guard against learning from what could not have been known when a request was answered."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.core.events import EVENT_TYPES
from shelfwise.evaluation.gauc import group_aucs
from shelfwise.ingest.names import simplified
from shelfwise.snapshot.impressions import CONTEXT, LABEL, Impressions, is_positive
from shelfwise.store.manifest import ImportedFile
from shelfwise.store.schema import STORED_EVENT_SCHEMA

AFTERWARDS = re.compile(
    r"dwell|(stay|play|watch|read|view)(time|duration|seconds)|timeonpage|^(label|outcome|reward|revenue)"
)
MOST_VALUES = 50
TELLING_AUC = 0.9  # no honest fact about a request tells so well what its viewer will do
COMMON, CERTAIN = 500, 0.99  # nor does a value with so many impressions nearly always lead to an action
MIXED_SHARE = 0.01
FEWEST_OF_EACH = 100  # positives and negatives, for that to be judged


def refuse_outcome_names(names: Sequence[str], files: Sequence[ImportedFile]) -> None:
    read_as = {
        simplified(column)
        for file in files
        for role, column in file.columns.items()
        if role.startswith(("outcome.", "watch"))
        or role in ("value", "rating", "quantity", "total", "status")
    }
    actions = {simplified(name) for name in EVENT_TYPES}
    for name in names:
        plain = simplified(name)
        is_action = (
            re.sub(r"^(is|has|did|was)|e?d$", "", plain) in actions or plain.removesuffix("d") in actions
        )
        if plain in read_as or is_action or AFTERWARDS.search(plain) or name in STORED_EVENT_SCHEMA:
            raise _leak(name, "it is an outcome, or part of the event itself")


def refuse_telling_columns(names: Sequence[str], impressions: Impressions) -> None:
    """Whatever a column is called, its values may give an outcome away."""
    for name in names:
        values = pl.col(CONTEXT + name)
        if (count := impressions.table.select(values.n_unique()).item()) > MOST_VALUES:
            raise _leak(
                name, f"it has {count:,} values, and more than {MOST_VALUES} suggest an id or a measurement"
            )
        if impressions.table.select((values.n_unique().over("screen") > 1).mean()).item() > MIXED_SHARE:
            raise _leak(name, "it differs between the items of one request")
        for action in impressions.actions:
            acted = is_positive(action)
            rows = impressions.table.drop_nulls(LABEL + action).select(
                acted=acted, rate=acted.mean().over(values), rows=pl.len().over(values)
            )
            labels, rates = rows["acted"].to_numpy(), rows["rate"].to_numpy()
            if min(labels.sum(), (~labels).sum()) >= FEWEST_OF_EACH:
                auc = group_aucs(labels, rates, np.zeros(len(labels), np.int32)).gauc
                if auc >= TELLING_AUC or (rates[rows["rows"].to_numpy() >= COMMON] > CERTAIN).any():
                    raise _leak(
                        name,
                        f"it foretells {action} by itself (AUC {auc:.2f}), so it was probably set afterwards",
                    )


def _leak(name: str, why: str) -> InputError:
    return InputError(
        f"labels.context names {name!r}, which can't be a feature: {why}. "
        "Name only what is known before the request is answered."
    )
