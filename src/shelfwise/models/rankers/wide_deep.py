"""Wide & Deep (Cheng et al., 2016): a linear model with crossed words remembers, and a tower generalises."""

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Dimensions, Dropout, Ranker, Widths
from shelfwise.models.rankers.fm import field_vectors
from shelfwise.models.rankers.logistic import WORD_SCALE, linear
from shelfwise.networks.words import NOTHING

BUCKETS = 65_521
SCATTER = 40_503  # times any word, it fits 31 bits


class WideDeep(Ranker, frozen=True):
    dimensions: Dimensions = 16
    widths: Widths = (64, 32)
    dropout: Dropout = 0.1

    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        crosses = {
            "item by liked": _crossed(inputs.item, inputs.liked),
            "category by leanings": _crossed(inputs.category, inputs.leanings),
            "category by profile": _crossed(inputs.category, inputs.profile),
        }
        wide = linear(net, inputs) + WORD_SCALE**2 * sum(
            net.weighed(*own, BUCKETS) for own in crosses.items()
        )
        deep = net.join(inputs.numbers, *field_vectors(net, inputs, self.dimensions))
        return wide + net.last("deep", net.tower("deep", deep, self.widths, self.dropout))


def _crossed(word: Array, others: Array) -> Array:
    return (word * SCATTER + others) % BUCKETS * (others != NOTHING)
