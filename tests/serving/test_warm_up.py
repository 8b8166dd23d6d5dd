import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import pytest
from numba.core.dispatcher import Dispatcher

from shelfwise import Workspace
from shelfwise.serving.warm_up import FEWEST_OFFERED
from tests.live import Worker, event
from tests.servers import eventually
from tests.worlds import FEW_TREES, catalog, configure


def kernels_loaded_by_requests(folder, edition_path, model):
    """In a process that has loaded none. `together` is left out, since it indexes baskets on first use."""
    with ExitStack() as stack:
        worker, loaded = Worker(Workspace.open(folder), edition_path, stack, model), []
        compile_ = Dispatcher.compile
        Dispatcher.compile = lambda kernel, types: loaded.append(kernel.__name__) or compile_(kernel, types)
        worker.send(event("u1", "i3"), event("u1", "i4", "thumbs_up"))
        worker.put("items", [{"item_id": "kite", "title": "Kite"}])
        eventually(lambda: worker.service.view.catalog_revision == 2)
        for user in "u1", "?":
            for route in "page", "recommendations":
                worker.post(route, user_id=user)
            for route in "similar", "rerank":
                worker.post(route, user_id=user, item_ids=["i1", "i2"])
        worker.http.get("/v1/onboarding").raise_for_status()
        return loaded


@pytest.mark.parametrize("more_items", [1, FEWEST_OFFERED])
def test_no_request_waits_for_a_kernel(own_copy, serve, more_items):
    configure(own_copy, FEW_TREES)
    model = own_copy.train("als").model
    own_copy.import_data(items=catalog([(f"tin {n}", "Tin") for n in range(more_items)], "title"))
    live = serve(own_copy, model=model, serving="")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        assert (
            fresh.submit(kernels_loaded_by_requests, own_copy.folder, live._edition_path, model).result()
            == []
        )
