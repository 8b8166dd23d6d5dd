"""The transformer in torch, and the parts that both networks have. The kernels compute the same."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shelfwise.core.arrays import Floats, Ints
from shelfwise.networks.networks import Layer
from shelfwise.networks.transformer import EPSILON, HEAD_WIDTH, Transformer
from shelfwise.networks.words import NOTHING, UNKNOWN_ITEM

FORGOTTEN_IDS = 0.1  # the share of items that a step knows only by their content, as a new one is known
WORD_SPREAD = 0.05


def as_array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.detach().cpu().numpy(), np.float32)


def as_layer(linear: nn.Linear) -> Layer:
    return Layer(as_array(linear.weight.T), as_array(linear.bias))


class Words(nn.Module):
    bags: Tensor

    def __init__(
        self,
        count: int,
        width: int,
        bags: Ints,
        spread: float = WORD_SPREAD,
        forgotten: float = FORGOTTEN_IDS,
    ) -> None:
        super().__init__()
        self._forgotten = forgotten
        self.vectors = nn.Parameter(spread * torch.randn(count, width))
        self.register_buffer("bags", torch.from_numpy(bags), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        items, places = torch.unique(tokens[..., 0], return_inverse=True)
        bags = self.bags[items]
        if self.training:
            is_forgotten = (torch.rand(len(bags), device=bags.device) < self._forgotten) & (items >= 0)
            bags[is_forgotten, 0] = UNKNOWN_ITEM
        words = self._sums(tokens[..., 1:].reshape(-1, 3)).view(*places.shape, -1)
        return functional.embedding(places, self._sums(bags)) + words

    def _sums(self, bags: Tensor) -> Tensor:
        return functional.embedding_bag(bags, self.vectors, mode="sum", padding_idx=NOTHING)


class Body(nn.Module):
    def __init__(self, words: Words, layers: int) -> None:
        super().__init__()
        self.words = words
        _, *matrices = Transformer.of(
            words.vectors, layers, lambda _, shape, spread: spread * torch.randn(*shape)
        )
        self.layers = nn.ParameterList(matrices)

    def forward(self, vectors: Tensor, may_see: Tensor | None = None) -> Tensor:
        return transformed(self.layers, vectors, may_see)

    def exported(self) -> Transformer:
        return Transformer(*map(as_array, (self.words.vectors, *self.layers)))


def transformed(layers: Iterable[Any], vectors: Tensor, may_see: Tensor | None, dropout: float = 0) -> Tensor:
    """[sequence, token, n]. Without a mask, each token sees itself and those before it."""
    count, length, _ = vectors.shape
    for asking, mixing, up, down in zip(*layers, strict=True):
        asked = (_normalised(vectors) @ asking).view(count, length, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        queries, keys, values = asked.unbind()
        attended = functional.scaled_dot_product_attention(
            queries, keys, values, may_see, is_causal=may_see is None
        )
        vectors = vectors + functional.dropout(attended.transpose(1, 2).flatten(2) @ mixing, dropout)
        vectors = vectors + functional.dropout((_normalised(vectors) @ up).relu() @ down, dropout)
    return _normalised(vectors)


def on_device(batch: Any, device: torch.device) -> Any:
    """The same tuples, with tensors for their arrays."""
    if isinstance(batch, tuple):
        return batch._make(on_device(own, device) for own in batch)  # type: ignore[attr-defined]
    tensor = torch.from_numpy(batch).to(device)
    return tensor.float() if tensor.is_floating_point() else tensor


def _normalised(vectors: Tensor) -> Tensor:
    return vectors * torch.rsqrt(vectors.square().mean(-1, keepdim=True) + EPSILON)
