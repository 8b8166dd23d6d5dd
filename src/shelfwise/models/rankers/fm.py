"""The factorisation machine (Rendle, 2010): a linear model, plus the dot product of every pair's vectors."""

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Dimensions, Ranker
from shelfwise.models.rankers.logistic import linear


class Fm(Ranker, frozen=True):
    dimensions: Dimensions = 16

    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        return linear(net, inputs) + pairs(net, inputs.numbers, field_vectors(net, inputs, self.dimensions))


def field_vectors(net: Net, inputs: Inputs, width: int) -> list[Array]:
    return [net.bag(name, words, width) for name, words in inputs.fields.items()]


def pairs(net: Net, numbers: Array, fields: list[Array]) -> Array:
    """By the square of the sum less the sum of the squares. Each output weighs the factors its own way."""
    vectors = net.table("numbers", numbers.shape[1], fields[0].shape[1])
    total = net.product(numbers, vectors) + sum(fields)
    squares = net.product(numbers * numbers, vectors * vectors) + sum(own * own for own in fields)
    return net.last("pairs", (total * total - squares) / 2)
