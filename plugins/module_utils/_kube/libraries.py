"""One message for a Python library that is missing."""

from __future__ import annotations

import sys

from .errors import Failure


def missing_library(package: str, purpose: str) -> Failure:
    return Failure(
        f"The Python library '{package}' is needed {purpose}, and {sys.executable} does not have it. "
        f"Install it with: {sys.executable} -m pip install {package}"
    )
