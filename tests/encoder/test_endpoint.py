"""The endpoint encoder, against Ollama (scripts/ollama.sh) and against a server that misbehaves."""

import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from support import EXAMPLES, run

from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.errors import EncoderUnavailableError, WikimemError

KEY = "sk-secret-0123456789"


@pytest.fixture(scope="module")
def local():
    return load_encoder(ENGLISH, fetch=True)


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    (tmp_path / "config.toml").touch()
    monkeypatch.setenv("WIKIMEM_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.setenv("WIKIMEM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("WIKIMEM_EMBED_URL", raising=False)
    monkeypatch.delenv("WIKIMEM_EMBED_KEY", raising=False)


@pytest.fixture(scope="module")
def ollama_url(ollama_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm") / "model"
    patterns = ["*.json", "*.txt", "model.safetensors"]
    source = Path(snapshot_download(f"sentence-transformers/{ENGLISH}", allow_patterns=patterns))
    copy_for_ollama(source, folder)
    ollama_server.create("minilm", folder)
    return ollama_server.url


def copy_for_ollama(source, folder):
    """`ollama create` loses files in sub-folders, so the pooling settings move up a level."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("1_Pooling"))
    config, pooling = (
        json.loads((source / name).read_text()) for name in ("config.json", "1_Pooling/config.json")
    )
    (folder / "config.json").write_text(json.dumps(config | pooling))
    modules = (source / "modules.json").read_text()
    (folder / "modules.json").write_text(modules.replace("1_Pooling", "."))
    # Its threads spin while they wait, which is very slow on a busy machine.
    (folder / "Modelfile").write_text("FROM .\nPARAMETER num_thread 1\n")


@pytest.fixture
def ollama(ollama_url, monkeypatch):
    monkeypatch.setenv("WIKIMEM_EMBED_URL", ollama_url)


def test_ollama_gives_the_local_encoders_vectors_in_order(ollama, local):
    texts = [f"Pump {number} {verb}." for number in range(12) for verb in ("leaks", "ran", "sold")]
    encoder = load_encoder("endpoint:minilm", fetch=False)
    encodings = encoder.encode(texts, "passage")
    theirs = np.array([encoding.vector for encoding in encodings])
    ours = np.array([encoding.vector for encoding in local.encode(texts, "passage")])
    cosines = theirs @ ours.T
    assert cosines.diagonal().min() > 0.98
    assert cosines.argmax(axis=1).tolist() == list(range(len(texts)))
    assert (encoder.width, encodings[0].tokens.shape) == (384, (0, 384))
    assert local.identity != encoder.identity
    assert load_encoder("endpoint:minilm", fetch=False).identity == encoder.identity


def test_ollama_takes_blank_odd_and_long_text(ollama):
    texts = ["", " ", "caf\udce9", "水泵", "the pump leaks " * 300]
    encodings = load_encoder("endpoint:minilm", fetch=False).encode(texts, "question")
    lengths = [np.linalg.norm(encoding.vector) for encoding in encodings]
    assert lengths == pytest.approx([1] * len(texts), abs=1e-5)


def test_a_model_that_ollama_lacks_is_named(ollama):
    with pytest.raises(WikimemError, match=r"404.*absent") as refusal:
        load_encoder("endpoint:absent", fetch=True)
    assert refusal.type is WikimemError


def embeddings(vectors):
    return 200, {"data": [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]}


@pytest.fixture
def server(monkeypatch):
    """A server that answers with `reply(texts)`, and records what it was sent."""
    state = SimpleNamespace(reply=lambda texts: embeddings([[3, 4]] * len(texts)), seen=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            state.seen.append(SimpleNamespace(texts=texts, key=self.headers["Authorization"]))
            status, body = state.reply(texts)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("WIKIMEM_EMBED_URL", f"http://127.0.0.1:{http.server_port}/v1")
        yield state
        http.shutdown()


def test_texts_go_in_batches_with_their_prefix_and_the_key(server, monkeypatch):
    monkeypatch.setenv("WIKIMEM_EMBED_KEY", KEY)
    encodings = load_encoder("endpoint:nomic-embed-text", fetch=True).encode(["a"] * 40, "passage")
    assert encodings[39].vector == pytest.approx([0.6, 0.8])
    assert [len(request.texts) for request in server.seen[1:]] == [32, 8]
    assert server.seen[1].texts[0] == "search_document: a"
    assert server.seen[1].key == f"Bearer {KEY}"


def test_a_key_meant_for_openai_is_not_sent_elsewhere(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load_encoder("endpoint:m", fetch=True)
    assert KEY not in server.seen[0].key


def test_another_model_behind_the_same_name_has_another_identity(server):
    def identity(vector):
        server.reply = lambda texts: embeddings([vector])
        return load_encoder("endpoint:m", fetch=True).identity

    assert identity([3, 4, 0.001]) == identity([3, 4, -0.001]) != identity([-4, 3, 1])


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, WikimemError),
        (401, WikimemError),
        (429, EncoderUnavailableError),
        (503, EncoderUnavailableError),
    ],
)
def test_a_refusal_gives_its_status_and_never_the_key(server, monkeypatch, status, kind):
    monkeypatch.setenv("WIKIMEM_EMBED_KEY", KEY)
    server.reply = lambda texts: (status, {"error": {"message": f"\x1b[2Jbad\nkey {KEY}"}})
    with pytest.raises(WikimemError, match=f"HTTP {status}") as refusal:
        load_encoder("endpoint:m", fetch=True)
    assert refusal.type is kind
    assert "secret" not in str(refusal.value)
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    "reply",
    [
        (200, b"<html>"),
        (200, {}),
        (200, []),
        embeddings([]),
        embeddings([[1, 0], [0, 1]]),
        embeddings([[0, 0]]),
        embeddings([[float("nan"), 1]]),
        embeddings([[[1, 0], [0, 1]]]),
    ],
)
def test_a_reply_that_is_not_vectors_is_refused(server, reply):
    server.reply = lambda texts: reply
    with pytest.raises(WikimemError, match="one vector for each text"):
        load_encoder("endpoint:m", fetch=True)


def test_a_server_that_is_down_is_named_without_its_password(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}/v1"
        monkeypatch.setenv("WIKIMEM_EMBED_URL", f"http://me:{KEY}@{address}")
        with pytest.raises(EncoderUnavailableError, match=f"Cannot reach http://{address}"):
            load_encoder("endpoint:m", fetch=True)


def test_with_no_url_the_message_says_where_to_put_one():
    with pytest.raises(EncoderUnavailableError, match=r"WIKIMEM_EMBED_URL.*config\.toml"):
        load_encoder("endpoint:m", fetch=True)


@pytest.mark.slow
def test_training_fits_a_layer_on_ollamas_vectors_and_says_so(ollama, tmp_path):
    vault = shutil.copytree(EXAMPLES / "vault", tmp_path / "vault")
    run("index", vault, "--encoder", "endpoint:minilm")
    done = run("train", "--vault", vault, "--steps", 2, "--json")
    assert "endpoint, so its own weights cannot be tuned" in done.stderr
    assert json.loads(done.stdout)["validation"]["after"] > 0
