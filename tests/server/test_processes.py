"""`shelfwise serve` itself, over real sockets."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from shelfwise.folder.journals import open_store
from tests.conftest import ROOT
from tests.crashes import write_through_kills
from tests.live import event, ids_in
from tests.servers import Server, eventually, free_port
from tests.worlds import configure


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "shelfwise", *map(str, arguments)], capture_output=True, text=True
    )


def group_of(server):
    """The living processes of the server's group, with their niceness."""
    listed = subprocess.run(
        ["ps", "-A", "-o", "pid=,pgid=,nice=,stat="], capture_output=True, text=True
    ).stdout
    rows = [line.split() for line in listed.splitlines()]
    return {
        int(pid): nice
        for pid, group, nice, state in rows
        if int(group) == server.process.pid and state[0] != "Z"
    }


def test_every_acknowledged_event_is_there_once_after_kills(database, own_copy):
    configure(own_copy, "[serving]\nrefresh_seconds = 0.1")
    with Server(own_copy) as server:
        acknowledged = write_through_kills(server, 2, "i1")
    assert sorted(open_store(own_copy.folder).events().collect()["event_id"].drop_nulls()) == sorted(
        acknowledged
    )


def test_two_workers_swap_under_load_agree_on_metrics_and_drain(database, own_copy):
    configure(own_copy, "[serving]\nrefresh_seconds = 0.1")
    with Server(own_copy, "--workers", 2, "--model", own_copy.status().candidate) as server:
        server.http.headers["Connection"] = "close"  # So that each request may go to either worker.
        pages, deadline = [], time.monotonic() + 180

        def browse(user):
            while server.metric("shelfwise_swaps_total") < 6:
                assert time.monotonic() < deadline
                pages.append(before := server.post("page", user_id=user))
                server.send(event(user, ids_in(before)[0], "dismiss"))
                pages.append(after := server.post("page", user_id=user))
                assert ids_in(before)[0] not in ids_in(after)
                server.send(event(user, ids_in(before)[0], "thumbs_up"))

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(browse, ["u1", "u2", "u3"]))
        pages.append(server.post("page", user_id="u4"))
        assert {server.metric('shelfwise_stage_seconds_count{stage="scoring"}') for _ in range(6)} == {
            len(pages)
        }
        server.process.terminate()
        assert server.process.wait(30) == 0
        eventually(lambda: not group_of(server))
        assert "Traceback" not in server.log.read_text()
    assert own_copy.traffic()["requests"].to_list() == [len(pages)]
    for page in pages[len(pages) // 2], pages[-1]:
        assert (
            json.loads(command("replay", own_copy.folder, page["request_id"], "--json").stdout)["answer"]
            == page
        )


def test_upkeep_is_started_again_and_nothing_outlives_the_main_process(own_copy):
    configure(own_copy, "[serving]\nrefresh_seconds = 0.1")
    with Server(own_copy) as server:
        taken = command("serve", own_copy.folder, "--port", server.port)
        assert (taken.returncode, "Can't listen" in taken.stderr) == (2, True)
        [upkeep] = [pid for pid, nice in group_of(server).items() if int(nice) > os.nice(0)]
        os.kill(upkeep, signal.SIGKILL)
        server.send(event("ann", "i1"))
        eventually(lambda: server.metric("shelfwise_swaps_total"))
        server.process.kill()
        eventually(lambda: not group_of(server))


def test_a_bad_config_stops_the_start_with_a_message(own_copy):
    configure(own_copy, '[placements.home]\nfields = ["colour"]')
    refused = command("serve", own_copy.folder, "--port", free_port())
    assert (refused.returncode, "no column 'colour'" in refused.stderr, "Traceback" in refused.stderr) == (
        2,
        True,
        False,
    )


def test_ctrl_c_during_the_start_ends_the_server_quietly(own_copy):
    arguments = [sys.executable, "-m", "shelfwise", "serve", own_copy.folder, "--port", str(free_port())]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        server = SimpleNamespace(process=process)

        def are_loading():
            children = group_of(server).keys() - {process.pid}
            return sum("polars" in Path(f"/proc/{pid}/maps").read_text() for pid in children) == 2

        try:
            eventually(are_loading)  # upkeep and the worker
        finally:
            process.send_signal(signal.SIGSTOP)  # Or it may end the children before they have said anything.
            os.killpg(process.pid, signal.SIGINT)
            time.sleep(2)
            process.send_signal(signal.SIGCONT)
        try:
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "KeyboardInterrupt" in said) == (0, False), said


def test_a_signal_ends_the_server_whichever_thread_takes_it(bar):
    """Any thread may take one that came while it was suspended. Linux prefers the thread that is named."""
    with Server(bar) as server:
        others = [
            int(thread.name)
            for thread in Path(f"/proc/{server.process.pid}/task").iterdir()
            if int(thread.name) != server.process.pid and "SigBlk:\t0000" in (thread / "status").read_text()
        ]
        os.kill(min(others), signal.SIGTERM)
        assert server.process.wait(60) == 0


def test_a_refusal_that_leaves_a_body_unread_does_not_cost_the_next_request(bar):
    refusals = [
        ("/v1/events", {"Authorization": "Bearer expired"}, 401),
        ("/v1/nothing", {}, 404),
        ("/v1/items", {}, 405),
        ("/dashboard/item", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("/dashboard/item", {}, 413),
    ]
    with Server(bar) as server:
        for path, headers, status in refusals * 20:
            refused = server.http.post(path, content=b" " * 300_000, headers=headers)
            assert (refused.status_code, refused.headers.get("Connection")) == (status, "close")
            assert server.http.get("/readyz").is_success
        unknown = server.http.post("/v1/similar", json={"item_ids": ["kite"]})
        assert (unknown.status_code, unknown.headers.get("Connection")) == (404, None)

        (bar.folder / "keys.json").write_text("{")
        for path in "/v1/events", "/dashboard/sign-in":
            refused = server.http.post(path, data={"key": server.key})
            assert (refused.status_code, refused.headers.get("Connection")) == (503, "close")
            assert "keys.json" not in refused.text
        assert "keys.json" in server.log.read_text()


def test_schemathesis_finds_no_fault(bar, tmp_path):
    with Server(bar) as server:
        done = subprocess.run(
            [
                Path(sys.executable).with_name("st"),
                "--config-file",
                ROOT / "schemathesis.toml",
                "run",
                f"{server.url}/openapi.json",
                "--header",
                f"Authorization: Bearer {server.key}",
                "--max-examples",
                "15",
                "--seed",
                "1",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        assert "Traceback" not in server.log.read_text()
