"""Where sharded work runs: on this machine's threads or, inside `running_on("ray")`, on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from shelfwise.core.extras import require_extra
from shelfwise.core.progress import Advance
from shelfwise.core.settings import require_one_of
from shelfwise.core.threads import in_parallel

ShardT = TypeVar("ShardT")
ResultT = TypeVar("ResultT")

ENGINES = ("local", "ray")

_engine = ContextVar("engine", default="local")


@contextmanager
def running_on(engine: str) -> Iterator[None]:
    require_one_of(ENGINES, engine, "engine")
    if engine == "ray":
        require_extra("ray", "--engine ray")
    before = _engine.set(engine)
    try:
        yield
    finally:
        _engine.reset(before)


def spread(
    work: Callable[[ShardT], ResultT],
    shards: Iterable[ShardT],
    advance: Advance = lambda _: None,
    *,
    is_threaded: bool = False,
) -> Iterator[ResultT]:
    """Results in the shards' order. `work` may run twice, on a copy of all that it refers to.

    Work that `is_threaded` keeps a machine busy by itself, so here its shards take turns.
    """
    if _engine.get() == "ray":
        from shelfwise.core.cluster import on_cluster

        results = on_cluster(work, shards)
    else:
        results = map(work, shards) if is_threaded else in_parallel(work, shards)
    for result in results:
        advance(1)
        yield result
