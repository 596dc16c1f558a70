"""The time and memory of `import`, against those of only embedding the same turns.

python -m benchmarks.importing DATA [--turns 20000]
"""

import argparse
import gzip
import json
import os
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.processes import WIKIMEM, floor, timed
from benchmarks.tables import print_table

TURNS_A_CHAT = 20
START = 1_700_000_000


def chatgpt_export(texts: list[str]) -> list[dict[str, object]]:
    """Lay texts out as ChatGPT does, with ten conversations a day."""
    export = []
    for first in range(0, len(texts), TURNS_A_CHAT):
        mapping: dict[str, object] = {}
        for at, text in enumerate(texts[first : first + TURNS_A_CHAT]):
            message = {
                "author": {"role": ("user", "assistant")[at % 2]},
                "content": {"content_type": "text", "parts": [text]},
                "create_time": START + 432 * (first + at),
            }
            mapping[str(at)] = {"parent": str(at - 1), "message": message}
        export.append({"id": str(first), "title": texts[first][:30], "mapping": mapping})
    return export


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--turns", type=int, default=20_000)
    options = parser.parse_args()
    with gzip.open(options.data / "msc-facts/turns.jsonl.gz", "rt", encoding="utf-8") as lines:
        said = [json.loads(line)["text"] for line in islice(lines, options.turns)]
    # An assistant says several times as much as a person.
    texts = [
        " ".join(said[(at + 97 * more) % len(said)] for more in range(1 + 4 * (at % 2)))
        for at in range(options.turns)
    ]
    with tempfile.TemporaryDirectory() as vault:
        (file := Path(vault, "export.json")).write_text(json.dumps(chatgpt_export(texts)))
        first, again = (timed(WIKIMEM, "import", file, "--vault", vault) for _ in range(2))
    bare = floor(texts, threads=len(os.sched_getaffinity(0)))()
    runs = ("the first", first), ("the same again", again)
    rows = ([name, f"{r.seconds / bare.seconds:.2f}", r.seconds, r.megabytes] for name, r in runs)
    print_table(["import", "times the embedding", "s", "peak MB"], rows)


if __name__ == "__main__":
    main()
