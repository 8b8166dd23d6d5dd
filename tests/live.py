"""A workspace served in the tests' own process, with real parts and upkeep done by hand."""

from litestar.testing import TestClient

from shelfwise.folder.journals import start_journal
from shelfwise.server.app import create_app
from shelfwise.serving.service import Service
from shelfwise.serving.upkeep import Upkeep
from shelfwise.store.store import Store
from tests.servers import Caller, eventually


class Worker(Caller):
    def __init__(self, workspace, edition_path, stack):
        self.service, self.key = Service(workspace.folder, edition_path), workspace.create_key("admin")
        self.http = stack.enter_context(TestClient(create_app(self.service)))
        self.http.headers["Authorization"] = f"Bearer {self.key}"


class Live(Worker):
    def __init__(self, workspace, runtime, stack, config="", *, model="rules", serving="exploration = 0"):
        self.workspace, self._edition_path, self._stack = workspace, runtime / "edition.json", stack
        self._config = workspace.folder / "shelfwise.toml"
        self._config.write_text(f"{self._config.read_text()}\n{config}\n[serving]\n{serving}\n")
        start_journal(Store.open(workspace.folder / "store"))
        self.upkeep, self._workers = Upkeep(workspace.folder, self._edition_path, model), [self]
        stack.callback(self.upkeep.stop)
        super().__init__(workspace, self._edition_path, stack)

    def another_worker(self):
        self._workers.append(Worker(self.workspace, self._edition_path, self._stack))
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
        published = self.upkeep._published.edition
        eventually(lambda: all(worker.service.view.edition == published for worker in self._workers))


def ids_in(answer):
    return [item["item_id"] for row in answer.get("rows", [answer]) for item in row["items"]]


def event(user, item, kind="purchase", **more):
    return {"user_id": user, "item_id": item, "type": kind, **more}
