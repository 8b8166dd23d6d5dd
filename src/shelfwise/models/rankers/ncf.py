"""Neural collaborative filtering (He et al., 2017): a product of user and item vectors, beside a tower.

As in the paper, it sees who and what and nothing else. A user is the mean of their items, and has no id.
"""

from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Count, Dimensions, Dropout, Ranker, Widths


class Ncf(Ranker, frozen=True):
    epochs: Count = 3
    dimensions: Dimensions = 16
    widths: Widths = (32, 16)
    dropout: Dropout = 0.0

    def log_odds(self, net: Net, inputs: Inputs) -> Array:
        def user_and_item(branch: str) -> tuple[Array, Array]:
            user = net.bag(f"{branch} user", inputs.liked, self.dimensions)
            return user, net.bag(f"{branch} item", inputs.item, self.dimensions)

        user, item = user_and_item("product")
        deep = net.tower("deep", net.join(*user_and_item("deep")), self.widths, self.dropout)
        return net.layer("both", net.join(user * item, deep), net.sizes.outputs)
