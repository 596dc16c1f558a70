"""An encoder that is out of reach, from the start or midway, and that comes back."""

import json
import socket
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from history import fresh_view, whole_view
from support import run, run_json, write_vault

from wikimem import Wiki
from wikimem.errors import WikimemError

pytestmark = pytest.mark.slow

NOTES = {
    "pump.md": "# Heron pump\n\nIt was designed by [[mira]].",
    "mira.md": "# Mira Holt\n\nShe was born in Kelso.",
    "mill.md": "# Tarn Mill\n\nIt grinds barley.",
}


@pytest.fixture
def offline(tmp_path):
    """No encoder on this machine, and for a hub a port of ours that refuses every connection."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield {
            "HF_ENDPOINT": f"http://127.0.0.1:{port.getsockname()[1]}",
            "HF_HUB_CACHE": tmp_path / "hub",
            "WIKIMEM_CACHE": tmp_path / "encoders",
        }


class Embeddings(BaseHTTPRequestHandler):
    """Gives each text a vector that depends on `server.model`, until `server.left` runs out."""

    def do_POST(self):
        server = self.server
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        with server.lock:
            server.left -= len(texts)
            up = server.left >= 0
        seeds = [[server.model, zlib.crc32(text.encode())] for text in texts]
        vectors = [np.random.default_rng(seed).normal(size=server.width) for seed in seeds]
        data = [{"index": at, "embedding": v.tolist()} for at, v in enumerate(vectors)]
        body = json.dumps({"data": data} if up else {}).encode()
        self.send_response(200 if up else 503)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.lock, server.left, server.model, server.width = threading.Lock(), 10**6, 0, 64
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("WIKIMEM_EMBED_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("WIKIMEM_CACHE", str(tmp_path / "encoders"))
        yield server
        server.shutdown()


@pytest.fixture
def served(server, tmp_path):
    with Wiki(write_vault(tmp_path / "vault", NOTES)) as wiki:
        wiki.index(encoder="endpoint:toy")
        yield wiki


def test_keywords_and_links_answer_until_the_encoder_arrives(tmp_path, offline):
    vault = write_vault(tmp_path / "vault", NOTES)
    notice = run("index", vault, env=offline).stderr
    assert "HF_ENDPOINT" in notice
    assert "folder" in notice
    write_vault(vault, {"otter.md": "An otter lives by the pump."})
    done = run("ask", "Heron pump", "-k", 3, "--json", "--vault", vault, env=offline)
    paths = {result["path"] for result in json.loads(done.stdout)["results"]}
    assert paths == {"pump.md", "otter.md", "mira.md"}
    assert done.stderr.count("HF_ENDPOINT") == 1
    with Wiki(vault) as wiki:
        assert wiki.status().encoder is None
        with pytest.raises(WikimemError, match="needs the encoder"):
            wiki.ask("pump", method="dense")
        assert wiki.index().embedded == 4
        assert whole_view(wiki) == fresh_view(vault)


def test_an_index_keeps_its_vectors_while_its_encoder_is_away(tmp_path, offline):
    with Wiki(write_vault(tmp_path / "vault", NOTES)) as wiki:
        wiki.index()
        write_vault(wiki.root, {"otter.md": "Sleek."})
        assert run_json("index", wiki.root, env=offline)["added"] == 1
        assert wiki.index().embedded == 1
        assert whole_view(wiki) == fresh_view(wiki.root)


def test_a_cloned_vault_cannot_make_wikimem_fetch_the_encoder_that_it_names(tmp_path, offline):
    vault = write_vault(tmp_path / "vault", {".wikimem/config.toml": 'encoder = "some/model"'})
    done = run("ask", "Kelso", "--vault", write_vault(vault, NOTES), env=offline)
    assert "mira.md" in done.stdout
    for notice in (done.stderr, run("index", vault, env=offline).stderr):
        assert "`wikimem index --encoder some/model`" in notice
        assert "Cannot download" not in notice


def test_an_endpoint_that_fails_midway_leaves_the_old_index_and_is_not_paid_twice(served, server):
    write_vault(served.root, {f"log/{day}.md": "Dry." for day in range(200)})
    server.left = 160
    with pytest.raises(WikimemError, match="HTTP 503"):
        served.index()
    assert served.status().pages == 3
    server.left = 10**6
    assert served.index().embedded <= 200 - 32
    assert whole_view(served) == fresh_view(served.root)


def test_notes_written_while_the_endpoint_is_down_get_vectors_at_a_later_ask(
    served, server, caplog
):
    server.left = 0
    write_vault(served.root, {"otter.md": "Sleek."})
    assert served.ask("sleek").results[0].path == "otter.md"
    assert "keywords and links alone" in caplog.text
    server.left = 10**6
    served.ask("sleek")
    assert served.index().embedded == 0
    assert whole_view(served) == fresh_view(served.root)


@pytest.mark.parametrize("width", [64, 100])
def test_a_new_model_behind_the_old_name_is_never_mixed_in(served, server, caplog, width):
    server.model, server.width = 1, width
    write_vault(served.root, {"otter.md": "Sleek."})
    assert served.ask("sleek").results[0].path == "otter.md"
    assert "has changed. Run `wikimem index`" in caplog.text
    assert served.index().embedded == 4
    assert whole_view(served) == fresh_view(served.root)
