"""When an error in a status is believed. Neither OLM nor the operator says which change a status belongs to."""

from __future__ import annotations

import time

from .._kube.objects import Object, condition

# Both report passing errors, such as a lost race, and retry within seconds.
NEW_ERROR_SECONDS = 15.0
# An error from before the change may be what the change mends.
OLD_ERROR_SECONDS = 90.0


class Patience:
    """Tells when one and the same error has lasted long enough to be the outcome."""

    def __init__(self, old_error: str | None = None) -> None:
        self._old_error = old_error
        self._error: str | None = None
        self._since = 0.0

    def exhausted(self, error: str | None) -> bool:
        if error != self._error:
            self._error, self._since = error, time.monotonic()
        limit = OLD_ERROR_SECONDS if error == self._old_error else NEW_ERROR_SECONDS
        return self.has_lasted(limit)

    def has_lasted(self, seconds: float) -> bool:
        return self._error is not None and time.monotonic() - self._since >= seconds


def reconcile_error(argocd: Object | None) -> str | None:
    found = condition(argocd, "Reconciled", "False") or condition(argocd, "UnsupportedConfiguration")
    return str(found.get("message") or found.get("reason")).rstrip(".") if found else None
