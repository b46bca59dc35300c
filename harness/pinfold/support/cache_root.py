# SPDX-License-Identifier: MIT
"""Where pinfold keeps what it builds and what it remembers."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("PINFOLD_CACHE") or user_cache_path("pinfold")).resolve()
