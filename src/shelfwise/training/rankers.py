"""Fitting rankers to the trees' own examples. The latest are held back, to calibrate and to set the blend."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import Flags, Floats, Ints
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.ids import Prints
from shelfwise.models.fitted import NO_OUTPUTS, FittedRanker, Outputs, Rankings
from shelfwise.models.inputs import Inputs, Lesson, Scales
from shelfwise.models.net import Net, Sizes
from shelfwise.models.protocols import Ranker
from shelfwise.networks.words import FIRST_NAME, Lexicon, lexicon_of
from shelfwise.ranking.blend import head_names
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.calibration import calibration
from shelfwise.training.retrievers import checked_weights
from shelfwise.training.tutor import Run
from shelfwise.training.vocabulary import vocabulary_of

SLOPES = (0.05, 3.0)
SHARES = np.linspace(0, 1, 11)
BLENDING_ROUNDS = 2


class Pupils(NamedTuple):
    """The rankers that are trained together."""

    rankers: Mapping[str, Ranker]
    vocabulary: Prints
    lexicon: Lexicon
    run: Run


def pupils_of(shop: Shop, rankers: Mapping[str, Ranker], run: Run) -> Pupils | None:
    if not rankers:
        return None
    seen = [] if shop.impressions is None else [shop.impressions["item"].to_numpy()]
    vocabulary = vocabulary_of(shop, np.concatenate([shop.log.events["item"], *seen]))
    return Pupils(rankers, vocabulary, lexicon_of(vocabulary, shop.catalog, shop.audience, shop.plan), run)


def graduates(
    pupils: Pupils, horizon: Mapping[str, Outputs], seen: Mapping[str, Outputs], plan: Plan, positives: int
) -> tuple[dict[str, FittedRanker], list[str]]:
    """The rankers that were fitted, and what there is to say of each."""
    fitted, findings, heads = {}, [], head_names(plan)
    for name, model in pupils.rankers.items():
        ranker = FittedRanker(
            model, Rankings(pupils.vocabulary, horizon.get(name, NO_OUTPUTS), seen.get(name, NO_OUTPUTS))
        )
        if not ranker.fits:
            findings.append(f"{name}: the data is too thin to fit and calibrate it, so it is left out.")
            continue
        fitted[name] = ranker
        shares = (
            f"{own:.0%} of {heads[n]}"
            for fit in ranker.fits
            for n, own in zip(fit.heads, fit.shares, strict=True)
        )
        findings.append(f"{name}: beside the trees, it has {', '.join(shares)}.")
        if positives < model.enough and name not in seen:
            findings.append(
                f"{name}: {positives:,} positives are too thin for it. It wants {model.enough:,} or more."
            )
        if model.predicts_time and WATCH_TIME not in heads:
            findings.append(f"{name}: no watch time is logged, so it is a plain tower.")
    return fitted, findings


class Syllabus(NamedTuple):
    """Examples, with those that are held back last."""

    features: Floats
    words: Ints
    slots: Floats
    labels: Floats  # [example, output]; NaN where a window is open
    thinning: Floats  # what leaving negatives out adds to the log odds
    weights: Floats
    heads: Ints  # by output: its place among the forest's
    is_time: Flags  # by output
    trees: Floats  # [held-back example, output]: the log odds of trees that have not learned from it
    unread: Sequence[int] = ()  # features


def fit_rankers(pupils: Pupils, syllabus: Syllabus) -> dict[str, Outputs]:
    split = len(syllabus.labels) - len(syllabus.trees)
    scales = Scales.of(syllabus.features[:split])
    scales.levels[list(syllabus.unread)] = 0
    inputs = Inputs(scales.numbers(syllabus.features), syllabus.words, syllabus.slots)
    lesson, thinning = _lesson(inputs, syllabus), syllabus.thinning[split:]
    fits, held_back = {}, {}
    for name, ranker in pupils.rankers.items():
        [outputs] = (ranker.predicts_time | ~syllabus.is_time).nonzero()
        if not len(outputs):
            continue
        own = Lesson(inputs, *(column[:, outputs] for column in lesson[1:]))
        sizes = Sizes(FIRST_NAME + len(pupils.vocabulary), len(outputs))
        run = pupils.run._replace(name=name, sizes=sizes, settings=ranker)
        if not (weights := checked_weights(ranker.fit(own.at(slice(split)), run) or {}, name)):
            continue
        later = own.at(slice(split, None))
        scores = ranker.scores(Net(weights), later.inputs)
        levels, slopes = np.empty((2, len(outputs)), np.float32)
        for n, output in enumerate(outputs):
            labels, usual = syllabus.labels[split:, output], later.offsets[0, n] - thinning[0]
            known = ~np.isnan(labels)
            level, slopes[n] = calibration(
                (usual + scores[known, n]).astype(np.float64),
                labels[known],
                syllabus.is_time[output],
                0.0,
                SLOPES,
                # Thinning goes by a candidate's place, which a ranker may not see. So weights undo it.
                np.where(labels > 0, 1, np.exp(thinning))[known],
            )
            levels[n] = level + slopes[n] * usual
        held_back[name] = dict(zip(outputs.tolist(), (levels + slopes * scores).T, strict=True))
        fits[name] = Outputs(syllabus.heads[outputs], scales, levels, slopes, 0 * levels, weights)
    for place, head in enumerate(syllabus.heads):
        offered = {name: own[place] for name, own in held_back.items() if place in own}
        for name, share in _shares(offered, syllabus, place).items():
            fits[name].shares[fits[name].heads == head] = share
    return fits


def _lesson(inputs: Inputs, syllabus: Syllabus) -> Lesson:
    labels, is_time = syllabus.labels, syllabus.is_time
    weights = syllabus.weights[:, None] * ~np.isnan(labels)
    # Seconds count in means, so that their loss is on the scale of the others'.
    units = np.where(is_time, np.nanmean(labels, axis=0) + 1e-6, 1).astype(np.float32)
    labels, thinning = np.nan_to_num(labels) / units, syllabus.thinning[:, None]
    for_, against = weights * labels, weights * np.where(is_time, 1, 1 - labels)
    usual = np.log((for_.sum(axis=0) + 1) / ((against * np.exp(thinning)).sum(axis=0) + 1))
    return Lesson(inputs, *(own.astype(np.float32) for own in (usual + thinning, for_, against)))


def _shares(rankers: Mapping[str, Floats], syllabus: Syllabus, output: int) -> dict[str, float]:
    """Each in turn is mixed into the blend, as far as that lowers the loss."""
    blend, shares = syllabus.trees[:, output].astype(np.float64), dict.fromkeys(rankers, 0.0)
    labels, thinning, weights = (
        own[-len(blend) :] for own in (syllabus.labels[:, output], syllabus.thinning, syllabus.weights)
    )

    def loss(log_odds: np.ndarray) -> float:
        log_odds = log_odds + thinning
        partition = np.exp(log_odds) if syllabus.is_time[output] else np.logaddexp(0, log_odds)
        return float(np.nansum(weights * (partition - labels * log_odds)))

    for name in [*rankers] * min(BLENDING_ROUNDS, len(rankers)):
        share = SHARES[np.argmin([loss(blend + own * (rankers[name] - blend)) for own in SHARES])]
        blend += share * (rankers[name] - blend)
        shares = {other: (1 - share) * own + share * (other == name) for other, own in shares.items()}
    return shares
