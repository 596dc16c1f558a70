"""Prints which dependencies have no wheel, for each platform and Python, by `pip download`."""

import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
PLATFORMS = {
    "Linux, x86-64": [f"manylinux_2_{n}_x86_64" for n in range(17, 35)] + ["manylinux2014_x86_64"],
    "Linux, ARM": [f"manylinux_2_{n}_aarch64" for n in range(17, 35)] + ["manylinux2014_aarch64"],
    "macOS, Apple silicon": ["macosx_15_0_arm64"],
    "macOS, Intel": ["macosx_15_0_x86_64"],
    "Windows, x86-64": ["win_amd64"],
    "Windows, ARM": ["win_arm64"],
}


def missing(tags: list[str], python: str, wanted: list[str]) -> list[str]:
    """List the requirements that pip finds no wheel for."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--python-version={python}"]
        options += [f"--dest={folder}", *(f"--platform={tag}" for tag in tags)]
        command = [sys.executable, "-m", "pip", "download", *options, *wanted]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.returncode:
        return []
    refused = done.stderr.rpartition("No matching distribution found for ")[2].partition("<")[0]
    [lacking] = [each for each in wanted if each.lower().startswith(f"{refused.lower()}>")]
    return [refused, *missing(tags, python, wanted[wanted.index(lacking) + 1 :])]


def main() -> None:
    """Print a row of the table for each platform."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    for name, tags in PLATFORMS.items():
        lacks = (missing(tags, each, project["project"]["dependencies"]) for each in PYTHONS)
        cells = (f"no {', '.join(each)}" if each else "yes" for each in lacks)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
