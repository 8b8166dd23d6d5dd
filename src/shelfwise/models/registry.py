"""Models by name: the built-in ones, and those of installed packages."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import msgspec

from shelfwise.core.errors import InputError
from shelfwise.core.settings import checked, require_one_of
from shelfwise.models.protocols import Embedding, ItemScorer, Ranker

GROUP = "shelfwise.models"
NETWORKS = ("generator", "sequence")  # these are added the same way, and trained in ways of their own

# Each is a class in the module of its name. Logs hold the retrievers' places, so a new one goes last.
RETRIEVERS = {
    "als": "Als",
    "ease": "Ease",
    "mf": "Mf",
    "bpr": "Bpr",
    "session2vec": "Session2Vec",
    "youtube": "YouTube",
    "two_tower": "TwoTower",
    "sasrec": "SasRec",
    "vectors": "OwnVectors",
    "text": "Text",
}
RANKERS = {
    "logistic": "Logistic",
    "fm": "Fm",
    "ncf": "Ncf",
    "watch_time": "WatchTime",
    "wide_deep": "WideDeep",
    "deepfm": "DeepFm",
    "dlrm": "Dlrm",
}

Classic = Embedding | ItemScorer | Ranker


def plug_ins() -> list[str]:
    return sorted(entry_points(group=GROUP).names - {*NETWORKS, *RETRIEVERS, *RANKERS})


def kind_of(name: str) -> type[Classic]:
    for package, classes in ("retrievers", RETRIEVERS), ("rankers", RANKERS):
        if name in classes:
            built_in: type[Classic] = resolve_name(f"{GROUP}.{package}.{name}:{classes[name]}")
            return built_in
    require_one_of([*NETWORKS, *RETRIEVERS, *RANKERS, *(found := plug_ins())], name, "model to add called")
    if name not in found:
        raise InputError(f"The settings of {name} are in [training] itself.")
    if not name.isidentifier():
        raise InputError(f"The plug-in {name!r} needs a name of letters, digits and underscores.")
    try:
        kind = entry_points(group=GROUP)[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"The plug-in {name} can't be loaded: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Embedding | ItemScorer | Ranker)):
        raise InputError(f"The plug-in {name} must be a subclass of Embedding, ItemScorer or Ranker.")
    return kind


def configured(name: str, settings: Mapping[str, Mapping[str, Any]]) -> Classic:
    """`settings` are by model."""
    kind, where = kind_of(name), f"[training.models.{name}]"
    # Once more, so that a default of 60 is the 60.0 that a setting would be, and a model's id is the same.
    return checked(msgspec.to_builtins(checked(settings.get(name, {}), kind, where)), kind, where)
