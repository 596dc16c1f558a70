#!/bin/sh
# Install Ollama under build/, where the tests of the endpoint encoder look for it.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/build/ollama"

if [ -x "$prefix/bin/ollama" ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Ollama is installed with micromamba, which is not on PATH. Install that first." >&2
    exit 1
fi
micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge 'ollama=*=cpu*'
