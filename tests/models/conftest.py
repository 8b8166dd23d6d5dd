from shutil import copytree

import pytest

from shelfwise import Workspace
from tests.clubs import CONFIG, EVERY_RANKER, EVERY_RETRIEVER, clubs, furnish, install_plug_in
from tests.worlds import configure


@pytest.fixture(scope="package", autouse=True)
def plug_in(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        install_plug_in(tmp_path_factory.mktemp("site"), monkeypatch)
        yield


@pytest.fixture(scope="package")
def untrained(tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("clubs"), *clubs())
    furnish(workspace.folder)
    configure(workspace, CONFIG)
    return workspace


@pytest.fixture
def shop(untrained, tmp_path):
    return Workspace.open(copytree(untrained.folder, tmp_path / "shop"))


@pytest.fixture(scope="package")
def with_all(untrained, tmp_path_factory, plug_in):
    workspace = Workspace.open(copytree(untrained.folder, tmp_path_factory.mktemp("all") / "shop"))
    assert workspace.train([*EVERY_RETRIEVER, *EVERY_RANKER]).learned
    return workspace
