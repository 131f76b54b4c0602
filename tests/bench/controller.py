"""A controller that answers at once and deploys nothing, so that a wait measures the collection and not Argo CD."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from lab.api import NETWORK_ERRORS, ApiError

COMMIT = "a" * 40
REFRESH = "argocd.argoproj.io/refresh"


@contextmanager
def instant_controller(hub, namespace, progressing=()):
    """Applications named in `progressing` do not become Healthy."""
    stopped = threading.Event()

    def answer(app):
        try:
            hub.api.patch("Application", app["metadata"]["name"], namespace, _answer(app, progressing))
        except ApiError as error:
            # A newer version has its own event.
            assert error.status in (404, 409), error

    def follow():
        with ThreadPoolExecutor(4) as pool:
            while not stopped.is_set():
                try:
                    for event, app in hub.api.watch(hub.api.path("Application", None, namespace)):
                        if stopped.is_set():
                            return
                        asked = "operation" in app or REFRESH in app["metadata"].get("annotations", {})
                        if event in ("ADDED", "MODIFIED") and asked:
                            pool.submit(answer, app)
                except NETWORK_ERRORS:
                    stopped.wait(0.1)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _answer(app, progressing):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    source, operation = app["spec"]["source"], app.get("operation")
    synced = operation or app.get("status", {}).get("sync", {}).get("status") == "Synced"
    status = {
        "reconciledAt": now,
        "health": {"status": "Progressing" if app["metadata"]["name"] in progressing else "Healthy"},
        "sync": {
            "status": "Synced" if synced else "OutOfSync",
            "revision": COMMIT,
            "comparedTo": {"source": source, "destination": app["spec"]["destination"]},
        },
    }
    if operation:
        result = {"revision": COMMIT, "source": source}
        times = {"startedAt": now, "finishedAt": now}
        status["operationState"] = {"operation": operation, "phase": "Succeeded", "syncResult": result, **times}
    metadata = {"resourceVersion": app["metadata"]["resourceVersion"], "annotations": {REFRESH: None}}
    return {"metadata": metadata, "operation": None, "status": status}
