import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from shelfwise.demo.stage import staged
from tests.bars import regulars

expect.set_options(timeout=90_000)


@pytest.fixture(scope="package")
def chromium():
    if not (program := shutil.which("chromium")) and not os.environ.get("SHELFWISE_TEST_CHROMIUM"):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program or "chromium")


@pytest.fixture
def page(chromium):
    """It fails a test that leaves an error in the console."""
    with chromium.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.errors = []
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
    assert page.errors == []


@pytest.fixture(scope="package")
def bar(tmp_path_factory):
    workspace = regulars(tmp_path_factory.mktemp("bar"), odd_text=True)
    workspace.train()
    return workspace


@pytest.fixture(scope="package")
def stage(bar):
    with staged(bar, survey_rate=1) as stage:
        yield stage
