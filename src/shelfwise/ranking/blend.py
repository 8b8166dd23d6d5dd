"""Rankers beside the trees. Each gives heads of its own, and has a share in the log odds of theirs."""

from collections.abc import Mapping

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats
from shelfwise.core.events import WATCH_TIME
from shelfwise.features.words import ranker_words
from shelfwise.models.fitted import FittedRanker
from shelfwise.ranking.scorer import TARGET
from shelfwise.snapshot.plan import Plan

LARGEST_LOG_ODDS = 30


def head_names(plan: Plan) -> tuple[str, ...]:
    """By the forest's output."""
    return TARGET, *dict(plan.heads)


def prediction(head: str, log_odds: Floats) -> Floats:
    """A chance or, for watch time, seconds."""
    odds_against = np.exp(-log_odds)
    return np.asarray(1 / odds_against if head == WATCH_TIME else 1 / (1 + odds_against))


def ranker_head_names(rankers: Mapping[str, FittedRanker], plan: Plan) -> tuple[str, ...]:
    heads = head_names(plan)
    return tuple(f"{name}.{heads[n]}" for name, own in rankers.items() for fit in own.fits for n in fit.heads)


def blended_heads(slate: Slate, features: list[Floats], trees: Floats) -> dict[str, Floats]:
    """The rankers' own heads, and those of the trees that they have a share in."""
    block = slate.block
    if not block.additions.rankers:
        return {}
    names, columns, blend = head_names(block.plan), np.hstack(features), trees.copy()
    slots = slot_inputs(*slate.shown_at or np.zeros((2, len(slate))))
    heads: dict[str, Floats] = {}
    for name, ranker in block.additions.rankers.items():
        words = ranker_words(slate, ranker.lexicon(block.snapshot, block.plan))
        for fit in ranker.fits:
            log_odds = fit.log_odds(ranker.model, columns, words, slots).clip(
                -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS
            )
            blend[fit.heads] += fit.shares[:, None] * (log_odds - trees[fit.heads])
            heads |= {
                f"{name}.{names[n]}": prediction(names[n], own)
                for n, own in zip(fit.heads, log_odds, strict=True)
            }
    return heads | {name: prediction(name, own) for name, own in zip(names, blend, strict=False)}


def slot_inputs(rows: np.ndarray, positions: np.ndarray) -> Floats:
    return np.asarray(np.log1p(np.column_stack([rows, positions]).clip(0)), np.float32)
