"""The parts that a network is written with, so that one function both trains in torch and serves without it.

A part is named, and gets its parameters on first use. This is the serving side. No sum here goes through
BLAS, so a request gets the same bits alone as in any block.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Floats, Ints, Ragged, starts_of
from shelfwise.core.kernels import kernel
from shelfwise.networks.transformer import Memory, Transformer, add_word, read, times
from shelfwise.networks.words import NOTHING

Array = Any  # a tensor in training, and a NumPy array afterwards
Weights = dict[str, NDArray[Any]]

VECTOR_SPREAD = 0.05
LAST_SPREAD = 0.01


class Sizes(NamedTuple):
    """Only training needs them."""

    words: int = 0
    outputs: int = 0


class Net:
    sizes = Sizes()

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def parameter(self, name: str, shape: Sequence[int], spread: float) -> Array:
        """It starts as noise of this spread."""
        return self.weights[name]

    def has(self, name: str) -> bool:
        return name in self.weights

    def constant(self, array: NDArray[Any]) -> Array:
        return array

    def looked_up(self, table: Array, rows: Array) -> Array:
        return table[rows]

    def summed(self, table: Array, words: Array) -> Array:
        """[row, n]: the sum of each row's words' vectors."""
        return _sums(table, np.ascontiguousarray(words, np.int32))

    def product(self, rows: Array, matrix: Array) -> Array:
        return times(np.ascontiguousarray(rows, np.float32), matrix)

    def join(self, *arrays: Array) -> Array:
        """Side by side."""
        return np.concatenate(arrays, -1, dtype=np.float32)

    def dropped(self, rows: Array, rate: float) -> Array:
        """Dropout, which only training has."""
        return rows

    def attended(self, body: Transformer, vectors: Array, lengths: Array, dropout: float) -> Array:
        """[sequence, token, n]. Serving turns only each sequence's last token into its output."""
        is_token = np.arange(vectors.shape[1]) < lengths[:, None]
        tokens, outputs = np.asarray(vectors[is_token], np.float32), np.zeros(vectors.shape, np.float32)
        read(body, Ragged(starts_of(lengths), tokens), Memory.of(body, *is_token.shape), False)
        outputs[is_token] = tokens
        return outputs

    # The rest are built from those, and are the same on both sides.

    def table(self, name: str, rows: int, width: int) -> Array:
        return self.parameter(name, (rows, width), VECTOR_SPREAD)

    def bag(self, name: str, words: Array, width: int) -> Array:
        """[row, width]: the mean vector of each row's words."""
        count = (words != NOTHING).sum(1)[:, None].clip(1)
        return self.summed(self.table(name, self.sizes.words, width), words) / count

    def weighed(self, name: str, words: Array, count: int | None = None) -> Array:
        """[row, output]: a weight for each word, summed."""
        return self.summed(self.parameter(name, (count or self.sizes.words, self.sizes.outputs), 0), words)

    def layer(self, name: str, rows: Array, width: int, spread: float | None = None) -> Array:
        inputs = rows.shape[1]
        matrix = self.parameter(name, (inputs, width), inputs**-0.5 if spread is None else spread)
        return self.product(rows, matrix) + self.parameter(f"{name} biases", (width,), 0)

    def tower(self, name: str, rows: Array, widths: Sequence[int], dropout: float = 0) -> Array:
        """Rectified layers."""
        for number, width in enumerate(widths):
            rows = self.dropped(self.layer(f"{name} {number}", rows, width).clip(0), dropout)
        return rows

    def last(self, name: str, rows: Array) -> Array:
        """[row, output]"""
        return self.layer(name, rows, self.sizes.outputs, LAST_SPREAD)

    def transformer(self, name: str, width: int, layers: int) -> Transformer:
        return Transformer.of(
            np.empty((0, width), np.float32),
            layers,
            lambda part, shape, spread: self.parameter(f"{name} {part}", shape, spread),
        )


def unit(vectors: Array) -> Array:
    return vectors / ((vectors * vectors).sum(-1)[..., None] + 1e-12) ** 0.5


@kernel
def _sums(table: Floats, words: Ints) -> Floats:
    sums = np.zeros((len(words), table.shape[1]), np.float32)
    for row in range(len(words)):
        for word in words[row]:
            add_word(table, word, sums[row])
    return sums
