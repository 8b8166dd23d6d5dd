import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from tests.worlds import catalog, log

SHELFWISE = Path(sys.executable).with_name("shelfwise")


def shelfwise(*arguments, code=0, **options):
    done = subprocess.run([SHELFWISE, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_from_a_csv_to_pages(tmp_path, grocer, trained):
    for name, table in grocer._asdict().items():
        table.rename({"user_id": "Kunde"}, strict=False).write_csv(tmp_path / f"{name}.csv")
    files = [part for name in grocer._fields for part in (f"--{name}", f"{name}.csv")]
    assert (
        "user_id = Kunde" in shelfwise("init", "shop", *files, "--map", "user_id=Kunde", cwd=tmp_path).stdout
    )
    assert "Nothing new" in shelfwise("import", "shop", *files, cwd=tmp_path).stdout
    model = trained.status().candidate
    assert f"Model {model}" in shelfwise("train", "shop", cwd=tmp_path).stdout
    status = json.loads(shelfwise("status", "shop", "--json", cwd=tmp_path).stdout)
    assert (
        status.items()
        >= {"events": grocer.events.height, "users": 300, "items": 400, "candidate": model}.items()
    )
    done = shelfwise("pages", "shop", "--users", "users.csv", "--out", "pages.parquet", cwd=tmp_path)
    assert (done.stdout, model in done.stderr) == ("", True)
    assert pl.read_parquet(tmp_path / "pages.parquet").equals(trained.pages(grocer.users))


@pytest.mark.parametrize(("name", "read"), [("out.csv", pl.read_csv), ("out.jsonl", pl.read_ndjson)])
def test_lists_are_written_by_extension(trained, tmp_path, name, read):
    shelfwise("recommend", trained.folder, "--all", "--top", 2, "--out", tmp_path / name)
    assert read(tmp_path / name).drop("score").rows() == trained.recommend(top=2).drop("score").rows()


def test_a_terminal_gets_tables(trained):
    page = shelfwise(
        "pages", trained.folder, "--user", "u1", "--rows", 2, "--row-kinds", "buy_again, trending"
    ).stdout
    assert all(text in page for text in ("Buy it again", "Trending now", "You bought this", " no. "))
    assert "Similar to Meat no. 5" in shelfwise("similar", trained.folder, "i5").stdout
    assert "repeat_last" in shelfwise("evaluate", trained.folder, "--periods", 1).stdout


def test_users_text_stays_text(make, tmp_path):
    items = catalog([("=HYPERLINK(1)", "[bold]x[/red] \x1b[2J"), ("-aB3", "plain")], "title")
    workspace = make(log([("@SUM(A1)", "=HYPERLINK(1)", 0)]), items)
    table = shelfwise("recommend", workspace.folder, "--all").stdout
    assert "[bold]x[/red]" in table
    assert "\x1b" not in table
    shelfwise("recommend", workspace.folder, "--all", "--out", tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv").select("user_id", "item_id").rows()
    assert written == [("'@SUM(A1)", "'=HYPERLINK(1)"), ("'@SUM(A1)", "-aB3")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pages", "."], "one of --user"),
        (["pages", ".", "--all", "--out", "pages.xls"], ".parquet"),
        (["pages", ".", "--users", "missing.csv"], "no such file"),
        (["pages", ".", "--all", "--at", "noon"], "--at"),
        (["recommend", ".", "--all", "--top", 0], "top is 0"),
        (["train", "nowhere"], "shelfwise init"),
        (["import", ".", "--map", "user_id"], "has no '='"),
    ],
)
def test_a_mistake_exits_2_with_advice(trained, arguments, message):
    assert message in shelfwise(*arguments, code=2, cwd=trained.folder).stderr


def test_long_work_shows_progress_on_a_terminal(own_copy):
    screen, terminal = pty.openpty()
    command, seen = [SHELFWISE, "train", own_copy.folder], b""
    with subprocess.Popen(
        command, stderr=terminal, stdout=subprocess.PIPE, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        with suppress(OSError):  # How Linux ends a terminal's output.
            while chunk := os.read(screen, 4096):
                seen += chunk
    assert b"Fitting trees" in seen


def test_compilation_says_what_it_is_doing_once(trained, tmp_path):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    runs = [shelfwise("recommend", trained.folder, "--user", "u1", **options) for _ in range(2)]
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]


def test_help_and_status_load_no_engine(trained):
    options = {"env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}}
    assert "polars" not in shelfwise("--help", **options).stderr
    assert "numba" not in shelfwise("status", trained.folder, **options).stderr
