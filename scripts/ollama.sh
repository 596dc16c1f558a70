#!/bin/sh
# Install Ollama and a tiny chat model under build/, where the tests look for them.
# `ollama.sh serve` then starts the server. PYTHON names a Python that has wikimem installed.
set -eu
root="$(cd "$(dirname "$0")/.." && pwd)"
prefix="$root/build/ollama"
ollama="$prefix/bin/ollama"
python="${PYTHON:-$root/.venv/bin/python}"
model=smollm2
export OLLAMA_MODELS="$prefix/models" OLLAMA_NO_CLOUD=1

install_ollama() {
    if ! command -v micromamba >/dev/null; then
        echo "Ollama is installed with micromamba, which is not on PATH. Install that first." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge 'ollama=*=cpu*'
}

# In a subshell, so that its server and its folder are gone however it ends.
create_model() (
    folder="$(mktemp -d "$prefix/download.XXXXXX")"
    trap 'rm -rf "$folder"' EXIT
    trap 'exit 1' INT TERM
    "$python" - "$folder" <<'PYTHON'
import shutil, sys
from huggingface_hub import snapshot_download

patterns = ["*.json", "*.txt", "model.safetensors"]
source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=patterns)
shutil.copytree(source, sys.argv[1], dirs_exist_ok=True)
PYTHON
    port="$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')"
    export OLLAMA_HOST="127.0.0.1:$port" HOME="$prefix"
    "$ollama" serve >"$prefix/create.log" 2>&1 &
    server=$!
    trap 'kill "$server"; rm -rf "$folder"' EXIT
    until "$ollama" list >/dev/null 2>&1; do
        kill -0 "$server" # It has died, if this fails. Its reason is in create.log.
        sleep 1
    done
    cd "$folder"
    # Its threads spin while they wait, and so small a model often fails to stop by itself.
    printf 'FROM .\nPARAMETER num_thread 1\nPARAMETER num_predict 128\n' >Modelfile
    "$ollama" create "$model"
)

[ -x "$ollama" ] || install_ollama
[ -d "$OLLAMA_MODELS/manifests/registry.ollama.ai/library/$model" ] || create_model

if [ "${1:-}" = serve ]; then
    export OLLAMA_HOST="${OLLAMA_HOST:-127.0.0.1:11434}"
    echo "Ollama runs until Ctrl-C, and logs to $prefix/serve.log. In another terminal:"
    echo "  export WIKIMEM_LLM_URL=http://$OLLAMA_HOST/v1 WIKIMEM_LLM_MODEL=$model"
    HOME="$prefix" "$ollama" serve >"$prefix/serve.log" 2>&1 || {
        tail -n 1 "$prefix/serve.log" >&2
        exit 1
    }
fi
