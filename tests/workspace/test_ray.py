"""A real Ray cluster on loopback, with two worker nodes."""

import os
import signal

import polars as pl
import pytest

from shelfwise import Workspace
from shelfwise.core import cluster
from shelfwise.core.errors import InputError
from shelfwise.core.spreading import spread
from shelfwise.simulation import comparing
from shelfwise.workspace import batches
from tests.conftest import ROOT
from tests.feeds import FEED_CONFIG, feed, feed_items
from tests.worlds import configure


@pytest.fixture(scope="module")
def nodes():
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name, value in (cluster.PRIVATE | {"PYTHONPATH": str(ROOT)}).items():
            monkeypatch.setenv(name, value)
        import ray
        from ray.cluster_utils import Cluster

        small = {"object_store_memory": 200 * 2**20}
        with cluster.without_dashboard():
            nodes = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
        for _ in range(2):
            nodes.add_node(num_cpus=1, **small)
        monkeypatch.setenv(cluster.ADDRESS, nodes.address)
        yield nodes
        ray.shutdown()
        nodes.shutdown()


def test_shards_reach_both_nodes_and_an_error_comes_back_as_it_was(nodes):
    def node_of(shard):
        import ray

        if shard < 0:
            raise InputError("No such shard.")
        return ray.get_runtime_context().get_node_id()

    with Workspace.on("ray"):
        assert len(set(spread(node_of, range(40)))) == 2
        with pytest.raises(InputError, match=r"^No such shard\.$"):
            list(spread(node_of, [-1]))


def test_training_gives_the_same_model(nodes, make):
    workspace = make(feed(), feed_items(), config=FEED_CONFIG)
    with workspace.on("ray"):
        on_ray = workspace.train("ease")
    assert (on_ray, "click" in on_ray.heads) == (workspace.train("ease"), True)


def test_evaluating_simulating_and_tuning_give_the_same(nodes, own_copy, monkeypatch):
    monkeypatch.setattr(comparing, "SHARD", 70)

    def results():
        simulation = own_copy.simulate(users=200, days=2)
        return (
            own_copy.evaluate(1).metrics,
            simulation.simulated,
            simulation.sides,
            own_copy.tune(trials=2, periods=1).trials,
        )

    with own_copy.on("ray"):
        on_ray = results()
    assert [one.equals(other) for one, other in zip(on_ray, results(), strict=True)] == [True] * 4


def test_pages_are_the_same_when_a_worker_is_killed(nodes, trained, tmp_path, monkeypatch):
    expected, mark = trained.pages(), tmp_path / "killed"
    monkeypatch.setattr(batches, "USERS_IN_PART", 50)
    spreading = batches.spread

    def with_a_death(work, parts, *rest, **named):
        def dying_once(part):
            if part.start == 100 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return work(part)

        return spreading(dying_once, parts, *rest, **named)

    monkeypatch.setattr(batches, "spread", with_a_death)
    with trained.on("ray"):
        trained.write_pages(tmp_path / "pages")
    assert mark.exists()
    assert pl.read_parquet(tmp_path / "pages/*.parquet").equals(expected)


def test_a_memory_limit_holds_on_the_workers(nodes, own_copy):
    whole = own_copy.pages(model="rules")
    configure(own_copy, f"[memory]\nevents = {own_copy.status().events // 2}")

    def results():
        return own_copy.train(), own_copy.pages(model="rules").rows(), own_copy.evaluate(1).metrics.rows()

    with own_copy.on("ray"):
        on_ray = results()
    assert (on_ray == results(), on_ray[0].learned, on_ray[1] == whole.rows()) == (True, True, False)
