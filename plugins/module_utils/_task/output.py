"""What a task shows: its progress lines, result, warnings and diff, all masked."""

from __future__ import annotations

from dataclasses import replace

from .._kube.errors import listing
from .._kube.runtime import Runtime
from .._kube.session import Session
from .diffs import diff_of
from .module import Result
from .redaction import Redactor


def with_masked_progress(runtime: Runtime) -> Runtime:
    show = runtime.on_progress
    if show is None:
        return runtime
    return replace(runtime, on_progress=lambda line: show(Redactor(set(runtime.secrets)).text(line)))


def finish(result: Result, session: Session, diff: bool) -> Result:
    if result.get("failed") and session.runtime.unanswered:
        attempts = listing(sorted(session.runtime.unanswered), 3)
        session.warn(f"No answer came to the request to {attempts}. It may have been carried out. Run the task again.")
        result = {**result, "changed": True}
    redactor = Redactor(session.runtime.secrets)
    finished: Result = redactor.value({**result, "changed": bool(session.changes or result.get("changed"))})
    if session.runtime.warnings:
        finished["warnings"] = redactor.value(session.runtime.warnings)
    if diff and session.changes:
        finished["diff"] = [diff_of(change, cluster, redactor) for change, cluster in session.changes]
    return finished
