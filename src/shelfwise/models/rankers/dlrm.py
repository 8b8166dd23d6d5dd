"""DLRM (Naumov et al., 2019): the numbers become one more vector, and a tower reads every pair's product."""

from itertools import combinations

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Dimensions, Dropout, Ranker, Widths
from shelfwise.models.rankers.fm import field_vectors


class Dlrm(Ranker, frozen=True):
    dimensions: Dimensions = 16
    bottom: Widths = (64,)
    top: Widths = (32,)
    dropout: Dropout = 0.1

    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        dense = net.layer(
            "dense", net.tower("bottom", inputs.numbers, self.bottom, self.dropout), self.dimensions
        )
        vectors = [dense, *field_vectors(net, inputs, self.dimensions)]
        products = ((one * other).sum(1)[:, None] for one, other in combinations(vectors, 2))
        return net.last("top", net.tower("top", net.join(dense, *products), self.top))
