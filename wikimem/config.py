"""The user's own settings: a config.toml outside every vault, and WIKIMEM_* variables over it.

Endpoints and keys are read here and nowhere else, because vaults get cloned from strangers.
"""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Give the folder for what all vaults share and can be fetched again."""
    if folder := os.environ.get("WIKIMEM_CACHE"):
        return Path(folder).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("wikimem", appauthor=False)
