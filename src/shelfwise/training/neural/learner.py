"""The training side of `Net`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from shelfwise.models.net import Array, Net, Sizes, Weights
from shelfwise.networks.transformer import Transformer
from shelfwise.networks.words import NOTHING
from shelfwise.training.neural.fitting import Stage, fit
from shelfwise.training.neural.modules import as_array, on_device, transformed
from shelfwise.training.tutor import Run


def learned(
    loss: Callable[[Net, Any], Array],
    batches: Sequence[Any],
    epochs: int,
    rate: float,
    decay: float,
    run: Run,
) -> Weights:
    torch.manual_seed(run.seed)
    net = Learner(run.sizes)
    loss(net, on_device(batches[0], torch.device("cpu")))  # This makes the parameters.
    fit(net.module, [Stage(lambda batch: loss(net, batch), batches, epochs, rate)], run, decay)
    return {name: as_array(own) for name, own in net.module.named_parameters()}


class Learner(Net):
    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self.module = sizes, nn.Module()
        self._constants: dict[int, tuple[str, NDArray[Any]]] = {}

    def parameter(self, name: str, shape: Sequence[int], spread: float) -> Array:
        if not hasattr(self.module, name):
            self.module.register_parameter(name, nn.Parameter(spread * torch.randn(*shape)))
        return getattr(self.module, name)

    def has(self, name: str) -> bool:
        return True

    def constant(self, array: NDArray[Any]) -> Array:
        if id(array) not in self._constants:
            self._constants[id(array)] = (name := f"constant {len(self._constants)}"), array
            self.module.register_buffer(
                name, on_device(np.array(array), torch.device("cpu")), persistent=False
            )
        return getattr(self.module, self._constants[id(array)][0])

    def looked_up(self, table: Array, rows: Array) -> Array:
        return functional.embedding(rows, table)

    def summed(self, table: Array, words: Array) -> Array:
        if not words.shape[1]:
            return table.new_zeros(len(words), table.shape[1])
        return functional.embedding_bag(words, table, mode="sum", padding_idx=NOTHING)

    def product(self, rows: Array, matrix: Array) -> Array:
        return rows @ matrix

    def join(self, *arrays: Array) -> Array:
        return torch.cat(arrays, -1)

    def dropped(self, rows: Array, rate: float) -> Array:
        return functional.dropout(rows, rate, self.module.training)

    def attended(self, body: Transformer, vectors: Array, lengths: Array, dropout: float) -> Array:
        return transformed(body[1:], vectors, None, dropout * self.module.training)
