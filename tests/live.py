"""A workspace served in the tests' own process, with real parts and upkeep done by hand."""

from litestar.testing import TestClient

from shelfwise.folder.journals import start_journal
from shelfwise.server.app import create_app
from shelfwise.serving.editions import published_at
from shelfwise.serving.service import Service
from shelfwise.serving.upkeep import Upkeep
from shelfwise.store.store import Store
from tests.servers import Caller, eventually


class Worker(Caller):
    def __init__(self, workspace, edition_path, stack, model):
        self.service, self.key = Service(workspace.folder, edition_path, model), workspace.create_key("admin")
        self.http = stack.enter_context(TestClient(create_app(self.service)))
        self.http.headers["Authorization"] = f"Bearer {self.key}"


class Live(Worker):
    def __init__(self, workspace, runtime, stack, config="", *, model=None, serving="exploration = 0"):
        self.workspace, self._edition_path, self._stack = workspace, runtime / "edition.json", stack
        self._model = model
        self._config = workspace.folder / "shelfwise.toml"
        self._config.write_text(f"{self._config.read_text()}\n{config}\n[serving]\n{serving}\n")
        start_journal(Store.open(workspace.folder / "store"))
        self.upkeep, self._workers = Upkeep(workspace.folder, self._edition_path, model), [self]
        stack.callback(self.upkeep.stop)
        super().__init__(workspace, self._edition_path, stack, model)

    def another_worker(self):
        self._workers.append(Worker(self.workspace, self._edition_path, self._stack, self._model))
        return self._workers[-1]

    def refresh(self):
        self.upkeep.refresh()
        self._await_swap()

    def tick(self):
        self.upkeep.tick()
        self._await_swap()

    def configure(self, text):
        self._config.write_text(f"{self._config.read_text()}\n{text}\n")
        self.tick()

    def replay(self, answer):
        self.await_log(answer)
        return self.workspace.replay(answer["request_id"])

    def await_log(self, answer):
        eventually(lambda: self.service._sql.logs.record(answer["request_id"]))

    def _await_swap(self):
        published = published_at(self._edition_path)
        for worker in self._workers:
            eventually(
                lambda own=worker.service._follower: (
                    [view.edition for view in own.state.views.values()] == published
                )
            )


def ids_in(answer):
    return [item["item_id"] for row in answer.get("rows", [answer]) for item in row["items"]]


def event(user, item, kind="purchase", **more):
    return {"user_id": user, "item_id": item, "type": kind, **more}
