"""The sequential ranker: each candidate is a query that looks back on its user's impressions."""

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats, Ints, Ragged, Table, lengths_of
from shelfwise.core.events import WATCH_TIME
from shelfwise.features.prompts import impression_prompts, signs_of
from shelfwise.networks.networks import Network, Sequence, rectified
from shelfwise.networks.transformer import Memory, embedded, read
from shelfwise.networks.words import QUERY, Token, tokens_of
from shelfwise.snapshot.catalog import UNMEASURED
from shelfwise.snapshot.plan import Plan

SEQUENCE = "sequence."  # then an action: the name of a feature, and of a head
FARTHEST = 5  # spreads from the mean


def sequence_names(plan: Plan) -> tuple[str, ...]:
    return tuple(SEQUENCE + action for action, _ in plan.heads if action != WATCH_TIME)


def sequence_log_odds(network: Network[Sequence], slate: Slate, features: Floats) -> Floats:
    """[candidate, action], as if each had the first slot."""
    block, weights = slate.block, network.weights
    body, lexicon = weights.body, network.lexicon(block.snapshot, block.plan)
    starts, tokens = impression_prompts(block.seen, block.snapshot.audience.segments[block.users], lexicon)
    memory = Memory.of(body, len(block), lengths_of(starts).max(initial=0))
    history = embedded(body.words, lexicon.items, tokens)
    history *= signs_of(tokens["first"])[:, None]
    read(body, Ragged(starts, history), memory, False)
    inputs = standardised(side_inputs(features, block.plan), weights.scaling)
    items = embedded(body.words, lexicon.items, queries_of(slate.items))
    queries = items + weights.side_out.of(rectified(weights.side_in.of(inputs)))
    read(body, Ragged(slate.starts, queries), memory, True)
    return weights.last.of(np.hstack([queries, queries * items, inputs]))


def queries_of(items: Ints) -> Table[Token]:
    return tokens_of(len(items), items, QUERY)


def side_inputs(features: Floats, plan: Plan) -> Floats:
    """The context, one-hot, and then the other features of the trees, with NaN for what is unmeasured.

    The last features are the slot's two and the context's. The slot is left out.
    """
    first_context = features.shape[1] - len(plan.context)
    numbers, codes = features[:, : first_context - 2], features[:, first_context:]
    squashed = np.where(numbers == np.float32(UNMEASURED), np.nan, np.arcsinh(numbers))
    one_hot = (codes[:, [n]] == np.arange(len(own.values)) for n, own in enumerate(plan.context))
    return np.hstack([*one_hot, squashed], dtype=np.float32)


def standardised(inputs: Floats, scaling: Floats) -> Floats:
    means, spreads = scaling
    scaled: Floats = (inputs - means) / spreads
    return np.nan_to_num(scaled, copy=False).clip(-FARTHEST, FARTHEST)
