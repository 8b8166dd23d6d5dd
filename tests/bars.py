"""The made-up drinks catalog, with a made-up past."""

import numpy as np
import polars as pl

from shelfwise import Workspace
from tests.conftest import ROOT
from tests.worlds import log

DRINKS = ROOT / "examples/drinks"
MARKUP = """<img src=x onerror="document.title='run'">"""
FORMULA = '=HYPERLINK("http://127.0.0.1/")'
ODD_ID = """a"b'<i>&?#/%"""


def regulars(folder, users=400, weeks=10, odd_text=False):
    """Each keeps mostly to two kinds of drink."""
    random, drinks = np.random.default_rng(0), pl.read_csv(DRINKS / "drinks.csv")
    kinds, rows = drinks["category"].rank("dense").to_numpy(), []
    for user in range(users):
        taste = random.lognormal(0, 1, drinks.height) * np.where(
            np.isin(kinds, random.choice(kinds, 2)), 20, 1
        )
        for when in random.uniform(0, 7 * weeks, random.poisson(weeks)):
            rows += [
                (f"guest-{user}", drinks["item_id"][int(n)], when)
                for n in random.choice(drinks.height, 2, p=taste / taste.sum())
            ]
    events = log(rows).with_columns(pl.col("timestamp").cast(pl.String))
    if odd_text:
        odd = {"item_id": [ODD_ID], "title": [MARKUP], "category": ["<b>Beer</b>"]}
        drinks = pl.concat([drinks, pl.DataFrame(odd)], how="diagonal")
        theirs = [(MARKUP, ODD_ID, events["timestamp"].max()), (FORMULA, MARKUP, "never")]
        events = pl.concat([events, pl.DataFrame(theirs, events.columns, orient="row")])
    folder.mkdir(exist_ok=True)
    (folder / "shelfwise.toml").write_text((DRINKS / "shelfwise.toml").read_text())
    return Workspace.create(folder, events, drinks)
