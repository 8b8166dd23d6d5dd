"""The weights of a model's networks."""

from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.core.caches import Latest
from shelfwise.core.ids import Prints
from shelfwise.networks.transformer import Transformer, times
from shelfwise.networks.words import Lexicon, lexicon_of
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.snapshot import Snapshot


class Layer(NamedTuple):
    weights: Floats
    biases: Floats

    def of(self, rows: Floats) -> Floats:
        return times(rows, self.weights) + self.biases


class Pointer(NamedTuple):
    """Scores options by their words and their statistics. The side channel may have no inputs."""

    side: Layer
    gate: Layer  # from the transformer's output to the weight of each of the side's

    def sides(self, figures: Floats) -> Floats:
        return rectified(self.side.of(figures))


class Generator(NamedTuple):
    vocabulary: Prints
    body: Transformer
    outputs: Floats  # the words' vectors as options
    rows: Pointer
    items: Pointer
    trust: Floats  # lambda alone: how far `hybrid` follows the ranker's row score


class Sequence(NamedTuple):
    vocabulary: Prints
    body: Transformer
    scaling: Floats  # [2, input]: the side channel's means and spreads
    side_in: Layer
    side_out: Layer
    last: Layer  # to log odds, from the output, its product with the item, and the side's inputs


class Worded(Protocol):
    @property
    def vocabulary(self) -> Prints: ...


WeightsT = TypeVar("WeightsT", bound=Worded)


class Network(Generic[WeightsT]):
    def __init__(self, weights: WeightsT) -> None:
        self.weights: WeightsT = weights
        self._lexicon = Latest[Lexicon]()

    def lexicon(self, snapshot: Snapshot, plan: Plan) -> Lexicon:
        catalog, vocabulary = snapshot.catalog, self.weights.vocabulary
        return self._lexicon.get(
            catalog.item_tokens, lambda: lexicon_of(vocabulary, catalog, snapshot.audience, plan)
        )


def rectified(rows: Floats) -> Floats:
    return np.maximum(rows, 0, out=rows)
