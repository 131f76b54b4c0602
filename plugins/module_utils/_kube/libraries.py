"""One message for a Python library that is missing."""

from __future__ import annotations

import sys

from .errors import Failure


def missing_library(package: str, purpose: str) -> Failure:
    return Failure(
        f"{sys.executable} lacks a Python library that is needed {purpose}. "
        f"Install it with: {sys.executable} -m pip install {package}"
    )
