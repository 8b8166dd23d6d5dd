"""A made-up shop whose users each keep to one hobby. Most are bakers, so popularity fails all the others."""

import sys
import tomllib

import numpy as np
import polars as pl

from shelfwise.models.registry import GROUP, RANKERS, RETRIEVERS
from tests.conftest import ROOT
from tests.worlds import World, catalog, log

HOBBIES = ["baking", "camping", "chess", "cycling", "fishing", "sewing"]
EACH = 16
PLUG_IN = ROOT / "examples/plug_in"
EVERY_RETRIEVER, EVERY_RANKER = [*RETRIEVERS, "svd"], [*RANKERS, "gated"]
CONFIG = """
[learning]
repeats = false
horizon = "7d"
[training]
refits = 1
trees = 20
[training.models]
text.encoder = "encoder"
svd.dimensions = 6
"""


def clubs(users=700, weeks=8):
    random, rows = np.random.default_rng(0), []
    for user in range(users):
        hobby = HOBBIES[user % 10 if user % 10 < len(HOBBIES) else 0]
        for item in random.choice(EACH, 7, replace=False):
            first = random.uniform(0, 7 * weeks)
            rows += [(f"u{user}", f"{hobby}{item}", first, f"s{user}")]
    # A session shows one hobby, and has no part in anyone's history.
    for guest in range(users):
        hobby, when = HOBBIES[guest % len(HOBBIES)], random.uniform(0, 7 * weeks)
        rows += [
            (None, f"{hobby}{item}", when, f"g{guest}") for item in random.choice(EACH, 3, replace=False)
        ]
    rows += [(None, f"baking{n % EACH}", n % (7 * weeks), f"b{n}") for n in range(users)]
    items = [(f"{hobby}{n}", f"{hobby} thing {n}", hobby) for hobby in HOBBIES for n in range(EACH)]
    return World(log(rows, "session_id"), catalog(items, "title", "category"), None)


def furnish(folder):
    """With what `text` and `vectors` read: an encoder that counts words, and a vector for each item."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import BoW

    SentenceTransformer(modules=[BoW([*HOBBIES, "thing"])]).save(
        str(folder / "encoder"), create_model_card=False
    )
    ids = [f"{hobby}{n}" for hobby in HOBBIES for n in range(EACH)]
    vectors = np.eye(len(HOBBIES)).repeat(EACH, axis=0) + np.random.default_rng(0).normal(
        0, 0.1, (len(ids), 6)
    )
    pl.DataFrame({"item_id": ids, "vector": vectors}).write_parquet(folder / "vectors.parquet")


def install_plug_in(folder, monkeypatch, entries=None):
    """As pip would leave the example, with the entry points of its own pyproject.toml."""
    entries = (
        entries or tomllib.loads((PLUG_IN / "pyproject.toml").read_text())["project"]["entry-points"][GROUP]
    )
    (info := folder / f"{next(iter(entries))}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {next(iter(entries))}\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join([f"[{GROUP}]", *map(" = ".join, entries.items())]))
    monkeypatch.setattr(sys, "path", [*sys.path, str(folder), str(PLUG_IN)])
    monkeypatch.setenv("PYTHONPATH", f"{folder}:{PLUG_IN}")


def hobby_of(item_id):
    return item_id.rstrip("0123456789")
