"""The sequential ranker beside the trees, on the split of KuaiRand that benchmarks.heads has."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import show
from benchmarks.heads import ACTIONS, END, TEST, VALIDATION, fitted_before, item_rates, kuairand, page_times
from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.gauc import group_aucs
from shelfwise.snapshot.impressions import LABEL

# The config's [training], and the name of each head that is judged.
MODELS = {
    "": {"trees": "{}"},
    'with = ["sequence"]\nside_channel = false': {"sequence, no side channel": "sequence.{}"},
    'with = ["sequence"]': {"sequence": "sequence.{}", "trees with the sequence": "{}"},
}


def trial(workspace, context, cut, end):
    scores, seconds = {action: {} for action in ACTIONS}, {}
    for training, names in MODELS.items():
        started = time.perf_counter()
        shop, engine, _, blocks = fitted_before(workspace, context, cut, end, training)
        seconds |= dict.fromkeys(names, time.perf_counter() - started)
        heads = [engine.model.scorer.heads(slate) for _, slate in blocks]
        for action, found in scores.items():
            found |= {
                name: np.concatenate([own[head.format(action)] for own in heads])
                for name, head in names.items()
            }
    test = pl.concat(rows for rows, _ in blocks)
    for action, found in scores.items():
        totals = {
            name: group_aucs(test[LABEL + action].to_numpy(), own, test["user"].to_numpy()).totals
            for name, own in ({"smoothed item rate": item_rates(shop, test, action)} | found).items()
        }
        for name, own in paired_bootstrap(dict.fromkeys(totals, totals["trees"]), totals).items():
            yield action, name, own.challenger.value, *own.difference, seconds.get(name)


def main(span):
    with TemporaryDirectory() as scratch:
        workspace = kuairand(Path(scratch))
        columns = ["head", "model", "GAUC", "lead over the trees", "low", "high", "seconds to train"]
        show("KuaiRand, per-user GAUC", pl.DataFrame(trial(workspace, ["tab"], *span), columns, orient="row"))
        (workspace.folder / "shelfwise.toml").write_text("[training]\nimpressions = 50_000")
        models = {"trees": workspace.train().model, "with the sequence": workspace.train("sequence").model}
        show("KuaiRand, median HTTP page", page_times(workspace, models))


if __name__ == "__main__":
    main((VALIDATION, TEST) if sys.argv[1:] == ["validation"] else (TEST, END))
