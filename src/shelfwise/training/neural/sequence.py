"""Training the sequential ranker, and its predictions for the trees to learn from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, as_matrix, lengths_of
from shelfwise.core.lists import lists_at
from shelfwise.features.prompts import impression_prompts
from shelfwise.features.sequence import SEQUENCE, queries_of, sequence_names, side_inputs, standardised
from shelfwise.networks.networks import Network, Sequence
from shelfwise.networks.words import Lexicon, lexicon_of
from shelfwise.ranking.model import TrainingConfig
from shelfwise.snapshot.exposure import exposure_of
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.head_examples import HeadExamples
from shelfwise.training.neural.fitting import Stage, fit
from shelfwise.training.neural.lessons import padded_tokens
from shelfwise.training.neural.modules import as_array, on_device
from shelfwise.training.neural.sequence_module import SequenceModule
from shelfwise.training.tutor import Run
from shelfwise.training.vocabulary import vocabulary_of

MOST_QUERIES = 16  # that share one reading of a user's history
MOST_USERS, BATCH_QUERIES = 256, (32, 512)
FEWEST_BATCHES = 50  # of a cut, so that a small log still gives enough steps
HALVES = 2
RATE = 5e-3


class Batch(NamedTuple):
    """Each is [user, ...]."""

    prompts: Ints
    lengths: Longs
    queries: Ints
    inputs: Floats
    slots: Floats
    labels: Floats  # NaN where a window is open
    rows: Longs  # of the examples


def train_sequence(
    shop: Shop, parts: list[HeadExamples], settings: TrainingConfig, run: Run
) -> tuple[Network[Sequence], Floats]:
    """With the log odds of each example, from a fit to the half of the users that it is not in."""
    assert shop.impressions is not None
    vocabulary = vocabulary_of(shop, shop.impressions["item"].to_numpy())
    lexicon, plan = lexicon_of(vocabulary, shop.catalog, shop.audience, shop.plan), shop.plan
    labels = [LABEL + name.removeprefix(SEQUENCE) for name in sequence_names(plan)]
    rates = pl.concat(own.impressions[labels] for own in parts).mean().to_numpy()[0].astype(np.float32)
    scaling = _scaling(np.vstack([side_inputs(own.features[::7], plan) for own in parts]))
    if not settings.side_channel:
        scaling[1, sum(len(own.values) for own in plan.context) :] = np.inf  # Only the context is left.
    halves: list[list[Batch]] = [[] for _ in range(HALVES)]
    count = 0
    for part in parts:
        for half, batch in batches_of(shop, part, lexicon, scaling, labels):
            halves[half].append(batch._replace(rows=batch.rows + count))
        count += part.impressions.height

    def fitted(batches: list[Batch], name: str) -> SequenceModule:
        torch.manual_seed(settings.seed)
        module = SequenceModule(vocabulary, lexicon.items, settings.width, settings.layers, scaling, rates)
        fit(module, [Stage(module.loss, batches, settings.epochs, RATE)], run._replace(name=run.name + name))
        return module

    log_odds = np.empty((count, len(labels)), np.float32)
    for number, (own, others) in enumerate(zip(halves, halves[::-1], strict=True), 1):
        module = fitted(others, f" (half {number})")
        with torch.no_grad():
            for batch in own:
                log_odds[batch.rows] = as_array(module(on_device(batch, module.last.bias.device)))
    return Network(fitted([batch for own in halves for batch in own], "").exported()), log_odds


def _scaling(inputs: Floats) -> Floats:
    known = np.ma.masked_invalid(inputs.astype(np.float64))
    return np.array([known.mean(axis=0).filled(0), known.std(axis=0).filled(0) + 1e-6], np.float32)


def batches_of(
    shop: Shop, part: HeadExamples, lexicon: Lexicon, scaling: Floats, labels: list[str]
) -> Iterator[tuple[int, Batch]]:
    """Users with as many queries go together, so that no query is padding."""
    table, audience = part.impressions, shop.audience
    seen = exposure_of(shop.impressions, shop.plan, shop.catalog, audience.labels.height, part.start).seen
    groups = (
        table.select("user", "person", row=pl.int_range(pl.len()))
        .group_by("person", turn=pl.int_range(pl.len()).over("person") // MOST_QUERIES, maintain_order=True)
        .agg(pl.first("user"), "row", size=pl.len())
        .with_columns(half=(pl.col("person") + (pl.col("person") == NONE) * pl.col("turn")) % HALVES)
        .sample(fraction=1, shuffle=True, seed=0)
    )
    columns = (
        as_matrix(queries_of(table["item"].to_numpy()), np.int32),
        standardised(side_inputs(part.features, shop.plan), scaling).astype(np.float16),
        table.select("row", "position").fill_null(0).to_numpy().astype(np.float32),
        table[labels].to_numpy().astype(np.float32),
    )
    queries = int(np.clip(table.height // FEWEST_BATCHES, *BATCH_QUERIES))
    for (half, size), own in groups.group_by("half", "size", maintain_order=True):
        for users in own.iter_slices(min(queries // size, MOST_USERS)):
            rows, who = np.array(users["row"].explode()).reshape(-1, size), np.array(users["user"])
            prompts = impression_prompts(lists_at(seen, who), audience.segments[who], lexicon)
            asked = (own[rows] for own in columns)
            yield half, Batch._make([padded_tokens(prompts), lengths_of(prompts.starts), *asked, rows])
