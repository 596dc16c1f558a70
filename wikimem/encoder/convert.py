"""Downloads a published model, and converts it once into a folder that loads quickly."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import onnxruntime
from filelock import FileLock
from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from xxhash import xxh3_64

from wikimem.config import proxy_variable
from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.encoder.local import Network, Tokeniser, prepare_tokenizer, session_options
from wikimem.encoder.model_cache import Manifest, Prepared, Usage
from wikimem.encoder.model_folder import (
    ONNX_FILES,
    SAFETENSORS,
    SETTINGS_FILES,
    UnsupportedModelError,
    choose_weights,
    read_usage,
)
from wikimem.errors import EncoderUnavailableError, WikimemError
from wikimem.progress import log

# A firewall that drops packets never answers, and the user is waiting.
HUB_TIMEOUT_SECONDS = 5
# The hub does not tell a stranger whether a model is private or absent.
_REFUSALS = {401, 403, 404}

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
    try:
        fill(target, lambda draft: _build(obtain(), draft, name))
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


def fill(target: Prepared, build: Callable[[Prepared], None]) -> None:
    """Have a model built in a draft, which becomes `target` once it is whole."""
    home = target.folder.parent
    draft = Prepared(home / "draft")
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if target.is_whole():
            return
        shutil.rmtree(draft.folder, ignore_errors=True)
        draft.folder.mkdir()
        try:
            build(draft)
            draft.seal()
            # What was damaged, or made from an earlier state of the source.
            for stale in (
                each for each in home.iterdir() if each.is_dir() and each != draft.folder
            ):
                shutil.rmtree(stale, ignore_errors=True)
            draft.folder.rename(target.folder)
        finally:
            shutil.rmtree(draft.folder, ignore_errors=True)


def _build(source: Path, draft: Prepared, name: str) -> None:
    weights = source / choose_weights(source, lambda file: (source / file).is_file())
    usage = read_usage(source, name)
    opening, closing = prepare_tokenizer(source, draft, lower_case=usage.lower_case)
    if weights.name == SAFETENSORS:
        from wikimem.encoder.onnx_export import convert

        tokeniser, room = Tokeniser(draft), usage.length - len(opening) - len(closing)
        probes = [opening + tokeniser.split(text)[0][:room] + closing for text in _PROBES]
        convert(source, draft, usage.length, probes)
    else:
        _optimise(weights, draft)

    states = Network(draft.graph).run([*opening, 0, *closing])
    if states.ndim != 2:
        raise UnsupportedModelError("its ONNX graph gives no token vectors")
    digest = _digest(weights, usage)
    identity = f"{_KNOWN_DIGESTS.get(digest, Path(name).name)}@{digest}"
    Manifest(identity, states.shape[1], usage, opening, closing).write(draft.manifest)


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
    """Hash a model's weights and usage, for the encoder's identity."""
    digest = xxh3_64(repr(usage).encode())
    for path in filter(Path.is_file, (weights, weights.with_name(f"{weights.name}_data"))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def download(repository: str, revision: str | None) -> Path:
    """Fetch the settings and one file of weights, and return the folder that holds them.

    Only a built-in model has a `revision`.
    """
    try:
        # Downloads retry for a long while, so one request first finds out if the hub is there.
        info = HfApi().model_info(repository, revision=revision, timeout=HUB_TIMEOUT_SECONDS)
    except Exception as error:  # Its HTTP library, and so these types, differ between versions.
        if folder := _already_downloaded(repository, revision):
            return folder
        # A built-in model exists, so a refusal of one comes from a proxy or a partial mirror.
        if not revision and (isinstance(error, HFValidationError) or _status(error) in _REFUSALS):
            raise WikimemError(
                f"There is no encoder {repository}: it is not a folder, nor a model on Hugging "
                "Face that you can read. Check the spelling."
            ) from error
        raise _unavailable(repository, error) from error

    files = {sibling.rfilename for sibling in info.siblings or ()}
    log.info("Downloading the encoder %s. This happens once.", repository)
    fetched = [_fetch(repository, revision, name) for name in SETTINGS_FILES if name in files]
    # Without config.json, which comes first, `choose_weights` refuses before it reads anything.
    folder = fetched[0].parent if fetched else Path()
    weights = choose_weights(folder, files.__contains__)
    if f"{weights}_data" in files:
        _fetch(repository, revision, f"{weights}_data")
    _fetch(repository, revision, weights)
    return folder


def _fetch(repository: str, revision: str | None, name: str) -> Path:
    try:
        keep_to_mirror()
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:
        raise _unavailable(repository, error) from error


def keep_to_mirror() -> None:
    """Turn Xet off behind a mirror, since its servers ignore HF_ENDPOINT."""
    if os.environ.get("HF_ENDPOINT") and "HF_HUB_DISABLE_XET" not in os.environ:
        constants.HF_HUB_DISABLE_XET = True


def _already_downloaded(repository: str, revision: str | None) -> Path | None:
    """Find the model in Hugging Face's cache. Weights are fetched last, so they imply the rest."""
    for name in (SAFETENSORS, *ONNX_FILES):
        if isinstance(path := try_to_load_from_cache(repository, name, revision=revision), str):
            return Path(path).parents[name.count("/")]
    return None


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def cause_of(error: Exception) -> str:
    """Name why a download failed. The error's own text can hold a mirror's password."""
    status = _status(error)
    cause = f"HTTP {status}" if status else getattr(error, "strerror", None) or type(error).__name__
    return f"{cause}, with the proxy in {proxy}" if (proxy := proxy_variable()) else cause


def _unavailable(repository: str, error: Exception) -> EncoderUnavailableError:
    cause = cause_of(error)
    return EncoderUnavailableError(
        f"Cannot download the encoder {repository} ({cause}). Set HF_ENDPOINT to a mirror of "
        "Hugging Face, or copy the model's folder here and run `wikimem index --encoder FOLDER`."
    )
