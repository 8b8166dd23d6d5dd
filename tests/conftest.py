import hashlib
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

# Kernels run with their bounds checked. numba's cache misses that, and edits to the steps that a kernel
# calls, so the tests keep a cache of their own for each state of the source.
SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted((ROOT / "src").rglob("*.py"))))
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".pytest_cache" / "kernels" / SOURCE.hexdigest()[:12])
# Tests run side by side, a core each. Those that are about threads ask for more, which must not spin.
os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OMP_WAIT_POLICY="passive")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of hundreds of commands would compile the source.
for name in "DATABASE_URL", "SURVEY_DATABASE_URL", "FORCE_RULES", "FORCE_COMPOSER":
    os.environ.pop(f"SHELFWISE_{name}", None)  # A developer's own database is never touched.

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


@pytest.fixture(scope="session")
def generative(tmp_path_factory, grocer):
    """The same, with a generator."""
    from shelfwise import Workspace
    from tests.worlds import SMALL_GENERATOR, configure

    workspace = Workspace.create(tmp_path_factory.mktemp("generative"), *grocer)
    configure(workspace, SMALL_GENERATOR)
    assert "Lambda" in workspace.train("generator").findings[-1]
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


@pytest.fixture(scope="session")
def postgres():
    from tests.servers import Postgres

    if not Postgres.programs() and not os.environ.get("SHELFWISE_TEST_POSTGRES"):
        pytest.skip("PostgreSQL's server programs are not installed.")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    """The URL of an empty PostgreSQL database, or None for SQLite. The environment names it."""
    if request.param == "sqlite":
        return None
    monkeypatch.setenv("SHELFWISE_DATABASE_URL", url := request.getfixturevalue("postgres").new_database())
    return url


@pytest.fixture
def serve(tmp_path_factory, monkeypatch):
    """Serve a workspace in this process, with upkeep done by hand."""
    from tests.live import Live

    monkeypatch.setattr("shelfwise.serving.service.CATALOG_PATIENCE", 60)  # however slow the machine is
    with ExitStack() as stack:
        yield lambda workspace, *more, **named: Live(
            workspace, tmp_path_factory.mktemp("run"), stack, *more, **named
        )


@pytest.fixture
def live(database, own_copy, serve):
    """The grocer's learned model, without exploration, on each database."""
    return serve(own_copy, model=own_copy.status().candidate)
