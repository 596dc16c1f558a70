"""Downloading a model's files from Hugging Face, or from the mirror in HF_ENDPOINT."""

from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from wikimem.encoder.catalog import EncoderUnavailableError
from wikimem.encoder.source import ONNX_FILES, SAFETENSORS, SETTINGS_FILES, choose_weights
from wikimem.errors import WikimemError
from wikimem.report import log

# A firewall that drops packets never answers, and the user is waiting.
_PATIENCE_SECONDS = 5
# The hub does not tell a stranger whether a model is private or absent.
_REFUSALS = {401, 403, 404}


def download(repository: str, *, built_in: bool) -> Path:
    """Fetch the settings and one file of weights, and return the folder that holds them."""
    try:
        # Downloads retry for a long while, so one request first finds out if the hub is there.
        info = HfApi().model_info(repository, timeout=_PATIENCE_SECONDS)
    except Exception as error:  # Its HTTP library, and so these types, differ between versions.
        if folder := _already_downloaded(repository):
            return folder
        # A built-in model exists, so a refusal of one comes from a proxy or a partial mirror.
        if not built_in and (isinstance(error, HFValidationError) or _status(error) in _REFUSALS):
            raise WikimemError(
                f"There is no encoder {repository}: it is not a folder, nor a model on Hugging "
                "Face that you can read. Check the spelling."
            ) from error
        raise _unavailable(repository, error) from error

    files = {sibling.rfilename for sibling in info.siblings or ()}
    log.info("Downloading the encoder %s. This happens once.", repository)
    fetched = [_fetch(repository, name) for name in SETTINGS_FILES if name in files]
    # Without config.json, which comes first, `choose_weights` refuses before it reads anything.
    folder = fetched[0].parent if fetched else Path()
    weights = choose_weights(folder, files.__contains__)
    if f"{weights}_data" in files:
        _fetch(repository, f"{weights}_data")
    _fetch(repository, weights)
    return folder


def _fetch(repository: str, name: str) -> Path:
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:
        raise _unavailable(repository, error) from error


def _already_downloaded(repository: str) -> Path | None:
    """Find the model in Hugging Face's own cache. Weights come last, so they vouch for the rest."""
    for name in (SAFETENSORS, *ONNX_FILES):
        if isinstance(path := try_to_load_from_cache(repository, name), str):
            return Path(path).parents[name.count("/")]
    return None


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _unavailable(repository: str, error: Exception) -> EncoderUnavailableError:
    # The error's own text can hold a mirror's address with a password in it.
    status = _status(error)
    cause = f"HTTP {status}" if status else getattr(error, "strerror", None) or type(error).__name__
    return EncoderUnavailableError(
        f"Cannot download the encoder {repository} ({cause}). Set HF_ENDPOINT to a mirror of "
        "Hugging Face, or copy the model's folder here and run `wikimem index --encoder FOLDER`."
    )
