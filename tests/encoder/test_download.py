"""What touches the network, and when. Each case is a process, as HF_ENDPOINT is read on import."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder

pytestmark = pytest.mark.slow

SCRIPT = """
import os, sys
from wikimem.encoder.catalog import load_encoder
from wikimem.errors import WikimemError
try:
    encoder = load_encoder(sys.argv[1], fetch=sys.argv[2] == "True")
    print("width", len(encoder.encode(["pump"], "question")[0].vector))
except WikimemError as error:
    print(type(error).__name__, error)
print("imported", sorted({"huggingface_hub", "onnx", "openai", "torch"} & set(sys.modules)))
print("telemetry off", os.environ["ORT_DISABLE_TELEMETRY"])
"""


def attempt(name, *, fetch, **variables):
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    environment.pop("ORT_DISABLE_TELEMETRY")
    command = [sys.executable, "-c", SCRIPT, name, str(fetch)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def fresh(tmp_path):
    return {"WIKIMEM_CACHE": tmp_path / "cache", "HF_HUB_CACHE": tmp_path / "hub"}


@pytest.fixture
def dead_hub():
    """A port that is ours, and refuses every connection."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{port.getsockname()[1]}"


@pytest.fixture
def empty_hub():
    class NoSuchRepository(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), NoSuchRepository) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("fetch", [True, False])
def test_a_downloaded_encoder_needs_no_network_and_no_heavy_library(dead_hub, fetch):
    load_encoder(ENGLISH, fetch=True)
    output = attempt(ENGLISH, fetch=fetch, HF_ENDPOINT=dead_hub)
    assert output.splitlines() == ["width 384", "imported []", "telemetry off 1"]


def test_asking_never_downloads(fresh):
    output = attempt(ENGLISH, fetch=False, **fresh)
    assert output.startswith("EncoderUnavailableError")
    assert "imported []" in output


def test_with_no_network_the_message_names_a_mirror_and_a_folder(fresh, dead_hub):
    output = attempt(ENGLISH, fetch=True, HF_ENDPOINT=dead_hub, **fresh)
    assert output.startswith("EncoderUnavailableError")
    assert "HF_ENDPOINT" in output
    assert "--encoder FOLDER" in output


def test_a_hub_that_never_answers_is_given_up(fresh):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        output = attempt(ENGLISH, fetch=True, HF_ENDPOINT=hub, **fresh)
    assert output.startswith("EncoderUnavailableError")


def test_with_no_network_a_lost_cache_is_made_from_the_download(tmp_path, dead_hub):
    assert "width 384" in attempt(ENGLISH, fetch=True, WIKIMEM_CACHE=tmp_path / "lost")
    output = attempt(ENGLISH, fetch=True, WIKIMEM_CACHE=tmp_path / "new", HF_ENDPOINT=dead_hub)
    assert "width 384" in output


def test_a_name_that_does_not_exist_is_an_error_and_no_outage(fresh, empty_hub):
    output = attempt("someone/no-such-model", fetch=True, HF_ENDPOINT=empty_hub, **fresh)
    assert output.startswith("WikimemError There is no encoder someone/no-such-model")


def test_a_mirror_that_lacks_the_default_encoder_is_an_outage(fresh, empty_hub):
    output = attempt(ENGLISH, fetch=True, HF_ENDPOINT=empty_hub, **fresh)
    assert output.startswith("EncoderUnavailableError")


def test_the_catalog_can_be_imported_without_numpy():
    script = "import sys, wikimem.encoder.catalog; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
