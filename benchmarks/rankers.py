"""The rankers beside the trees, on the split of KuaiRand that benchmarks.heads has."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import show
from benchmarks.heads import ACTIONS, END, TEST, VALIDATION, fitted_before, kuairand
from shelfwise.core.events import WATCH_TIME
from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.calibration import reliability
from shelfwise.evaluation.gauc import group_aucs
from shelfwise.models.registry import RANKERS
from shelfwise.snapshot.impressions import LABEL, is_positive


def predictions(engine, blocks):
    heads = [engine.model.scorer.heads(slate) for _, slate in blocks]
    return {name: np.concatenate([own[name] for own in heads]) for name in heads[0]}


def trial(workspace, cut, end):
    _, engine, _, blocks = fitted_before(workspace, ["tab"], cut, end)
    trees, test = predictions(engine, blocks), pl.concat(rows for rows, _ in blocks)
    _, engine, _, blocks = fitted_before(workspace, ["tab"], cut, end, f"with = {list(RANKERS)}")
    heads = predictions(engine, blocks)
    for action in (*ACTIONS, WATCH_TIME):
        found = {name: heads[own] for name in RANKERS if (own := f"{name}.{action}") in heads}
        found = {"trees": trees[action], **found, "the blend of all": heads[action]}
        positive = test.select(is_positive(action).fill_null(False)).to_series().to_numpy()
        totals = {
            name: group_aucs(positive, own, test["user"].to_numpy()).totals for name, own in found.items()
        }
        for name, own in paired_bootstrap(dict.fromkeys(totals, totals["trees"]), totals).items():
            error = reliability(test[LABEL + action].fill_null(0).to_numpy(), found[name]).error
            yield action, name, own.challenger.value, *own.difference, error


def main(span):
    with TemporaryDirectory() as scratch:
        columns = ["head", "model", "GAUC", "lead over the trees", "low", "high", "calibration error"]
        show(
            "KuaiRand, per-user GAUC",
            pl.DataFrame(trial(kuairand(Path(scratch)), *span), columns, orient="row"),
        )


if __name__ == "__main__":
    main((VALIDATION, TEST) if sys.argv[1:] == ["validation"] else (TEST, END))
