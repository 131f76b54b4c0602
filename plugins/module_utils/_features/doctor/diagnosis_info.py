"""The module `diagnosis_info`: read, ask, check, report."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from typing import Literal

from ..._base.errors import Failure, InvalidInput, suggestion
from ..._base.fields import Object
from ..._base.pages import require_jinja, write_page
from ..._instance.discovery import find_namespace
from ..._kube.names import parse_selector
from ..._kube.objects import decoded
from ..._kube.session import Session
from ..._model.findings import CATALOG, SEVERITIES
from ..._model.kinds import SECRET_TYPE
from ..._model.releases import parse_release
from ..._task.masking import Masker
from ..._task.options import Namespaced, option
from .checks.applications import check_applications, check_messages, check_tracking
from .checks.connections import check_clusters, check_repositories
from .checks.operator import check_instance, check_operator
from .checks.projects import check_projects
from .checks.rights import check_rights, check_scope
from .checks.settings import check_secrets, check_settings, check_upgrades
from .findings import Findings
from .live_state import LiveState, read_state
from .page import render_page
from .report import cells_of, result_of, summary_of
from .reviews import Reviews, review_all

_SECRET_KEYS = ("password", "bearerToken", "azureServicePrincipalClientSecret")


@dataclass(frozen=True, kw_only=True, repr=False)
class DiagnosisInfoOptions(Namespaced):
    applications: list[str] | None = option(
        "Only these Applications, each as C(name) or C(namespace/name). The instance itself is always checked."
    )
    selector: str | None = option(
        "Only Applications whose labels match, such as C(env=pro,tier in (web,api)). At least one must."
    )
    ignore: list[str] | None = option("The ids of findings to leave out.")
    contact_clusters: bool = option(
        "Whether to ask each registered cluster that has Applications what Argo CD may do there, with Argo CD's "
        "stored credentials. A credential plugin is never run.",
        default=True,
    )
    expiring_within: int | None = option(
        "Report tokens and certificates that end within this many seconds.",
        "If omitted, 30 days or the last quarter of the lifetime, whichever is shorter.",
    )
    version: str | None = option(
        "The instance's release of Argo CD, such as V(v2.14.21). If omitted, the tag of the controller's image.",
        "State it where the image is named by its digest, as under an operator. Upgrade notes are checked only if the "
        "release is known.",
    )
    fail_on: Literal["error", "warning", "info", "never"] = option(
        "Fail if there is a finding of this severity or a worse one.", default="never"
    )
    report: str | None = option(
        "A file to write the diagnosis to, as one self-contained HTML page.",
        "Writing it does not count as a change. Check mode does not write it.",
    )


def check_options(options: DiagnosisInfoOptions) -> None:
    if options.selector is not None:
        parse_selector(options.selector)
    if options.applications == []:
        raise InvalidInput("'applications' is empty. Omit it to diagnose all.")
    if (options.expiring_within or 0) < 0:
        raise InvalidInput("'expiring_within' cannot be negative.")
    if options.version is not None and (parse_release(options.version) or ()) < (2,):
        raise InvalidInput(
            "'version' is not a release of Argo CD. Give Argo CD's own, like v2.14.21, not the operator's."
        )
    if options.report == "":
        raise InvalidInput("'report' is empty. Give a file's path, or omit it.")
    for finding_id in options.ignore or ():
        if finding_id not in CATALOG:
            raise InvalidInput(f"'ignore': no finding has the id '{finding_id}'. {suggestion(finding_id, CATALOG)}")


def diagnose(session: Session, options: DiagnosisInfoOptions) -> Object:
    if options.report is not None:
        require_jinja()
    namespace = find_namespace(session, options.namespace)
    if namespace is None:
        raise Failure(
            f"{session.client.endpoint} has no Argo CD instance. Check the context, or give the 'namespace' "
            "in which there should be one."
        )
    now, release = datetime.now(timezone.utc), parse_release(options.version or "")
    live = LiveState(namespace, session.client.endpoint.server, now, release)
    found = Findings(now, options.expiring_within)
    read_state(session, live, found, options.applications, options.selector)
    _run_checks(live, found, review_all(session, live, found, contact=options.contact_clusters))

    # Only quoted messages are searched for stored secrets: a password such as "argocd" would shred every task.
    # All are hidden in one pass, since a secret that is half masked would not be found again.
    quoting = Masker({*_stored_secrets(live), *session.runtime.secrets})
    for finding in found.all:
        finding.message = quoting.value(finding.message)
    result = result_of(live, found, ignore=options.ignore or ())
    if options.report is not None:
        result["report"] = session.runtime.path(options.report)
        shown = Masker(session.runtime.secrets).value({**result, "cells": cells_of(live)})
        if session.check_mode:
            session.warn(f"In check mode, {result['report']} is not written.")
        else:
            write_page(result["report"], render_page(shown, live.hub_server, live.now))
    result["summary"] = summary_of(result)
    _fail_on(options.fail_on, result)
    return result


def _run_checks(live: LiveState, found: Findings, reviews: Reviews) -> None:
    checks: tuple[Callable[[LiveState, Findings], None], ...] = (
        *(check_operator, check_instance, check_settings, check_secrets, check_repositories, check_projects),
        *(partial(one, reviews=reviews) for one in (check_clusters, check_scope, check_rights)),
        # The messages come last, since each is matched with the findings that explain it.
        *(check_applications, check_tracking, check_upgrades, check_messages),
    )
    for check in checks:
        with found.examining(f"Namespace {live.namespace}"):
            check(live, found)


def _stored_secrets(live: LiveState) -> Iterator[str]:
    logins = [live.config_of(cluster) for cluster in live.clusters or ()]
    secrets = (live.secrets or {}).values()
    logins += [decoded(secret) for secret in secrets if SECRET_TYPE in secret["metadata"].get("labels", ())]
    return (login[key] for login in logins for key in _SECRET_KEYS if login.get(key))


def _fail_on(severity: str, result: Object) -> None:
    grave = SEVERITIES[: SEVERITIES.index(severity) + 1] if severity in SEVERITIES else ()
    if any(result["counts"][name] for name in grave):
        raise Failure("\n".join(result["summary"]), **result)
