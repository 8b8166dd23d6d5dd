"""Logistic regression: a weight for each number and each word."""

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Ranker

WORD_SCALE = 0.3  # A word is seen far less often than a number, so its weight moves more slowly.


class Logistic(Ranker, frozen=True):
    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        return linear(net, inputs)


def linear(net: Net, inputs: Inputs) -> Array:
    words = (net.weighed(f"linear {name}", getattr(inputs, name)) for name in ("item", "content", "profile"))
    return net.last("linear", inputs.numbers) + WORD_SCALE * sum(words)
