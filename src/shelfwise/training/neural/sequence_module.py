"""The sequential ranker in torch."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.ids import Prints
from shelfwise.features.prompts import signs_of
from shelfwise.networks.networks import Sequence
from shelfwise.networks.words import FIRST_NAME
from shelfwise.training.neural.modules import Body, Words, as_layer

DROPOUT = 0.1
FORGOTTEN_IDS = 0.6  # An item has few impressions, and its id would learn them by heart.
LIKENESS = 0.2  # the first weight of the output's product with the item, through which a history is learned
PASSED_ON = 0.3


class SequenceModule(nn.Module):
    def __init__(
        self, vocabulary: Prints, bags: Ints, width: int, layers: int, scaling: Floats, rates: Floats
    ) -> None:
        """`rates` are the actions' mean labels."""
        super().__init__()
        self._vocabulary, self._scaling, inputs = vocabulary, scaling, scaling.shape[1]
        self.body = Body(Words(FIRST_NAME + len(vocabulary), width, bags, forgotten=FORGOTTEN_IDS), layers)
        self.side_in, self.side_out = nn.Linear(inputs, 2 * width), nn.Linear(2 * width, width)
        self.last, self.slot = nn.Linear(2 * width + inputs, len(rates)), nn.Linear(2, len(rates), bias=False)
        with torch.no_grad():
            self.last.weight.zero_()
            self.last.bias.copy_(torch.from_numpy(rates).logit(1e-4))
            self.last.weight[:, width : 2 * width] = LIKENESS
            self.slot.weight.zero_()
            # The first layer begins by passing the history on. A random projection is as likely to invert it.
            asking, mixing, *_ = self.body.layers
            asking[0, :, -width:] = torch.eye(width)
            mixing[0] += PASSED_ON * torch.eye(width)

    def forward(self, batch: Any) -> Tensor:
        """[user, query, action], as if each had the first slot."""
        hidden = functional.dropout(self.side_in(batch.inputs).relu(), DROPOUT, self.training)
        tokens, first = torch.cat([batch.prompts, batch.queries], 1), batch.prompts.shape[1]
        words = self.body.words(tokens) * signs_of(tokens[..., 1:2])
        vectors = words + functional.pad(self.side_out(hidden), (0, 0, first, 0))
        places = torch.arange(vectors.shape[1], device=vectors.device)
        is_prompt = places < batch.lengths[:, None, None, None]
        may_see = (is_prompt & (places < places[:, None])) | (places == places[:, None])
        outputs = self.body(vectors, may_see)[:, first:]
        log_odds: Tensor = self.last(torch.cat([outputs, outputs * words[:, first:], batch.inputs], -1))
        return log_odds

    def loss(self, batch: Any) -> Tensor:
        """Summed, so that an impression counts the same in any batch. The slot's effect is a term apart."""
        log_odds, is_known = self(batch) + self.slot(batch.slots.log1p()), ~batch.labels.isnan()
        losses = functional.binary_cross_entropy_with_logits(
            log_odds, batch.labels.nan_to_num(), reduction="none"
        )
        return torch.sum(losses * is_known)

    def exported(self) -> Sequence:
        layers = (as_layer(own) for own in (self.side_in, self.side_out, self.last))
        return Sequence(self._vocabulary, self.body.exported(), self._scaling, *layers)
