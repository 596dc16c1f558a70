"""Turning a published model, once, into a folder that loads at no cost."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import onnxruntime
from filelock import FileLock
from xxhash import xxh3_64

from wikimem.encoder.catalog import ENGLISH, MULTILINGUAL, EncoderUnavailableError
from wikimem.encoder.local import Network, session_options
from wikimem.encoder.prepared import Manifest, Prepared, Usage
from wikimem.encoder.source import SAFETENSORS, UnsupportedModelError, choose_weights, read_usage
from wikimem.encoder.tokens import Splitter, prepare_tokenizer
from wikimem.errors import WikimemError

# A copy of a built-in encoder is that encoder, whatever its folder is called.
_KNOWN_DIGESTS = {"cff5c43c37710663": ENGLISH, "d5e5efb3fe40bf71": MULTILINGUAL}
_PROBES = (
    "Who repaired the bridge after the flood of 1962, and what did it cost?",
    "The committee met on Tuesday. It agreed to move the release to March, because two of the "
    "three suppliers had not yet delivered, and asked for a new estimate by the end of the week.",
    "To undo the last commit, run git revert HEAD and push the result.",
    "Basil (罗勒) needs six hours of sun a day. Water it early, and pinch off the flowers.",
)


def prepare(target: Prepared, name: str, obtain: Callable[[], Path]) -> None:
    """Fill `target` from the folder that `obtain` gives, unless another process does so first."""
    home = target.folder.parent
    draft = Prepared(home / "draft")
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if target.is_whole():
                return
            source = obtain()
            # What a killed run left, and what was made from an earlier state of the source.
            for stale in filter(Path.is_dir, list(home.iterdir())):
                shutil.rmtree(stale, ignore_errors=True)
            draft.folder.mkdir()
            try:
                _build(source, draft, name)
                draft.folder.rename(target.folder)
            finally:
                shutil.rmtree(draft.folder, ignore_errors=True)
    except WikimemError:
        raise
    except OSError as error:
        raise EncoderUnavailableError(
            f"Cannot set up the encoder {name}: {error}. "
            "Check that file, or set WIKIMEM_CACHE to a writable folder with room."
        ) from error
    except Exception as error:  # tokenizers and ONNX Runtime report bad files as bare Exceptions.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        if not isinstance(error, UnsupportedModelError):
            reason = f"its files are damaged or of another kind ({reason})"
        raise WikimemError(
            f"Cannot use {name} as an encoder: {reason}. Choose a sentence-transformers model "
            "built on BERT, RoBERTa or MPNet, or one exported to ONNX."
        ) from error


def _build(source: Path, draft: Prepared, name: str) -> None:
    weights = source / choose_weights(source, lambda file: (source / file).is_file())
    usage = read_usage(source, name)
    opening, closing = prepare_tokenizer(source, draft, lower_case=usage.lower_case)
    if weights.name == SAFETENSORS:
        from wikimem.encoder.convert import convert

        splitter, room = Splitter(draft), usage.length - len(opening) - len(closing)
        probes = [opening + splitter.split(text)[0][:room] + closing for text in _PROBES]
        convert(source, draft, usage.length, probes)
    else:
        _optimise(weights, draft)

    states = Network(draft.graph).run([*opening, 0, *closing])
    if states.ndim != 2:
        raise UnsupportedModelError("its ONNX graph gives no token vectors")
    digest = _digest(weights, usage)
    identity = f"{_KNOWN_DIGESTS.get(digest, Path(name).name)}@{digest}"
    Manifest(identity, states.shape[1], usage, opening, closing).write(draft.manifest)
    draft.seal()


def _optimise(graph: Path, draft: Prepared) -> None:
    """Fuse the graph now, which would otherwise be most of every load."""
    options = session_options()
    # The highest level whose result is not tied to one processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(draft.graph)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", draft.weights.name
    )
    # Someone else's int8 weights may use the whole byte, which saturates on x86 without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _digest(weights: Path, usage: Usage) -> str:
    digest = xxh3_64(repr(usage).encode())
    for path in filter(Path.is_file, (weights, weights.with_name(f"{weights.name}_data"))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
