"""Against a real MLflow server, from an environment of its own: its libraries are older than ours."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.conftest import ROOT
from tests.releases.conftest import RELEASE_CONFIG
from tests.servers import eventually, free_port
from tests.worlds import configure

MLFLOW = Path(os.environ.get("SHELFWISE_TEST_MLFLOW", ROOT / ".venv/mlflow/bin/mlflow"))


@pytest.fixture
def mlflow(tmp_path):
    if not MLFLOW.exists() and "SHELFWISE_TEST_MLFLOW" not in os.environ:
        pytest.skip("MLflow's server is not installed. `make mlflow` does that.")
    port = free_port()
    settings = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [
        MLFLOW,
        "server",
        "--host=127.0.0.1",
        f"--port={port}",
        "--workers=1",
        "--backend-store-uri=sqlite:///runs.db",
    ]
    process = subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings, process_group=0)

    def is_up():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return http.get("/health").is_success

    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as http:
            eventually(is_up, 180)
            yield http
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_gated_model_is_logged_as_a_candidate_and_an_alias_changes_nothing(shop, mlflow):
    def ask(route, **query):
        return mlflow.get(f"/api/2.0/mlflow/{route}", params=query).raise_for_status().json()

    configure(shop, f'{RELEASE_CONFIG}mlflow = "{mlflow.base_url}"')
    model = shop.releases.gate().release.model
    [alias] = ask("registered-models/get", name="shelfwise")["registered_model"]["aliases"]
    run = ask("model-versions/get", name="shelfwise", version=alias["version"])["model_version"]["run_id"]
    files = {
        Path(own["path"]).name for own in ask("artifacts/list", run_id=run, path=f"model/{model}")["files"]
    }
    assert (alias["alias"], files) == (
        "candidate",
        {own.name for own in (shop.folder / "models" / model).iterdir()},
    )
    metrics = {own["key"]: own["value"] for own in ask("runs/get", run_id=run)["run"]["data"]["metrics"]}
    assert metrics["challenger.page_ndcg"] > metrics["baseline.page_ndcg"]
    mlflow.post(
        "/api/2.0/mlflow/registered-models/alias", json=alias | {"name": "shelfwise", "alias": "live"}
    ).raise_for_status()
    assert shop.status().live == "rules"


def test_the_gate_goes_on_while_mlflow_is_down(shop, caplog):
    configure(shop, f'{RELEASE_CONFIG}mlflow = "http://127.0.0.1:{free_port()}"')
    assert (shop.releases.gate().evidence[0].passed, "could not be logged to MLflow" in caplog.text) == (
        True,
        True,
    )
