"""Ray, as a way to run one function on many shards.

Work and results travel as bytes. Ray would hand arrays over read-only, which takes a second set of kernels.
"""

import os
import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from shelfwise.core.caches import Recent
from shelfwise.core.errors import ShelfwiseError, UnavailableError

ADDRESS = "RAY_ADDRESS"
RETRIES = 5  # of a shard whose worker has died
# Ray reads these as it is imported. The second keeps a node that is started here on loopback.
PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

_works = Recent[str, Callable[[Any], Any]](1)  # of a worker, which unpacks each once


def on_cluster(work: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
    ray = connected()
    task = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_run)
    name, packed = uuid.uuid4().hex, ray.put(ray.cloudpickle.dumps(work))
    running: deque[Any] = deque()

    def first_result() -> Any:
        try:
            result, error = pickle.loads(ray.get(running.popleft()))
        except ray.exceptions.RayError as failure:
            raise UnavailableError(f"The Ray cluster could not finish a shard: {failure}") from failure
        if error:
            raise error
        return result

    try:
        for shard in shards:
            # In a list, the work is fetched only by a worker that lacks it.
            running.append(task.remote(name, [packed], ray.cloudpickle.dumps(shard)))
            if len(running) > 2 * ray.cluster_resources().get("CPU", 1):
                yield first_result()
        while running:
            yield first_result()
    finally:
        for unfinished in running:
            ray.cancel(unfinished)


def connected() -> Any:
    """Ray: as the caller has started it, else the cluster at RAY_ADDRESS, else one on this machine."""
    if ADDRESS not in os.environ:
        os.environ.update(PRIVATE)
    import ray
    import ray.cloudpickle

    if not ray.is_initialized():
        own = {} if ADDRESS in os.environ else {"address": "local", "include_dashboard": False}
        try:
            with without_dashboard():
                ray.init(logging_level="ERROR", log_to_driver=False, **own)
        except ConnectionError as error:
            raise UnavailableError(f"The Ray cluster can't be reached: {error}") from error
    return ray


@contextmanager
def without_dashboard() -> Iterator[None]:
    """With its dashboard and usage statistics off, a head node still starts a process for them.

    That asks three clouds' metadata addresses where it is running, and no setting stops it.
    """
    with patch("ray._private.node.Node.start_api_server"):
        yield


def _run(name: str, packed: list[Any], shard: bytes) -> bytes:
    import ray

    os.environ["SHELFWISE_THREADS"] = "1"  # Ray has given the task one core.
    work = _works.get(name, lambda: pickle.loads(ray.get(packed[0])))
    try:
        return pickle.dumps((work(pickle.loads(shard)), None))
    except ShelfwiseError as error:
        return pickle.dumps((None, error))
