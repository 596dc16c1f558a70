"""Keeps every test away from the user's own vaults and settings."""

import os
import shutil
import signal

import pytest
from support import EXAMPLES

from wikimem import Wiki

pytest_plugins = ["llm_server", "ollama_server"]

# The encoders are downloaded once a machine, not once a test.
KEPT = ("WIKIMEM_CACHE", "WIKIMEM_TEST_")

# A background job ignores Ctrl-C and passes that on, so the commands under test would never see it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def isolate(patch, home):
    for name in list(os.environ):
        if name.startswith("WIKIMEM_") and not name.startswith(KEPT):
            patch.delenv(name)
    for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES"):
        patch.delenv(name, raising=False)
    patch.setenv("WIKIMEM_DEBUG", "1")  # A bug then shows its traceback.
    patch.setenv("XDG_STATE_HOME", str(home / "state"))
    patch.setenv("XDG_CONFIG_HOME", str(home / "config"))


@pytest.fixture(scope="session", autouse=True)
def _isolated_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def _isolated_test(tmp_path_factory, monkeypatch):
    isolate(monkeypatch, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The folder of an indexed copy of examples/vault. To change it, take `own_example`."""
    folder = tmp_path_factory.mktemp("example") / "vault"
    shutil.copytree(EXAMPLES / "vault", folder, ignore=shutil.ignore_patterns(".wikimem"))
    with Wiki(folder) as wiki:
        wiki.index()
    return folder


@pytest.fixture
def own_example(example, tmp_path):
    """A copy of `example`, index included, for this test alone."""
    folder = shutil.copytree(example, tmp_path / "vault")
    with Wiki(folder) as wiki:
        wiki.index()  # A copy's files have new stamps. Nothing is embedded again.
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
