"""The verbs that need the engine, and the loaded model and snapshot that they share between calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
import polars as pl

from shelfwise.candidates.block import Requests
from shelfwise.core.arrays import NONE, Flags, Ints, Table
from shelfwise.core.durations import describe_duration
from shelfwise.core.errors import InputError
from shelfwise.core.progress import SILENT, Progress, notices
from shelfwise.core.settings import checked, require_between, require_one_of
from shelfwise.engine.batch import BLOCK, for_all
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.engine.frames import list_frame, page_frame
from shelfwise.engine.shown import Shown
from shelfwise.engine.similar import Similar
from shelfwise.features.groups import feature_names
from shelfwise.ingest.reading import Source
from shelfwise.ingest.user_list import read_user_ids
from shelfwise.pages.wording import Wording
from shelfwise.ranking.model import Model, Recipe
from shelfwise.ranking.storage import load_model, save_model
from shelfwise.selection.backtest import Backtest, backtest
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import fit_plan
from shelfwise.snapshot.snapshot import Snapshot, shop_of, snapshot_of
from shelfwise.snapshot.storage import SnapshotFolder
from shelfwise.store.models import newest_model_id
from shelfwise.store.store import Store
from shelfwise.training.trainer import train
from shelfwise.workspace import config_file
from shelfwise.workspace.reports import Training

Who = str | Sequence[str] | pl.Series | Source | None

LONGEST_LIST = 10_000
LAST_PAGE = 100
MOST_GIVEN_ITEMS = 100
MOST_PERIODS = 52


@dataclass
class _Loaded:
    key: tuple[Any, ...]
    model: Model
    snapshot: Snapshot
    wording: Wording
    similar: Similar
    available: Flags | None = None
    engine: Engine | None = None


class Session:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self._folder, self._progress, self._models = folder, progress, folder / "models"
        self._loaded: _Loaded | None = None

    def train(self) -> Training:
        config, store = self._config(), self._store()
        with self._progress.task("Reading the log"):
            ledger = Ledger.read(store, config.catalog.leave_out)
            shop = shop_of(ledger, plan := fit_plan(ledger, config.learning))
            del ledger
        trained = train(shop, config.limits, config.training, self._progress)
        with self._progress.task("Saving"):
            self._snapshots(store, config).save(snapshot_of(shop), plan)
            save_model(trained.model, self._models)
        return Training(
            model=trained.model.id,
            learned=trained.model.forest is not None,
            target=plan.target,
            weaker=plan.weaker,
            horizon=describe_duration(plan.horizon),
            repeats=plan.repeats,
            features=len(trained.model.recipe.features),
            cuts=trained.cuts,
            examples=trained.examples,
            positives=trained.positives,
        )

    def evaluate(self, periods: int, top: int) -> Backtest:
        require_between(1, MOST_PERIODS, periods, "periods")
        require_between(1, LONGEST_LIST, top, "top")
        config = self._config()
        return backtest(
            Ledger.read(self._store(), config.catalog.leave_out), config, periods, top, self._progress
        )

    def recommend(self, who: Who, top: int, model: str | None, at: datetime | None) -> pl.DataFrame:
        require_between(1, LONGEST_LIST, top, "top")
        engine, loaded = self._engine(self._config(), model, at)
        user_ids, shown = self._answer(engine, who, lambda requests: engine.lists(requests, top))
        return list_frame(shown, user_ids, loaded.wording)

    def pages(
        self, who: Who, shape: dict[str, Any], page: int, model: str | None, at: datetime | None
    ) -> pl.DataFrame:
        require_between(1, LAST_PAGE, page, "page")
        config = self._config()
        given = {name: value for name, value in shape.items() if value is not None}
        layout = checked(
            {"pages": msgspec.structs.asdict(config.pages) | given}, Config, "The page asked for"
        ).pages
        engine, loaded = self._engine(config, model, at)
        user_ids, shown = self._answer(engine, who, lambda requests: engine.pages(requests, layout, page))
        return page_frame(shown, user_ids, loaded.wording)

    def similar(
        self,
        items: str | Sequence[str],
        kind: str,
        user: str | None,
        top: int,
        model: str | None,
        at: datetime | None,
    ) -> pl.DataFrame:
        item_ids = _ids(items)
        require_one_of(("alike", "together"), kind, "kind of similarity")
        require_between(1, MOST_GIVEN_ITEMS, len(item_ids), "the number of items")
        require_between(1, LONGEST_LIST, top, "top")
        engine, loaded = self._engine(self._config(), model, at)
        variants = _places(item_ids, loaded.wording.item_ids)
        if (variants == NONE).any():
            raise InputError(
                f"There is no item {item_ids.filter(variants == NONE)[0]!r} in the catalog or the log."
            )
        user_ids = pl.Series([None], dtype=pl.String) if user is None else _ids(user)
        [place] = _places(user_ids, engine.snapshot.audience.labels["user_id"])
        return list_frame(
            loaded.similar.find(engine, variants, kind, None if user is None else place, top),
            user_ids,
            loaded.wording,
        )

    def _answer(
        self, engine: Engine, who: Who, answer: Callable[[Requests], Table[Shown]]
    ) -> tuple[pl.Series, Table[Shown]]:
        known = engine.snapshot.audience.labels["user_id"]
        if who is None:
            user_ids = known
        elif isinstance(who, Path) or hasattr(who, "columns"):
            user_ids = read_user_ids(cast(Source, who), config_file.import_options(self._folder, {})).unique(
                maintain_order=True
            )
        else:
            user_ids = _ids(who)
        users = _places(user_ids, known)
        if unknown := np.count_nonzero(users == NONE):
            notices.info(
                f"New to the workspace, and given what is popular: {unknown:,} of {len(users):,} users."
            )
        with (self._progress if len(users) > BLOCK else SILENT).task("Ranking", len(users)) as advance:
            return user_ids, for_all(answer, users, advance)

    def _engine(self, config: Config, model_id: str | None, at: datetime | None) -> tuple[Engine, _Loaded]:
        store, model_id = self._store(), model_id or newest_model_id(self._models)
        key = (store.revision, model_id, config)
        if self._loaded is None or self._loaded.key != key:
            model = load_model(model_id, self._models) if model_id else self._untrained(store, config)
            snapshot = self._snapshots(store, config).current(model.recipe.plan)
            self._loaded = _Loaded(
                key, model, snapshot, Wording(snapshot.catalog, model.recipe.plan), Similar(snapshot)
            )
        loaded, moment = self._loaded, _microseconds(at or datetime.now(UTC))
        available = loaded.snapshot.catalog.availability.at(moment)
        if (
            loaded.engine is None
            or loaded.available is None
            or not np.array_equal(available, loaded.available)
        ):
            loaded.available, loaded.engine = (
                available,
                Engine(loaded.snapshot, loaded.model.recipe, loaded.model.scorer, moment),
            )
        notices.info(
            f"Using model {model_id}."
            if model_id
            else "No model yet, so scoring by counts. Run `shelfwise train`."
        )
        if not loaded.engine.stock.offered.any():
            notices.warning(
                "Every item is hidden, out of stock, unpublished or expired. --at sets the moment."
            )
        return loaded.engine, loaded

    def _untrained(self, store: Store, config: Config) -> Model:
        plan = fit_plan(Ledger.read(store, config.catalog.leave_out), config.learning)
        return Model(Recipe(plan, config.limits, config.training, feature_names(plan)), None)

    def _config(self) -> Config:
        sections = config_file.read_sections(self._folder)
        sections.pop("import", None)
        return checked(sections, Config, str(self._folder / config_file.NAME))

    def _store(self) -> Store:
        store = Store.open(self._folder / "store")
        if not store.counts().items:
            raise InputError(
                f"{self._folder} holds no events and no items. Add them with `shelfwise import`."
            )
        return store

    def _snapshots(self, store: Store, config: Config) -> SnapshotFolder:
        return SnapshotFolder(self._folder / "snapshots", store, config.catalog.leave_out)


def _ids(ids: Any) -> pl.Series:
    """Whole numbers are taken for their digits, as they are in an import."""
    series = pl.Series([ids] if isinstance(ids, str | int | np.integer) else list(ids), strict=False)
    if series.has_nulls() or (len(series) and series.dtype != pl.String and not series.dtype.is_integer()):
        raise InputError(f"Ids must be strings or whole numbers, but these are {series.head(3).to_list()}.")
    return series.cast(pl.String).str.strip_chars().unique(maintain_order=True)


def _places(ids: pl.Series, known: pl.Series) -> Ints:
    """The dense number of each id, or NONE."""
    found = known.is_in(ids.implode()).arg_true()
    return np.array(ids.replace_strict(known.gather(found), found, default=NONE, return_dtype=pl.Int32))


def _microseconds(moment: datetime) -> int:
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1_000_000)
