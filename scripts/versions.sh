#!/usr/bin/env bash
# Runs the quick tests on the lowest versions that pyproject.toml allows, and on Python 3.13.
# Usage: scripts/versions.sh [lowest|3.13]. It needs uv. Tests that need an extra are left out.
set -euo pipefail
cd "$(dirname "$0")/.."

for target in ${1:-lowest 3.13}; do
    venv=build/venv-$target python=$target resolution=highest
    if [ "$target" = lowest ]; then python=3.11 resolution=lowest-direct; fi
    uv venv --quiet --clear --python "$python" "$venv"
    uv pip install --quiet --python "$venv" --resolution "$resolution" --only-binary :all: \
        --requirements pyproject.toml
    uv pip install --quiet --python "$venv" --no-deps --editable .
    # The tools must not lift what was just installed.
    uv pip freeze --quiet --python "$venv" --exclude-editable >"$venv/held.txt"
    uv pip install --quiet --python "$venv" --constraint "$venv/held.txt" \
        hypothesis markdownify networkx playwright psutil pytest pytest-xdist scipy
    needing_extras=$(grep -rlE "torch|transformers|langgraph" tests --include "test_*.py")
    # shellcheck disable=SC2046,SC2086
    "$venv/bin/python" -m pytest --quiet --numprocesses auto --dist loadfile -m "not slow" \
        --ignore tests/train --ignore tests/model $(printf -- "--ignore %s " $needing_extras)
done
