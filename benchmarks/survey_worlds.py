"""What the survey levers gain in three made-up worlds. Every figure here is simulated.

python -m benchmarks.survey_worlds [--first-seed 0] [--seeds 5] [--sparse]
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from benchmarks.harness import show
from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.requests import Requests
from shelfwise.core.durations import DAY
from shelfwise.core.progress import SILENT
from shelfwise.core.questions import SurveyConfig
from shelfwise.engine.engine import Engine
from shelfwise.ranking.ranking import ranked_by
from shelfwise.selection.contenders import Past, Side
from shelfwise.simulation.crowd import Crowd
from shelfwise.simulation.draws import Draws
from shelfwise.simulation.invented import Blueprint, invented_world
from shelfwise.simulation.local import LocalStorefront
from shelfwise.simulation.reactions import ENGAGING, look_chances, react
from shelfwise.simulation.world import Opinions, World, chance_of
from shelfwise.snapshot.ledger import Ledger, dense
from shelfwise.snapshot.plan import fit_plan
from shelfwise.snapshot.snapshot import shop_of, snapshot_of
from shelfwise.training.surveys.examples import answers_in
from shelfwise.training.surveys.prompts import prompts_in
from shelfwise.training.surveys.study import study
from shelfwise.workspace.engines import open_folder

SIZES = {"events": 60_000, "users": 3000, "items": 800}
DAYS, SPARSE_DAYS, JUDGED_USERS = 8, 300, 1500
RESPONSE, ANNOYED = 0.15, 3
BUDGET, LEVERS = SurveyConfig().budget, SurveyConfig().levers


@dataclass(frozen=True)
class BaitBrands(World):
    """An eighth of the brands make nothing but bait."""

    @classmethod
    def of(cls, world):
        styles = world.goods.styles
        return cls(world.draws, world.people, world.goods._replace(is_bait=(styles[:, :3] > 0).all(axis=1)))


@dataclass(frozen=True)
class Hype(World):
    """Besides the bait, fame lets people down, and a match with their own taste counts double."""

    @classmethod
    def of(cls, world):
        return cls(world.draws, world.people, world.goods)

    def opinions(self, users, items):
        appeal, felt = super().opinions(users, items)
        log_odds = np.log(felt / (1 - felt)) + self._liking(users, items) - 0.8 * self.goods.fame[items] - 1
        return Opinions(appeal, chance_of(log_odds))


# How each is built, and what its app logs.
WORLDS = {
    "hidden bait; all actions": (lambda world: world, (*ENGAGING, "dismiss")),
    "bait brands; clicks alone": (BaitBrands.of, ("click",)),
    "hype; clicks and purchases": (Hype.of, ("click", "purchase")),
}


class Truth(NamedTuple):
    engagement: float  # the logged good actions that a page can expect
    satisfaction: float  # this and the next two are of what is clicked
    high: float
    low: float


class Trial:
    """A shop that has served a model with exploration for some days, and has then trained its heads."""

    def __init__(self, folder, name, seed, days=DAYS):
        (build, self.logged), self.random = WORLDS[name], np.random.default_rng(seed)
        self.world, self.draws = build(invented_world(Blueprint(seed=seed, **SIZES))), Draws(seed)
        self.workspace = Workspace.generate(folder, seed=seed, progress=SILENT, **SIZES)
        self.workspace.train()
        ledger, own = Ledger.read((opened := open_folder(folder)).store), opened.config
        start = opened.store.span[1] + 1
        past = Past(ledger, start, fit_plan(ledger, own.learning), own, opened.models, SILENT)
        front = LocalStorefront(past.contender(Side("newest")), exploration=0.1)
        crowd = Crowd(self.world, self.draws, np.arange(SIZES["users"]), start)
        # Over a long run the storefront is told nothing, or it would keep every event in memory.
        visit = (
            crowd.spend_day
            if days == DAYS
            else lambda front, day: crowd.visit(front, day, np.arange(day % 2, SIZES["users"], 2))
        )
        events = pl.concat(visit(front, day) for day in range(days)).filter(
            pl.col("type").is_in(["impression", *self.logged])
        )
        if days != DAYS:  # The same span of time, so that the site is busier and not older.
            events = events.with_columns(
                timestamp=pl.col("timestamp").cast(pl.Int64)
                - (pl.col("timestamp").cast(pl.Int64) - start) // (DAYS * DAY) * (DAYS * DAY)
            )
        self.clicks, self.impressions = events.filter(type="click"), events.filter(type="impression").height
        self.workspace.import_data(events)
        self.plain = (opened := open_folder(folder)).model(self.workspace.train().model)
        self.ledger, self.config = Ledger.read(open_folder(folder).store), opened.config
        self.shop = shop_of(self.ledger, self.plain.recipe.plan)
        self.snapshot, self.moment = snapshot_of(self.shop), int(self.shop.log.times[-1])
        self.people = self.numbers(self.ledger.users["user_id"], self.world.people.ids)
        self.goods = self.numbers(self.ledger.items["item_id"], self.world.goods.ids)

    @staticmethod
    def numbers(ids, known):
        return pl.select(dense(pl.lit(ids), known)).to_series().to_numpy()

    def answers(self, wanted, noise=False):
        """Clicks are asked about at random until so many have answered."""
        asked = self.clicks.sample(fraction=1, shuffle=True, seed=self.random.integers(2**31))
        users = self.numbers(asked["user_id"], self.world.people.ids)
        items = self.numbers(asked["item_id"], self.world.goods.ids)
        felt = self.world.opinions(users, items).satisfaction
        stars = 1 + self.random.binomial(4, self.random.permutation(felt) if noise else felt)
        answered = self.random.random(len(stars)) < RESPONSE * np.where(stars <= 2, ANNOYED, 1)
        assert answered.sum() >= wanted
        rows = asked.select(
            "user_id",
            "item_id",
            session_id=pl.lit(None, pl.String),
            timestamp=pl.col("timestamp").cast(pl.Int64) + 1,
            question=pl.lit("worth_time"),
            probability=1.0,
            version=pl.lit(self.config.surveys.all_questions()["worth_time"].version),
            score=None,
            answer=pl.when(pl.Series(answered)).then(pl.Series(stars).cast(pl.String)),
        ).head(int(answered.cumsum().searchsorted(wanted)) + 1)
        return answers_in(
            prompts_in(self.ledger, rows.sort("timestamp"), self.config.surveys),
            self.shop,
            self.plain.recipe,
            self.config,
        )

    def learned(self, answers, levers=LEVERS):
        config = replace(self.config, surveys=replace(self.config.surveys, levers=levers))
        return study(answers, self.plain, self.shop, config).model

    def rankings(self, model):
        engine = Engine(self.snapshot, model, Occasion(self.moment))
        blocks = np.arange(JUDGED_USERS, dtype=np.int32).reshape(-1, 250)
        return engine, [engine.rank_for_page(Requests.of(own), self.config.pages) for own in blocks]

    def truth(self, engine, rankings):
        totals = np.zeros(5)
        for ranking in rankings:
            shown = engine.compose(ranking, self.config.pages)
            users = self.people[ranking.slate.block.users[shown["request"]]]
            items = self.goods[shown["variant"]]
            looks = look_chances(pl.DataFrame({name: shown[name] for name in ("row", "position")}))
            chances, _, felt = react(self.world, self.draws, 0, users, items, looks)
            high, low = felt**4 + 4 * felt**3 * (1 - felt), (1 - felt) ** 4 + 4 * felt * (1 - felt) ** 3
            engagement = sum(chances[name].sum() for name in ENGAGING if name in self.logged)
            totals += [engagement, *((chances["click"] * own).sum() for own in (felt, high, low, 1))]
        return Truth(totals[0], *totals[1:4] / totals[4])

    def oracle(self, plain, knows_people):
        """The same term at its truly best weight, from true satisfaction: each user's, or the item's mean."""
        (engine, rankings), found = self.rankings(self.plain), [plain]
        felt = [
            self.world.opinions(
                self.people[own.slate.block.users[own.slate.requests]], self.goods[own.slate.variants]
            ).satisfaction
            for own in rankings
        ]
        if not knows_people:
            items = np.concatenate([own.slate.items for own in rankings])
            clicks = np.concatenate([own.heads["click"] for own in rankings])
            means = np.bincount(items, clicks * np.concatenate(felt)) / (np.bincount(items, clicks) + 1e-9)
            felt = [means[own.slate.items] for own in rankings]
        shown = [engine.compose(own, self.config.pages)["candidate"] for own in rankings]
        usual = np.mean(
            [
                np.average(one[at], weights=own.heads["click"][at])
                for own, one, at in zip(rankings, felt, shown, strict=True)
            ]
        )
        for centre, weight in product((plain.satisfaction, usual, usual - 0.15), np.geomspace(0.02, 100, 30)):
            terms = [
                (weight * own.heads["click"] * (one - centre)).astype(np.float32)
                for own, one in zip(rankings, felt, strict=True)
            ]
            knowing = [
                ranked_by(own.parts | {"oracle": term}, own.slate, own.scorer, own.heads)
                for own, term in zip(rankings, terms, strict=True)
            ]
            found.append(self.truth(engine, knowing))
        return max(
            (own for own in found if own.engagement >= (1 - BUDGET) * plain.engagement),
            key=lambda own: own.satisfaction,
        )


def compared(trial, counts, in_detail):
    plain = trial.truth(*trial.rankings(trial.plain))
    oracles = {"item oracle": trial.oracle(plain, False), "full oracle": trial.oracle(plain, True)}

    def row(count, way, truth, is_on=True):
        changes = {name: getattr(truth, name) / getattr(plain, name) - 1 for name in Truth._fields}
        gains = {
            name: own.satisfaction - plain.satisfaction for name, own in ({"gain": truth} | oracles).items()
        }
        return {"answers": count, "way": way, "on": is_on, **gains, **changes}

    yield from (row(0, *own) for own in oracles.items())
    for count in counts:
        answers = trial.answers(count)
        ways = {"all": (answers, LEVERS)}
        if in_detail:
            ways |= {f"{lever} alone": (answers, (lever,)) for lever in LEVERS}
            ways["all, uncorrected"] = answers._replace(table=answers.table.with_columns(weight=1.0)), LEVERS
            ways["all, on noise"] = trial.answers(count, noise=True), LEVERS
        for way, given in ways.items():
            model = trial.learned(*given)
            is_on = bool(model.recipe.survey)
            yield row(count, way, trial.truth(*trial.rankings(model)) if is_on else plain, is_on)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0, help="settings were chosen on seeds from 100")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sparse", action="store_true", help="one run with an answer in 10,000 impressions")
    asked, rows = parser.parse_args(), []
    for name in list(WORLDS)[1:2] if asked.sparse else WORLDS:
        for seed in range(asked.first_seed, asked.first_seed + (1 if asked.sparse else asked.seeds)):
            with TemporaryDirectory() as scratch:
                trial = Trial(Path(scratch), name, seed, SPARSE_DAYS if asked.sparse else DAYS)
                counts = [trial.impressions // 10_000] if asked.sparse else [500, 5000]
                rows += [
                    {"world": name, "impressions": trial.impressions, **own}
                    for own in compared(trial, counts, not asked.sparse)
                ]
    runs = pl.DataFrame(rows)
    figures = [
        pl.sum("on"),
        *((pl.sum("gain") / pl.sum(own)).alias(f"of {own}") for own in ("item oracle", "full oracle")),
        pl.mean(*Truth._fields, "impressions"),
        pl.min("engagement").alias("worst engagement"),
    ]
    show(
        "Simulated: changes from the model without surveys",
        runs.group_by("answers", "way", maintain_order=True).agg(figures),
    )
    by_world = runs.filter(way="all").group_by("world", "answers", maintain_order=True)
    show("Simulated: all levers, by world", by_world.agg(figures))


if __name__ == "__main__":
    main()
