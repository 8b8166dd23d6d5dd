"""The verbs about virtual users. They read a workspace, and write only to a temporary folder."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import polars as pl

from shelfwise.core.durations import now
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.core.settings import checked
from shelfwise.folder import config_file
from shelfwise.folder.folder import read_settings
from shelfwise.ingest.importer import import_tables
from shelfwise.ingest.options import ImportOptions
from shelfwise.selection.contenders import Past, Side
from shelfwise.simulation.comparing import Simulation
from shelfwise.simulation.generating import BLUEPRINT, EVENTS, ITEMS, USERS, write_log
from shelfwise.simulation.invented import Blueprint, invented_world
from shelfwise.simulation.likeness import world_around
from shelfwise.simulation.local import LocalStorefront
from shelfwise.simulation.loop import Rounds, run_loop
from shelfwise.simulation.remote import LIVE, Api, RemoteStorefront
from shelfwise.simulation.replay import HeldOut
from shelfwise.simulation.settings import Loop, Run, Trial
from shelfwise.simulation.storefront import Storefront
from shelfwise.simulation.tastes import compare_on_tastes
from shelfwise.simulation.world import World
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import fit_plan
from shelfwise.store.manifest import write_manifest
from shelfwise.store.models import NEWEST, RULES
from shelfwise.store.segments import SEGMENTS_FOLDER
from shelfwise.store.store import Store
from shelfwise.workspace.learning import Learning

GENERATED = "generated"
NO_HISTORY = "A server knows nothing of a simulated user at first, so these pages are those of newcomers."
SEEN_BY_SERVER = (
    "The server may have seen the held-out period. It knows each user only by their last items before it, "
    "which it leaves out, so repeats of those can't be hits."
)


def generate(path: Path, sizes: Mapping[str, Any], progress: Progress) -> list[Path]:
    """Write a log under `path`, and return where its events, items and users are."""
    blueprint, folder = checked(sizes, Blueprint, "The log asked for"), path / GENERATED
    if path.is_file() or folder.exists() or (path / "store").exists():
        raise InputError(f"{path} holds data already. Name a new folder for the generated log.")
    write_log(blueprint, folder, progress)
    return [folder / name for name in (EVENTS, ITEMS, USERS)]


def simulate(
    path: Path, named: Sequence[str | None], api: Api | None, options: Mapping[str, Any], progress: Progress
) -> Simulation:
    trial = checked(options, Trial, "The simulation asked for")
    usual = (f"{LIVE}:rule", f"{LIVE}:expected") if api else (RULES, NEWEST)
    sides = [Side.parse(own or other) for own, other in zip(named, usual, strict=True)]
    ledger, config = _ledger_of(path), read_settings(path).config
    plan, names = fit_plan(ledger, config.learning), list(map(str, sides))
    held_out = HeldOut(ledger, plan, trial) if trial.mode == "replay" else None
    start = held_out.start if held_out else _end_of(ledger.store)
    fronts: list[Storefront]
    if api:
        recent = held_out.recent_items() if held_out else {}
        fronts = [RemoteStorefront(api, side, trial, recent) for side in sides]
        notes = [SEEN_BY_SERVER if held_out else NO_HISTORY]
    else:
        with TemporaryDirectory(prefix="shelfwise-") as scratch:
            # Looking a model up may store a version of it.
            past = Past(ledger, start, plan, config, _copy_models(path, Path(scratch)), progress)
            old, new = both = [past.contender(side, rows=trial.rows, cols=trial.cols) for side in sides]
        fronts = [LocalStorefront(own, side.placement) for own, side in zip(both, sides, strict=True)]
        unlike = [name for name, own in old.eligibility.items() if own != new.eligibility[name]]
        notes = [f"The sides differ in what they may show: {', '.join(unlike)}."] if unlike else []
    if held_out:
        simulation = held_out.compare(names, fronts)
    else:
        simulation = compare_on_tastes(world_of(path, ledger, trial), trial, start, names, fronts, progress)
    return replace(simulation, notes=tuple(notes))


def simulate_rounds(path: Path, options: Mapping[str, Any], progress: Progress) -> Rounds:
    loop, ledger = checked(options, Loop, "The loop asked for"), _ledger_of(path)
    exploration = read_settings(path).serving.exploration if loop.exploration is None else loop.exploration
    world, store = world_of(path, ledger, loop), ledger.store
    del ledger
    with TemporaryDirectory(prefix="shelfwise-") as scratch:
        return run_loop(world, _Copy(path, store, Path(scratch), progress), loop, _end_of(store), exploration)


def world_of(path: Path, ledger: Ledger, run: Run) -> World:
    """The world that generated the workspace, or else one around its log."""
    if (blueprint := path / GENERATED / BLUEPRINT).exists():
        return invented_world(Blueprint.read(blueprint))
    return world_around(ledger, run.seed, run.users)


class _Copy:
    """A workspace's data and settings in another folder, cut off from its journal."""

    def __init__(self, source: Path, store: Store, path: Path, progress: Progress) -> None:
        self._path, self._progress = path, progress
        (segments := path / "store" / SEGMENTS_FOLDER).mkdir(parents=True)
        for segment in store.manifest.segments:
            shutil.copyfile(store.folder / SEGMENTS_FOLDER / segment.file, segments / segment.file)
        write_manifest(path / "store", msgspec.structs.replace(store.manifest, is_served=False))
        shutil.copyfile(source / config_file.NAME, path / config_file.NAME)

    def add(self, events: pl.DataFrame, now: int) -> None:
        # The workspace's own way of reading files is for its exports, and could rename these types.
        import_tables(
            Store.open(self._path / "store"),
            events=[events],
            now=now,
            options=ImportOptions(),
            rejects_folder=self._path / "rejected",
        )

    def train(self) -> str:
        return Learning(self._path, self._progress).train().model

    def past(self, moment: int) -> Past:
        ledger, config = _ledger_of(self._path), read_settings(self._path).config
        plan = fit_plan(ledger, config.learning)
        return Past(ledger, moment, plan, config, self._path / "models", self._progress)


def _ledger_of(path: Path) -> Ledger:
    """Without folding the journal, which would write."""
    leave_out, store = read_settings(path).config.catalog.leave_out, Store.open(path / "store")
    if not store.counts().items:
        raise InputError(f"{path} holds no events and no items. Add them with `shelfwise import`.")
    return Ledger.read(store, leave_out)


def _end_of(store: Store) -> int:
    """The moment just after the last event."""
    return store.span[1] + 1 if store.span else now()


def _copy_models(path: Path, scratch: Path) -> Path:
    if (path / "models").exists():
        shutil.copytree(path / "models", scratch / "models")
    return scratch / "models"
