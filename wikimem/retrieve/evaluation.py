"""Questions with known answers, and how well a ranking finds them."""

import json
import math
import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import fmean

from wikimem.errors import WikimemError
from wikimem.reports import Evaluation
from wikimem.retrieve.question import check_length
from wikimem.text.folding import compose


@dataclass(frozen=True, slots=True)
class Labelled:
    """A question, and the paths of the pages that answer it."""

    question: str
    gold: tuple[str, ...]


CUTS = (2, 5, 10, 20)


def read_labelled(lines: Iterable[str], name: str, paths: Iterable[str]) -> list[Labelled]:
    """Read JSON lines of `question` and `gold`, and check each gold against the vault's paths."""
    known = {_spelling(path): path for path in paths}
    name = "Standard input" if name == "-" else name
    found = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            question, gold = _fields(line)
        except ValueError as error:
            raise WikimemError(
                f"{name}, line {number}: {error}.\n"
                'Write each line as {"question": "...", "gold": ["path/to/page.md"]}.'
            ) from error
        except WikimemError as error:
            raise WikimemError(f"{name}, line {number}: {error}") from error
        if missing := [path for path in gold if _spelling(path) not in known]:
            raise WikimemError(
                f"{name}, line {number}: the gold path {missing[0]} is no page of this vault.\n"
                + _advice(missing[0], known.values())
            )
        found.append(Labelled(question, tuple(dict.fromkeys(known[_spelling(p)] for p in gold))))
    if not found:
        raise WikimemError(f"{name} holds no questions. Write one JSON object a line.")
    return found


def recall(ranked: Sequence[object], gold: Sequence[object], k: int) -> float:
    """Give the share of the gold among the first k."""
    return len(set(ranked[:k]) & set(gold)) / len(gold)


def ndcg(ranked: Sequence[object], gold: Sequence[object], k: int = 10) -> float:
    """Give the normalised discounted cumulative gain, with each gold worth 1."""
    gained = sum(1 / math.log2(rank + 2) for rank, item in enumerate(ranked[:k]) if item in gold)
    return gained / sum(1 / math.log2(rank + 2) for rank in range(min(k, len(gold))))


def evaluate(
    method: str, questions: Sequence[Labelled], rankings: Sequence[Sequence[str]]
) -> Evaluation:
    """Score the ranked paths that a method gave for each question."""
    pairs = [(ranked, each.gold) for ranked, each in zip(rankings, questions, strict=True)]
    recalls = {k: round(100 * fmean(recall(*pair, k) for pair in pairs), 1) for k in CUTS}
    return Evaluation(method, len(pairs), recalls, round(100 * fmean(ndcg(*p) for p in pairs), 1))


def _fields(line: str) -> tuple[str, list[str]]:
    if line.strip() in ("[", "{"):
        raise ValueError("the JSON is spread over several lines")
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg} at column {error.colno})") from error
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    question, gold = record.get("question"), record.get("gold")
    if not isinstance(question, str) or not question.strip():
        raise ValueError('"question" is missing or is not text')
    check_length(question)
    gold = [gold] if isinstance(gold, str) else gold
    if not isinstance(gold, list) or not gold or not all(isinstance(path, str) for path in gold):
        raise ValueError('"gold" is missing or is not a list of paths')
    return question, gold


def _advice(missing: str, paths: Collection[str]) -> str:
    from difflib import get_close_matches

    # Most often the folder or the .md is left out, or the vault's own name is put in front.
    namesakes = [path for path in paths if PurePosixPath(path).stem == PurePosixPath(missing).stem]
    if close := namesakes or get_close_matches(missing, paths, n=1, cutoff=0.8):
        return f"Give paths relative to the vault. Did you mean {close[0]}?"
    return "Give paths relative to the vault, as `wikimem ask` prints them."


def _spelling(path: str) -> str:
    return posixpath.normpath(compose(path.replace("\\", "/")))
