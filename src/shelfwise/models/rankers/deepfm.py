"""DeepFM (Guo et al., 2017): a factorisation machine and a tower, over the same vectors."""

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Dimensions, Dropout, Ranker, Widths
from shelfwise.models.rankers.fm import field_vectors, pairs
from shelfwise.models.rankers.logistic import linear


class DeepFm(Ranker, frozen=True):
    dimensions: Dimensions = 16
    widths: Widths = (64, 32)
    dropout: Dropout = 0.1

    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        fields = field_vectors(net, inputs, self.dimensions)
        deep = net.tower("deep", net.join(inputs.numbers, *fields), self.widths, self.dropout)
        return linear(net, inputs) + pairs(net, inputs.numbers, fields) + net.last("deep", deep)
