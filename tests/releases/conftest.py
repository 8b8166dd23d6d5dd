from shutil import copytree

import pytest

from shelfwise import Workspace
from tests.worlds import configure

# One period is quick. The rules are made poor, so that the model's win is sure.
RELEASE_CONFIG = "[scoring.weights]\nrepeat = 0\n[release]\nplan = { periods = 1 }\n"


@pytest.fixture(scope="session")
def gated(trained, tmp_path_factory):
    workspace = Workspace.open(copytree(trained.folder, tmp_path_factory.mktemp("gated") / "shop"))
    configure(workspace, RELEASE_CONFIG)
    assert workspace.releases.gate().evidence[0].passed
    return workspace


@pytest.fixture
def shop(gated, tmp_path):
    """The grocer, with a candidate that has passed the gate."""
    return Workspace.open(copytree(gated.folder, tmp_path / "shop"))
