"""Whether OpenShift's routers serve a Route."""

from __future__ import annotations

from .errors import Failure
from .objects import Object, Ref, condition, dig


def admission_pending(ref: Ref, route: Object) -> str | None:
    """What is still missing. Raises once every router has refused the host."""
    host = dig(route, "spec", "host")
    routers = [{"status": item} for item in dig(route, "status", "ingress", default=[]) if item.get("host") == host]
    if any(condition(router, "Admitted") for router in routers):
        return None
    refusals = [found for router in routers if (found := condition(router, "Admitted", "False"))]
    if not refusals:
        return f"a router to admit {ref}"
    cause = str(refusals[0].get("message") or refusals[0].get("reason")).rstrip(".")
    # A verdict on the certificate may be about the one before this change.
    if len(refusals) < len(routers) or any("ValidationFailed" in item.get("reason", "") for item in refusals):
        return f"a router to admit {ref}. It says: {cause}"
    raise Failure(f"The router refuses {ref}: {cause}. Choose another host.")
