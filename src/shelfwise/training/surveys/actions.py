"""The value lever: what each action says about an answer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfwise.evaluation.intervals import ERRORS_EACH_WAY
from shelfwise.evaluation.totals import Doubles
from shelfwise.training.surveys.effects import shrunk_means
from shelfwise.training.surveys.examples import Answers
from shelfwise.training.surveys.prompts import DID

ACTION_SPREAD = 0.1  # how far a worth is expected to lie from its prior


def action_worth(answers: Answers, configured: Mapping[str, float]) -> pl.DataFrame:
    """What each action adds to the score of an answer, given the user and the slot, with a 95% interval.

    It is shrunk to the configured weights, at the scale on which those fit best.
    """
    actions = [own for own in configured if DID + own in answers.table]
    weights, people = answers.column("weight"), answers.table["person"].to_numpy()
    names = [*(DID + own for own in actions), "shown_row", "shown_position", "score"]
    columns = _within_people(np.column_stack([answers.column(own) for own in names]), people, weights)
    inputs, scores = columns[:, :-1], columns[:, -1]

    given = np.array([*(configured[own] for own in actions), 0, 0])
    value = np.einsum("ni,i->n", inputs, given)
    prior = given * max((weights * value * scores).sum() / ((weights * value**2).sum() + 1e-9), 0)
    pull = np.eye(len(prior)) * (np.average(scores**2, weights=weights) + 1e-9) / ACTION_SPREAD**2
    inverse = np.linalg.inv(np.einsum("ni,nj,n->ij", inputs, inputs, weights) + pull)
    worth = inverse @ (np.einsum("ni,n->i", inputs, weights * scores) + pull @ prior)

    # A sandwich estimate, with each person's answers taken together, and the prior's own doubt.
    errors = weights * (scores - np.einsum("ni,i->n", inputs, worth))
    by_person = np.column_stack([np.bincount(people, errors * own) for own in inputs.T])
    spread = by_person.T @ by_person + (pull * ACTION_SPREAD) ** 2
    reach = ERRORS_EACH_WAY * np.sqrt(np.diag(inverse @ spread @ inverse))
    figures = {
        "configured": given,
        "prior": prior,
        "worth": worth,
        "low": worth - reach,
        "high": worth + reach,
    }
    return pl.DataFrame(figures).head(len(actions)).insert_column(0, pl.Series("action", actions, pl.String))


def _within_people(columns: Doubles, people: NDArray[Any], weights: Doubles) -> Doubles:
    """Less each person's means, as far as their level of the last column is known: a random effect."""
    columns = columns - np.average(columns, axis=0, weights=weights)
    totals = np.bincount(people, weights)[people]
    means = np.column_stack([np.bincount(people, weights * own)[people] / totals for own in columns.T])
    levels = shrunk_means(people, columns[:, -1], weights)[people]
    trust = np.divide(levels, means[:, -1], out=np.zeros(len(people)), where=means[:, -1] != 0).clip(0, 1)
    return np.asarray(columns - (1 - np.sqrt(1 - trust))[:, None] * means)
