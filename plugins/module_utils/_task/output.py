"""What a task shows: its progress lines, result, warnings and diff, all masked."""

from __future__ import annotations

import threading
from dataclasses import replace

from .._kube.errors import listing
from .._kube.runtime import Runtime
from .._kube.session import Session
from .diffs import diff_of, learn_from
from .module import Result
from .options import Params
from .redaction import Redactor


def with_masked_progress(runtime: Runtime, given: Params | None = None) -> Runtime:
    show = runtime.on_progress
    if show is None:
        return runtime
    redactor, lock, count = Redactor((), given), threading.Lock(), 0

    def show_masked(line: str) -> None:
        nonlocal count
        with lock:
            if len(runtime.secrets) != count:
                count = len(runtime.secrets)
                redactor.hide(runtime.secrets)
            show(redactor.text(line))

    return replace(runtime, on_progress=show_masked)


def finish(result: Result, session: Session, diff: bool, given: Params | None = None) -> Result:
    if result.get("failed") and session.runtime.unanswered:
        attempts = listing(sorted(session.runtime.unanswered), 3)
        session.warn(f"No answer came to the request to {attempts}. It may have been carried out. Run the task again.")
        result = {**result, "changed": True}
    result = {**result, "changed": bool(session.changes or result.get("changed"))}
    if session.runtime.warnings:
        result["warnings"] = session.runtime.warnings
    redactor = Redactor(session.runtime.secrets, given)
    changes = session.changes if diff else []
    for entry in changes:
        learn_from(entry[0], redactor)
    finished: Result = redactor.value(result)
    if changes:
        finished["diff"] = [diff_of(change, cluster, redactor) for change, cluster in changes]
    return finished
