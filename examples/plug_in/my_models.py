"""A source and a ranker of your own. After `pip install .`: shelfwise train shop --with svd --with gated"""

from scipy.sparse.linalg import svds

from shelfwise.models import Embedding, Ranker


class Svd(Embedding, frozen=True):
    dimensions: int = 16  # [training.models.svd] can set it

    def fit(self, past, tutor):
        taken = self.taken(past.histories, past.items)
        if min(taken.shape) <= self.dimensions:
            return {}  # too little to learn from
        return {"vectors": svds(taken, self.dimensions, rng=tutor.seed)[2].T}

    def queries(self, weights, histories):
        return self.taken(histories, len(weights["vectors"])) @ weights["vectors"]

    def taken(self, histories, items):
        likings = histories.likings(half_life=26).liked()
        return likings.matrix(likings.strengths, items)


class Gated(Ranker, frozen=True):
    width: int = 32

    def log_odds(self, net, inputs):
        gate = net.bag("gate", inputs.leanings, self.width)
        return net.last("out", net.tower("tower", inputs.numbers, [self.width]) * (1 + gate))
