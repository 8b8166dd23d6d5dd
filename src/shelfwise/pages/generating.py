"""The composers that the generator drives: alone, and as a hybrid with the ranker."""

import numpy as np

from shelfwise.core.arrays import Floats, Ints, Ragged, Table, as_matrix, lengths_of
from shelfwise.core.kernels import kernel
from shelfwise.features.prompts import page_prompts
from shelfwise.networks.networks import Generator, Network, Pointer
from shelfwise.networks.transformer import Memory, embedded, read
from shelfwise.networks.words import Token, tokens_of
from shelfwise.pages.drafts import Draft
from shelfwise.pages.grid import Grid
from shelfwise.pages.page_tokens import (
    HEADING,
    READ_ITEMS,
    item_figures,
    page_tokens,
    shelf_tokens,
    steps_of,
)


class Writer:
    """Reads the prompts once, and then each draft as it grows."""

    def __init__(self, network: Network[Generator], draft: Draft) -> None:
        block, (rows, cols) = draft.ranking.slate.block, draft.layout.weights.shape
        self._weights, self._draft = network.weights, draft
        self._lexicon = network.lexicon(block.snapshot, block.plan)
        prompts = page_prompts(block, self._lexicon)
        longest = lengths_of(prompts.starts).max(initial=0) + rows * (1 + min(cols, READ_ITEMS))
        self._memory = Memory.of(self._weights.body, len(block), longest)
        self._outputs = np.zeros((len(block), self._weights.outputs.shape[1]), np.float32)
        self._shelves = shelf_tokens(draft.shelves, self._lexicon)
        self._shelf_words = self.words_of(self._shelves)
        self._read(prompts)

    def read_row(self, start: int, end: int) -> None:
        self._read(page_tokens(self._draft, self._shelves, start, end))

    def begin_row(self, trust: float) -> None:
        """By log p(row) + trust x the ranker's row score. A logit is log p but for a constant."""
        options, pointer = self._draft.next_row(), self._weights.rows
        words = self._shelf_words.take(options.shelves.values, axis=0)
        sides = pointer.sides(as_matrix(options.figures))
        every = Ragged(options.shelves.starts, np.arange(len(words), dtype=np.int32))
        logits = self.logits(pointer, words, sides, every)
        self._draft.choose(options, logits + np.float32(trust) * options.figures["score"])

    def words_of(self, options: Table[Token]) -> Floats:
        return embedded(self._weights.outputs, self._lexicon.items, options)

    def logits(self, pointer: Pointer, words: Floats, sides: Floats, options: Ragged[Ints]) -> Floats:
        return _agreements(self._outputs, pointer.gate.of(self._outputs), words, sides, options)

    def _read(self, tokens: Ragged[Table[Token]]) -> None:
        body = self._weights.body
        vectors = Ragged(tokens.starts, embedded(body.words, self._lexicon.items, tokens.values))
        read(body, vectors, self._memory, False)
        _keep_last(vectors, self._outputs)


def with_chosen_rows(network: Network[Generator], draft: Draft, trust: float) -> Grid:
    """The generator chooses the rows, and the ranker fills them."""
    writer, (rows, cols) = Writer(network, draft), draft.layout.weights.shape
    for row in range(rows):
        writer.begin_row(trust)
        draft.place(draft.open_items(), None, 0, cols)
        if row < rows - 1:
            writer.read_row(HEADING, cols)
    return draft.grid


def written(network: Network[Generator], draft: Draft) -> Grid:
    """The generator chooses the rows and their items."""
    writer, (rows, cols) = Writer(network, draft), draft.layout.weights.shape
    items, pointer = draft.ranking.slate.items, network.weights.items
    words, sides = writer.words_of(tokens_of(len(items), items)), pointer.sides(item_figures(draft.ranking))
    for _ in range(rows):
        writer.begin_row(0)
        writer.read_row(HEADING, 0)
        for start, end in steps_of(cols):
            options = draft.open_items()
            draft.place(options, writer.logits(pointer, words, sides, options), start, end)
            writer.read_row(start, end)
    return draft.grid


@kernel
def _keep_last(vectors: Ragged[Floats], outputs: Floats) -> None:
    for request in range(len(outputs)):
        if vectors.starts[request] < vectors.starts[request + 1]:
            for n in range(outputs.shape[1]):
                outputs[request, n] = vectors.values[vectors.starts[request + 1] - 1, n]


@kernel
def _agreements(
    outputs: Floats, gates: Floats, words: Floats, sides: Floats, options: Ragged[Ints]
) -> Floats:
    logits = np.empty(len(options.values), np.float32)
    for request in range(len(outputs)):
        for n in range(options.starts[request], options.starts[request + 1]):
            option, total = options.values[n], np.float32(0)
            for m in range(outputs.shape[1]):
                total += outputs[request, m] * words[option, m] + gates[request, m] * sides[option, m]
            logits[n] = total
    return logits
