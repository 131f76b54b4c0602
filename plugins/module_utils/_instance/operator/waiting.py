"""Waiting until the operator has acted on an ArgoCD resource, and failing early with its error."""

from __future__ import annotations

from collections.abc import Callable

from ..._base.errors import Failure, deleted_meanwhile
from ..._base.fields import Object
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, Patience, reconcile_error, wait_until
from ..._model.kinds import ARGOCD
from ..olm.presence import why_no_operator_runs

# A healthy installation has errors this brief. They stay out of progress lines, but not out of a timeout's message.
_PASSING_SECONDS = 5.0
# A running operator mostly acts sooner than the first look for it.
_FIRST_LOOK_SECONDS, _NEXT_LOOK_SECONDS = 3.0, 15.0


def as_found(argocd: Object) -> Change:
    """For a wait that follows no write to the resource."""
    return Change(ARGOCD.ref_of(argocd), argocd, argocd, changed=False)


def wait_for_operator(
    session: Session, deadline: Deadline, change: Change, pending: Callable[[Object], str | None]
) -> Object | None:
    """Returns the resource as last seen. `pending` gets each version, as others may edit it, and says what lags."""
    ref = change.ref
    patience = Patience(reconcile_error(change.before) if change.changed else None)
    argocd, is_fresh = change.after, True
    next_look = Deadline(_FIRST_LOOK_SECONDS)

    def explained() -> str | None:
        nonlocal argocd, is_fresh, next_look
        # In the first round, the task has only just read or written it.
        argocd, is_fresh = argocd if is_fresh else session.client.get(ref), False
        if argocd is None:
            raise deleted_meanwhile(ref)
        if (reason := pending(argocd)) is None:
            return None
        if next_look.passed or deadline.passed:
            if cause := why_no_operator_runs(session):
                raise Failure(f"No operator acts on {ref}. {cause}, and run again. The change is stored.")
            next_look = Deadline(_NEXT_LOOK_SECONDS)
        error = reconcile_error(argocd)
        if patience.exhausted(error):
            raise Failure(
                f"The operator cannot reconcile {ref}: {error}. The change is stored; fix that and run again."
            )
        is_worth_telling = patience.has_lasted(_PASSING_SECONDS) or deadline.remaining < _PASSING_SECONDS
        return f"{reason}. The operator reports: {error}" if error and is_worth_telling else reason

    wait_until(session, deadline, explained)
    return argocd
