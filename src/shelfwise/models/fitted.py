"""A model's additions, with their weights."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.caches import Latest
from shelfwise.core.ids import Prints
from shelfwise.models.inputs import Inputs, Scales
from shelfwise.models.net import Net, Weights
from shelfwise.models.past import Histories
from shelfwise.models.protocols import Embedding, ItemScorer, Ranker
from shelfwise.networks.networks import Generator, Network, Sequence


class Retrieval(NamedTuple):
    """It holds no user. Each is folded in from their events, at each request."""

    items: Prints  # by row; with none, there was nothing to learn from
    vocabulary: Prints
    centre: Floats  # the vector of the usual item. Scores count from its score, so that two fits' compare
    weights: Weights


class FittedRetriever:
    def __init__(self, model: Embedding | ItemScorer, weights: Retrieval, folder: Path | None = None) -> None:
        """`folder` is where it is stored, and its embedded index with it."""
        self.model, self.weights, self.folder = model, weights, folder
        self.binding, self.index = Latest[Any](), Latest[Any]()
        self.lock = Lock()  # An index takes long to build, so threads wait for one.

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return FittedRetriever, (self.model, self.weights)

    @property
    def vectors(self) -> Floats:
        return self.weights.weights["vectors"]

    @property
    def has_vectors(self) -> bool:
        return isinstance(self.model, Embedding) and bool(len(self.weights.items))

    def queries(self, histories: Histories) -> Floats:
        """[user, aspect, n]"""
        assert isinstance(self.model, Embedding)
        queries = np.ascontiguousarray(self.model.queries(self.weights.weights, histories), np.float32)
        return np.nan_to_num(queries.reshape(histories.users, len(self.model.aspects), self.vectors.shape[1]))

    @cached_property
    def digest(self) -> str:
        return xxh3_64_hexdigest(self.vectors.data)


class Outputs(NamedTuple):
    """One fit of a ranker: to the horizon, or to impressions. One that was not made has no outputs."""

    heads: Ints  # by output: its place among the forest's outputs
    scales: Scales
    levels: Floats  # this and the next calibrate it
    slopes: Floats
    shares: Floats  # in the blend with the trees
    weights: Weights

    def log_odds(self, ranker: Ranker, features: Floats, words: Ints, slots: Floats) -> Floats:
        """[output, candidate]"""
        scores = ranker.scores(Net(self.weights), Inputs(self.scales.numbers(features), words, slots))
        return np.asarray(self.levels + self.slopes * scores, np.float32).T


_NOTHING = np.empty(0, np.float32)
NO_OUTPUTS = Outputs(np.empty(0, np.int32), Scales(_NOTHING, _NOTHING), _NOTHING, _NOTHING, _NOTHING, {})


class Rankings(NamedTuple):
    vocabulary: Prints
    horizon: Outputs = NO_OUTPUTS
    seen: Outputs = NO_OUTPUTS


class FittedRanker(Network[Rankings]):
    def __init__(self, model: Ranker, weights: Rankings) -> None:
        super().__init__(weights)
        self.model = model

    @property
    def fits(self) -> list[Outputs]:
        return [own for own in (self.weights.horizon, self.weights.seen) if len(own.heads)]


class Additions(NamedTuple):
    generator: Network[Generator] | None = None
    sequence: Network[Sequence] | None = None
    retrievers: Mapping[str, FittedRetriever] = {}
    rankers: Mapping[str, FittedRanker] = {}

    def by_name(self) -> dict[str, tuple[Any, ...]]:
        """The weights of each."""
        every: dict[str, Any] = {"generator": self.generator, "sequence": self.sequence}
        return {
            name: own.weights for name, own in {**every, **self.retrievers, **self.rankers}.items() if own
        }


NO_ADDITIONS = Additions()
