"""A causal transformer that reads a token at a time, and remembers what it has read.

No sum goes through BLAS, so a request gets the same bits alone as in any block.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, Ragged, Table
from shelfwise.core.kernels import kernel, step
from shelfwise.networks.words import Token

HEAD_WIDTH = 32
EPSILON = 1e-5


class Transformer(NamedTuple):
    """Each but the first is [layer, input, output]."""

    words: Floats
    asking: Floats  # to queries, keys and values
    mixing: Floats
    up: Floats
    down: Floats

    @classmethod
    def of(cls, words: Any, layers: int, make: Callable[[str, tuple[int, ...], float], Any]) -> "Transformer":
        """`make` is given each matrix's name, its shape, and the spread that it should start with."""
        width = words.shape[1]

        def matrices(name: str, inputs: int, outputs: int, scale: float = 1) -> Any:
            return make(name, (layers, inputs, outputs), scale / inputs**0.5)

        asking, up = matrices("asking", width, 3 * width), matrices("up", width, 2 * width)
        return cls(
            words, asking, matrices("mixing", width, width, 0.1), up, matrices("down", 2 * width, width, 0.1)
        )


class Memory(NamedTuple):
    keys: Floats  # [request, layer, head, n, token]
    values: Floats  # [request, layer, head, token, n]
    lengths: Longs

    @classmethod
    def of(cls, body: Transformer, requests: int, tokens: int) -> "Memory":
        layers, width, _ = body.mixing.shape
        shape = requests, layers, width // HEAD_WIDTH
        return cls(
            np.empty((*shape, HEAD_WIDTH, tokens + 1), np.float32),
            np.empty((*shape, tokens + 1, HEAD_WIDTH), np.float32),
            np.zeros(requests, np.int64),
        )


@kernel
def embedded(words: Floats, bags: Ints, tokens: Table[Token]) -> Floats:
    vectors = np.zeros((len(tokens), words.shape[1]), np.float32)
    for n in range(len(tokens)):
        token = tokens[n]
        for word in token.first, token.second, token.third:
            add_word(words, word, vectors[n])
        if token.item != NONE:
            for word in bags[token.item]:
                add_word(words, word, vectors[n])
    return vectors


@kernel
def times(rows: Floats, matrix: Floats) -> Floats:
    """Columns beyond the matrix's inputs are passed over."""
    products = np.zeros((len(rows), matrix.shape[1]), np.float32)
    for n in range(len(rows)):
        _add_product(rows[n][: len(matrix)], matrix, products[n])
    return products


@kernel
def read(body: Transformer, vectors: Ragged[Floats], memory: Memory, are_queries: bool) -> None:
    """Turn each request's last vector into its output.

    Queries are all turned, and none is remembered, so none sees another.
    """
    layers, width, _ = body.mixing.shape
    normed, attended = np.empty(width, np.float32), np.empty(width, np.float32)
    asked, hidden = np.empty(3 * width, np.float32), np.empty(body.up.shape[2], np.float32)
    weights = np.empty(memory.keys.shape[4], np.float32)
    for request in range(len(memory.lengths)):
        end = vectors.starts[request + 1]
        for n in range(vectors.starts[request], end):
            vector, place = vectors.values[n], memory.lengths[request]
            for layer in range(layers):
                keys, values = memory.keys[request, layer], memory.values[request, layer]
                _normalise(vector, normed)
                _multiply(normed, body.asking[layer], asked)
                _remember(asked, place, keys, values)
                if layer == layers - 1 and n < end - 1 and not are_queries:
                    break
                _attend(asked, keys, values, weights[: place + 1], attended)
                _add_product(attended, body.mixing[layer], vector)
                _normalise(vector, normed)
                _multiply(normed, body.up[layer], hidden)
                for m in range(len(hidden)):
                    hidden[m] = max(hidden[m], np.float32(0))
                _add_product(hidden, body.down[layer], vector)
            _normalise(vector, vector)
            memory.lengths[request] += not are_queries


@step
def add_word(words: Floats, word: int, vector: Floats) -> None:
    if word:
        for n in range(len(vector)):
            vector[n] += words[word, n]


@step
def _normalise(vector: Floats, out: Floats) -> None:
    squares = np.float32(0)
    for n in range(len(vector)):
        squares += vector[n] * vector[n]
    scale = np.float32(1 / math.sqrt(squares / len(vector) + EPSILON))
    for n in range(len(vector)):
        out[n] = scale * vector[n]


@step
def _remember(asked: Floats, place: int, keys: Floats, values: Floats) -> None:
    width = len(asked) // 3
    for head in range(len(keys)):
        for n in range(HEAD_WIDTH):
            keys[head, n, place] = asked[width + head * HEAD_WIDTH + n]
            values[head, place, n] = asked[2 * width + head * HEAD_WIDTH + n]


@step
def _attend(asked: Floats, keys: Floats, values: Floats, weights: Floats, out: Floats) -> None:
    for head in range(len(keys)):
        own = slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH)
        _multiply(asked[own], keys[head], weights)
        most, total = weights[0], np.float32(0)
        for n in range(len(weights)):
            most = max(most, weights[n])
        for n in range(len(weights)):
            weights[n] = np.exp((weights[n] - most) * np.float32(HEAD_WIDTH**-0.5))
            total += weights[n]
        for n in range(len(weights)):
            weights[n] /= total
        _multiply(weights, values[head], out[own])


@step
def _multiply(vector: Floats, matrix: Floats, out: Floats) -> None:
    for n in range(len(out)):
        out[n] = 0
    _add_product(vector, matrix, out)


@step
def _add_product(vector: Floats, matrix: Floats, out: Floats) -> None:
    # Four rows a pass, so that the sums go to memory a quarter as often.
    whole = len(vector) // 4 * 4
    for m in range(0, whole, 4):
        a, b, c, d = vector[m], vector[m + 1], vector[m + 2], vector[m + 3]
        for n in range(len(out)):
            out[n] += (a * matrix[m, n] + b * matrix[m + 1, n]) + (
                c * matrix[m + 2, n] + d * matrix[m + 3, n]
            )
    for m in range(whole, len(vector)):
        a = vector[m]
        for n in range(len(out)):
            out[n] += a * matrix[m, n]
