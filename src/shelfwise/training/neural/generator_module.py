"""The generator in torch, and what it is trained to do."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.ids import Prints
from shelfwise.networks.networks import Generator, Layer, Pointer
from shelfwise.networks.words import FIRST_NAME
from shelfwise.training.neural.modules import Body, Words, as_array, as_layer

ABSENT = -1e4  # the logit of an option that is not there
BOLDNESS = 40  # a row's logit for each spread of gain
VALUE_WEIGHT = 0.3


class Pointing(nn.Module):
    means: Tensor
    spreads: Tensor

    def __init__(self, width: int, sample: Floats) -> None:
        """`sample` has some options' figures. With no columns, there is no side channel."""
        super().__init__()
        self.register_buffer("means", torch.from_numpy(sample.mean(axis=0)))
        self.register_buffer("spreads", torch.from_numpy(sample.std(axis=0) + 0.05))
        self.side = nn.Parameter(torch.randn(sample.shape[1], width) / max(sample.shape[1], 1) ** 0.5)
        self.biases, self.gate = nn.Parameter(torch.full((width,), 0.1)), nn.Linear(width, width)
        nn.init.zeros_(self.gate.weight)

    def forward(self, outputs: Tensor, words: Words, choices: Any) -> Tensor:
        """[page, row, step, option]"""
        places = choices.after.flatten(1)[..., None].expand(-1, -1, outputs.shape[2])
        outputs = outputs.gather(1, places).view(*choices.after.shape, -1)
        figures = (choices.figures[..., : len(self.means)] - self.means) / self.spreads
        sides = (figures @ self.side + self.biases).relu()
        logits = outputs @ words(choices.tokens).mT + self.gate(outputs) @ sides.mT
        return torch.where(choices.is_present[:, :, None], logits, ABSENT)

    def exported(self) -> Pointer:
        side = self.side / self.spreads[:, None]
        return Pointer(Layer(as_array(side), as_array(self.biases - self.means @ side)), as_layer(self.gate))


class GeneratorModule(nn.Module):
    def __init__(
        self, vocabulary: Prints, bags: Ints, width: int, layers: int, samples: list[Floats]
    ) -> None:
        super().__init__()
        self._vocabulary, count = vocabulary, FIRST_NAME + len(vocabulary)
        self.body, self.outputs = Body(Words(count, width, bags), layers), Words(count, width, bags, 0)
        self.rows, self.items = (Pointing(width, own) for own in samples)

    def forward(self, lesson: Any) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the rows, of the items that were shown, and [step, n] of the negatives."""
        outputs, cols = self.body(self.body.words(lesson.tokens)), lesson.items.rewards.shape[2]
        items = self.items(outputs, self.outputs, lesson.items)
        positions = torch.arange(cols, device=items.device)
        shown = items[:, :, positions.clamp(max=items.shape[2] - 1), positions]
        return self.rows(outputs, self.outputs, lesson.rows)[:, :, 0], shown, items[..., cols:]

    def next_token_loss(self, lesson: Any) -> Tensor:
        """On the tokens that the user went on to take, each against the other options drawn."""
        rows, shown, negatives = self(lesson)
        steps = torch.arange(shown.shape[2], device=shown.device).clamp(max=negatives.shape[2] - 1)
        of_items = functional.softplus(negatives.logsumexp(-1)[:, :, steps] - shown)
        of_rows = -rows.log_softmax(-1)[..., :1]
        return _mean(of_items, lesson.items.rewards.clamp(min=0)) + _mean(
            of_rows, (lesson.rows.rewards > 0).float()
        )

    def outcome_loss(self, lesson: Any, spread: float) -> Tensor:
        """Weighted binary losses, and the page's value. `spread` is that of the gains."""
        rows, shown, negatives = self(lesson)
        is_present = lesson.items.is_present[:, :, None, shown.shape[2] :].expand_as(negatives)
        # Without negatives, nothing would hold down the logits of what is never shown.
        binary = _binary(shown, lesson.items.rewards) + _mean(
            functional.softplus(negatives), is_present.float()
        )
        # At its best, a row's logit is its mean gain times BOLDNESS, however noisy each gain is.
        log_chances, gains = rows.log_softmax(-1), BOLDNESS * lesson.gains / spread
        value = (log_chances.exp() * (gains - log_chances)).sum(-1)
        is_tried = lesson.gains.any(-1).float()
        return binary + _binary(rows[..., :1], lesson.rows.rewards) - VALUE_WEIGHT * _mean(value, is_tried)

    def exported(self) -> Generator:
        pointers, trust = (self.rows.exported(), self.items.exported()), np.zeros(1, np.float32)
        return Generator(
            self._vocabulary, self.body.exported(), as_array(self.outputs.vectors), *pointers, trust
        )


def _binary(logits: Tensor, rewards: Tensor) -> Tensor:
    return _mean(functional.softplus(-rewards.sign() * logits), rewards.abs())


def _mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / weights.sum().clamp(min=1)
