"""The heads on KuaiRand's impressions, split by time, with every feature frozen at the cut."""

import sys
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit
from scipy.stats import norm

from benchmarks.harness import SHARED, show
from benchmarks.load import closed_loop, request, together
from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.core.durations import microseconds
from shelfwise.core.progress import SILENT
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.calibration import reliability
from shelfwise.evaluation.gauc import group_aucs
from shelfwise.evaluation.periods import Period
from shelfwise.features.groups import features_of
from shelfwise.snapshot.catalog import UNMEASURED
from shelfwise.snapshot.impressions import LABEL, impressions_of
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.training.head_examples import cuts_for, slates_seen
from shelfwise.training.heads import seen_examples
from shelfwise.training.preparation import prepare
from shelfwise.training.retrievers import Fits
from shelfwise.training.since import Since
from shelfwise.training.trainer import train
from shelfwise.workspace.engines import open_folder
from tests.servers import Server

DATA = SHARED / "data/kuairand_pure"
# Midnight in Beijing. Settings are chosen on the three days before the test's.
VALIDATION, TEST, END = (microseconds(datetime(2022, 5, day, 16, tzinfo=UTC)) for day in (2, 5, 8))
ACTIONS = ("click", "long_view")
PENALTIES = (10, 100, 1000, 10_000, 100_000)
NEWTON_STEPS = 6


def logistic_regression(features, labels, asked, names, with_ranks=True):
    """Each feature standardised and by its rank, and context one-hot. The latest rows choose the penalty."""
    is_code = np.array([name.startswith("context.") for name in names])
    typical = np.median(features, axis=0)  # The mark of a missing measure would drown its column.
    features, asked = (np.where(own == np.float32(UNMEASURED), typical, own) for own in (features, asked))
    sorted_columns, codes = np.sort(features, axis=0), np.unique(features[:, is_code])
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-9

    def encoded(rows):
        ranks = [
            own.searchsorted(column) + own.searchsorted(column, "right")
            for own, column in zip(sorted_columns.T, rows.T, strict=True)
        ]
        by_rank = norm.ppf((np.column_stack(ranks) / 2 + 1) / (len(features) + 2))
        one_hot = (rows[:, is_code, None] == codes).reshape(len(rows), -1)
        by_rank = by_rank if with_ranks else by_rank[:, :0]
        return np.hstack(
            [np.full((len(rows), 1), 10), ((rows - mean) / spread).clip(-5, 5), by_rank, 3 * one_hot]
        ).astype(np.float32)

    def loss(weights, inputs, outcomes):
        scores = inputs @ weights
        return (np.logaddexp(0, scores) - outcomes * scores).sum(dtype=np.float64)

    def fit(inputs, outcomes, penalty):
        weights = np.zeros(inputs.shape[1], np.float32)
        for _ in range(NEWTON_STEPS):
            chances = expit(inputs @ weights)
            scaled = inputs * np.sqrt(chances * (1 - chances))[:, None]
            curvature = scaled.T @ scaled + penalty * np.eye(len(weights))
            weights -= np.linalg.solve(curvature, inputs.T @ (chances - outcomes) + penalty * weights)
        return weights

    inputs, split = encoded(features), int(0.85 * len(labels))
    penalty = min(
        PENALTIES,
        key=lambda own: loss(fit(inputs[:split], labels[:split], own), inputs[split:], labels[split:]),
    )
    return expit(encoded(asked) @ fit(inputs, labels, penalty))


def kuairand(folder):
    return Workspace.create(
        folder, *(DATA / f"{name}.parquet" for name in ("log", "item_features", "user_features"))
    )


def fitted_before(workspace, context, cut, end, training=""):
    """With the later impressions, as blocks of rows and their slates."""
    (workspace.folder / "shelfwise.toml").write_text(
        f"[labels]\nfrozen = true\ncontext = {context}\n[training]\n{training}"
    )
    config, ledger = (folder := open_folder(workspace.folder)).config, Ledger.read(folder.store)
    shop = prepare(ledger.before(cut), config).shop
    engine = Engine(snapshot_of(shop), train(shop, config, SILENT).model, Occasion(cut))
    later = impressions_of(ledger, config.labels).table.filter(
        pl.col("time").is_between(cut, end, closed="left")
    )
    nothing = Since(shop.log, Period(0, cut, end), engine.snapshot.clock, frozen=True)
    return (
        shop,
        engine,
        config,
        list(slates_seen(engine, later.drop_nulls([LABEL + action for action in ACTIONS]), nothing)),
    )


def item_rates(shop, test, action):
    label = pl.col(LABEL + action)
    rates = shop.impressions.group_by("item").agg(rate=label.sum(), count=label.count())
    usual = shop.impressions.select(label.mean()).item()
    rate = test.join(rates, on="item", how="left", maintain_order="left").fill_null(0)
    return ((rate["rate"] + 20 * usual) / (rate["count"] + 20)).to_numpy()


def trial(workspace, context, cut, end):
    shop, engine, config, blocks = fitted_before(workspace, context, cut, end)
    test = pl.concat(rows for rows, _ in blocks)
    asked = np.vstack([np.hstack(features_of(slate)) for _, slate in blocks])
    heads = [engine.model.scorer.heads(slate) for _, slate in blocks]
    parts = seen_examples(shop, engine.model.recipe, cuts_for(shop, config), config, SILENT, Fits(), None)
    seen = pl.concat(part.impressions for part in parts)
    features = np.vstack([part.features for part in parts])
    for action in ACTIONS:
        fitting = features, seen[LABEL + action].to_numpy(), asked, engine.model.recipe.features
        baselines = {
            "smoothed item rate": item_rates(shop, test, action),
            "logistic regression": logistic_regression(*fitting, with_ranks=False),
            "the same, with each feature's rank too": logistic_regression(*fitting),
        }
        labels, ours = test[LABEL + action].to_numpy(), np.concatenate([own[action] for own in heads])
        totals = {
            name: group_aucs(labels, scores, test["user"].to_numpy()).totals
            for name, scores in (baselines | {"head": ours}).items()
        }
        for name, own in paired_bootstrap(
            {name: totals[name] for name in baselines}, dict.fromkeys(baselines, totals["head"])
        ).items():
            yield (
                str(context),
                action,
                own.challenger.value,
                reliability(labels, ours).error,
                name,
                own.baseline.value,
                *own.difference,
            )


def with_and_without_heads(workspace):
    """An audit that can't pass leaves a model with none."""
    models = {}
    for config in "[audit]\nimpressions = 1_000_000_000", "":
        (workspace.folder / "shelfwise.toml").write_text(config)
        training = workspace.train()
        models[" ".join(list(training.heads)[1:]) or "none"] = training.model
    return models


def page_times(workspace, models):
    """A server for each model, side by side, asked in turns."""
    users = open_folder(workspace.folder).store.user_ids().sample(6000, with_replacement=True, seed=0)
    times = defaultdict(list)
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(Server(workspace, "--model", own)) for name, own in models.items()
        }
        for turn, (name, server) in product(users.reshape((30, -1)), servers.items()):
            pages = [request(server, "page", user_id=user, rows=6, cols=8) for user in turn]
            times[name].extend(together(closed_loop(server, pages, 1))[0])
    return pl.DataFrame({"heads": list(times), "ms": [np.median(own) for own in times.values()]})


def main(span):
    with TemporaryDirectory() as scratch:
        workspace = kuairand(Path(scratch))
        show("KuaiRand, median HTTP page", page_times(workspace, with_and_without_heads(workspace)))
        rows = [row for context in ([], ["tab"]) for row in trial(workspace, context, *span)]
    columns = ["context", "head", "GAUC", "calibration error", "baseline", "its GAUC", "lead", "low", "high"]
    show("KuaiRand, per-user GAUC", pl.DataFrame(rows, columns, orient="row"))


if __name__ == "__main__":
    main((VALIDATION, TEST) if sys.argv[1:] == ["validation"] else (TEST, END))
