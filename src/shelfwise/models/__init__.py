"""The models that `--with` adds, and what one of your own is written with. docs/plug-ins.md is the guide."""

from shelfwise.models.inputs import Inputs, Lesson
from shelfwise.models.net import Array, Net, Weights
from shelfwise.models.past import Histories, Past
from shelfwise.models.protocols import Embedding, ItemScorer, Ranker, Tutor

__all__ = [
    "Array",
    "Embedding",
    "Histories",
    "Inputs",
    "ItemScorer",
    "Lesson",
    "Net",
    "Past",
    "Ranker",
    "Tutor",
    "Weights",
]
