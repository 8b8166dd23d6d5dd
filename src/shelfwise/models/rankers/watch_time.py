"""YouTube's ranking network (Covington, Adams and Sargin, 2016): a tower whose odds are the watch time.

An impression is a positive with the weight of its seconds. It is always a negative of weight 1 too, where the
paper has only the unclicked, so the odds are the expected time even where clicks are common.
"""

from typing import ClassVar

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Dimensions, Dropout, Ranker, Widths
from shelfwise.models.rankers.fm import field_vectors


class WatchTime(Ranker, frozen=True):
    dimensions: Dimensions = 16
    widths: Widths = (64, 32)
    dropout: Dropout = 0.1

    predicts_time: ClassVar[bool] = True

    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        numbers = net.join(inputs.numbers, inputs.numbers**2 / 3)  # The paper gives the tower powers too.
        everything = net.join(numbers, *field_vectors(net, inputs, self.dimensions))
        return net.last("tower", net.tower("tower", everything, self.widths, self.dropout))
