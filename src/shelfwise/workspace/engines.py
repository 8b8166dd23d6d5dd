"""The engine for a call, from a model and a snapshot that stay loaded until either changes."""

from datetime import datetime
from pathlib import Path
from typing import Any

from shelfwise.candidates.business import BusinessConfig
from shelfwise.candidates.stock import gates_of
from shelfwise.core.durations import microseconds, now
from shelfwise.core.errors import InputError
from shelfwise.core.progress import notices
from shelfwise.core.settings import checked, require_one_of
from shelfwise.engine.config import Scene
from shelfwise.engine.engine import Engine
from shelfwise.engine.loaded import Loaded
from shelfwise.folder.folder import Folder, read_settings
from shelfwise.folder.journals import open_store
from shelfwise.snapshot.places import offers_at
from shelfwise.store.models import NEWEST, newest_model_id
from shelfwise.workspace.asking import Asking, PageAsking


def open_folder(path: Path) -> Folder:
    settings = read_settings(path)
    folder = Folder(path, open_store(path), settings)
    if not folder.store.counts().items:
        raise InputError(f"{path} holds no events and no items. Add them with `shelfwise import`.")
    return folder


def engine_for(loaded: Loaded, asking: Asking, radius: float | None = None) -> Engine:
    if not isinstance(at := asking.get("at"), datetime | None):
        raise InputError(f"`at` must be a datetime, but it is {at!r}.")
    engine = loaded.engine(
        microseconds(at) if at else now(),
        Scene(asking.get("placement")),
        checked(asking.get("rules") or {}, BusinessConfig, "The rules asked for"),
        place=asking.get("near"),
        radius=radius,
    )
    if not len(engine.stock.popular):
        removed = [
            f"{name} ({(~passing).sum():,})"
            for name, passing in gates_of(loaded.snapshot, engine.occasion)
            if not passing.all()
        ]
        notices.warning(f"No item is on offer at this moment. Removed: {', '.join(removed)}.")
    return engine


class Engines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._last: tuple[Any, Loaded] | None = None

    def loaded(self, asking: Asking) -> Loaded:
        for name in asking:
            require_one_of(PageAsking.__annotations__, name, "option")
        folder = open_folder(self._path)
        model_id = asking.get("model") or NEWEST
        key = (folder.store.revision.stamp, folder.config, model_id, newest_model_id(folder.models))
        if self._last is None or self._last[0] != key:
            self._last = key, _load(folder, model_id)
        loaded = self._last[1]
        notices.info(f"Using model {loaded.model.id}.")
        return loaded


def _load(folder: Folder, model_id: str) -> Loaded:
    model, store = folder.model(model_id), folder.store
    return Loaded(
        folder.config,
        model,
        folder.snapshots.current(model.recipe.plan),
        lambda: folder.items,
        lambda: offers_at(store, folder.items) if store.has_offers else None,
    )
