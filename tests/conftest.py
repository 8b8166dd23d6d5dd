import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

# Kernels run with their bounds checked. numba's cache misses that, and edits to the steps that a kernel
# calls, so the tests keep a cache of their own for each state of the source.
SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted((ROOT / "src").rglob("*.py"))))
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".pytest_cache" / "kernels" / SOURCE.hexdigest()[:12])

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def grocer():
    from tests.worlds import grocer

    return grocer()


@pytest.fixture(scope="session")
def trained(tmp_path_factory, grocer):
    """A workspace with a learned model. Tests that change it take `own_copy`."""
    from shelfwise import Workspace

    workspace = Workspace.create(tmp_path_factory.mktemp("trained"), *grocer)
    assert workspace.train().learned
    return workspace


@pytest.fixture
def own_copy(trained, tmp_path):
    from shutil import copytree

    from shelfwise import Workspace

    return Workspace.open(copytree(trained.folder, tmp_path / "copy"))


@pytest.fixture
def bar(make):
    """The drinks example: a catalog, offers and a questionnaire, and no events."""
    drinks = ROOT / "examples/drinks"
    return make(
        None,
        drinks / "drinks.csv",
        None,
        drinks / "offers.csv",
        config=(drinks / "shelfwise.toml").read_text(),
    )


@pytest.fixture
def make(tmp_path_factory):
    """Create a workspace from frames or files, and from the text of its config."""
    from shelfwise import Workspace

    def make(*tables, config=None, **reading):
        folder = tmp_path_factory.mktemp("shop")
        if config:
            (folder / "shelfwise.toml").write_text(config)
        return Workspace.create(folder, *tables, **reading)

    return make
