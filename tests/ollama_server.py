"""A real Ollama for the whole run, with the chat model that scripts/ollama.sh made."""

import os
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass

import pytest
from support import PATIENCE, ROOT

PREFIX = ROOT / "build/ollama"
PROGRAM = PREFIX / "bin/ollama"


@dataclass(frozen=True)
class Ollama:
    url: str
    environment: dict

    def create(self, name, folder):
        """Make a model from a folder that holds a Modelfile."""
        command = [PROGRAM, "create", name]
        subprocess.run(command, cwd=folder, env=self.environment, check=True, timeout=PATIENCE)


@pytest.fixture(scope="session")
def ollama_server(tmp_path_factory):
    if not (PREFIX / "models").exists():
        pytest.skip("Ollama is not installed: run `make ollama`")
    home = tmp_path_factory.mktemp("ollama")
    shutil.copytree(PREFIX / "models", home / ".ollama/models", copy_function=os.symlink)
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    environment = {"HOME": str(home), "OLLAMA_HOST": f"{host}:{port}", "OLLAMA_NO_CLOUD": "1"}
    with subprocess.Popen(
        [PROGRAM, "serve"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(host, port)
            yield Ollama(f"http://{host}:{port}/v1", environment)
        finally:
            server.terminate()


def wait_for(host, port):
    for _ in range(300):
        with socket.socket() as client:
            if client.connect_ex((host, port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("Ollama did not start")


@pytest.fixture
def real_llm(ollama_server, monkeypatch):
    """Point WIKIMEM_LLM_* at SmolLM2-135M-Instruct. A reply costs seconds, and is often wrong."""
    monkeypatch.setenv("WIKIMEM_LLM_URL", ollama_server.url)
    monkeypatch.setenv("WIKIMEM_LLM_MODEL", "smollm2")
    monkeypatch.setenv("WIKIMEM_LLM_TIMEOUT", str(PATIENCE))
