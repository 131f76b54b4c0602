"""The module `instance`: the ArgoCD resource, from which an operator runs Argo CD."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..._base.errors import Conflict, Failure, Forbidden, InvalidInput, MissingPrerequisite, listing
from ..._base.fields import Object, dig
from ..._base.files import clean_pem
from ..._base.keys import clean_certificates, clean_private_key
from ..._base.problems import Problems
from ..._instance.discovery import find_argocd, find_namespace
from ..._instance.installation import find_occupant, read_settings, second_instance
from ..._instance.olm.environment import (
    DISABLE_DEFAULT,
    disables_default_instance,
    is_cluster_scoped,
    keeps_default_instance,
)
from ..._instance.olm.presence import why_no_operator_runs
from ..._instance.operator.effects import MAX_NAME, read_workloads, wait_for_instance
from ..._instance.operator.flavors import (
    DEFAULT_INSTANCE,
    DEFAULT_REF,
    RED_HAT,
    flavor_of,
    platform_flavor,
    visible_subscription,
)
from ..._instance.operator.removal import remove_instance
from ..._instance.sso import check_sso_secrets, warn_of_client_secrets, write_sso_secrets
from ..._kube.goals import Resource, differs
from ..._kube.kinds import CONFIG_MAP, ROUTE, SECRET
from ..._kube.merge import merge
from ..._kube.names import check_name
from ..._kube.objects import Ref, encoded
from ..._kube.reconcile import ensure_namespace, needs_write, reconcile, write
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.argocd_resource import RULES, check_whole, clean_spec
from ..._model.kinds import ARGOCD, SETTINGS_MAP
from ..._model.operator_settings import RBAC_FIELDS, TEXT_FIELDS, expected_settings, uses_openshift_login
from ..._model.settings import LABEL_KEY, TRACKING_METHOD, moot_label_key, runs_dex
from ..._task.options import Guarded, Namespaced, Options, Stateful, Waiting, option

_DEFAULT_NAME = "argocd"
# The sections of the default instance in which Red Hat's operator keeps `resources`.
_OPTIONAL_SECTIONS = (("applicationSet",), ("sso", "dex"))
_WITH_RESOURCES = (*_OPTIONAL_SECTIONS, ("controller",), ("grafana",), ("ha",), ("redis",), ("repo",), ("server",))


@dataclass(frozen=True, kw_only=True, repr=False)
class TlsSecretOptions(Options):
    name: str = option("The Secret's name.", required=True)
    certificate: str = option("The certificate and its chain, as PEM text.", required=True)
    key: str = option("The private key, as PEM text.", required=True, no_log=True)


@dataclass(frozen=True, kw_only=True, repr=False)
class InstanceOptions(Guarded, Waiting, Stateful, Namespaced):
    name: str | None = option("The ArgoCD resource. If omitted, the namespace's only one, else C(argocd).")
    spec: Object | None = option(
        "Fields of the ArgoCD resource, under the operator's own names. V(null) removes one.",
        "Fields that hold YAML as text, such as C(oidcConfig) and C(resourceExclusions), also take a map or a list.",
        "An C(image) with a tag or digest is split into C(image) and C(version).",
        "Stating one of C(sso) and C(oidcConfig) removes the other.",
    )
    strategy: Literal["apply", "merge", "replace"] = option(
        "How the stated fields combine with the stored ones. Lists are always replaced whole.",
        default="merge",
        meanings={
            "apply": "A field that an earlier run wrote and this one omits is removed. Fields that others set stay.",
            "merge": "Only the named fields change.",
            "replace": "The spec becomes exactly what is stated, without what other modules wrote to "
            "C(extraConfig) and C(rbac).",
        },
    )
    sso_secrets: Object | None = option(
        "Keys for the Secret C(argocd-sso), which C(oidcConfig) and Dex's C(config) refer to as C($argocd-sso:KEY). "
        "V(null) removes one.",
        no_log=True,
    )
    tls_secrets: list[TlsSecretOptions] | None = option(
        "TLS Secrets to write in the instance's namespace, for a Route or an Ingress to name.", no_log=False
    )
    wait: bool = option(
        "Wait until settings, workloads, Route and Ingress show the spec, and the instance is available.", default=True
    )


def check_instance(options: InstanceOptions) -> None:
    with Problems() as problems:
        if options.name is not None:
            problems.check(check_name, options.name)
        if options.state == "absent":
            return
        if options.strategy == "replace" and options.spec is None:
            problems.add("'strategy: replace' without 'spec' would empty the instance's spec. State 'spec'.")
        problems.check(clean_spec, options.spec)
        problems.check(check_sso_secrets, options.sso_secrets)
        for item in options.tls_secrets or []:
            problems.check(_tls_content, item)


def ensure_instance(session: Session, options: InstanceOptions) -> Object:
    deadline = Deadline(options.wait_timeout)
    namespace = find_namespace(session, options.namespace)
    if options.state == "absent":
        argocd = _existing(session, namespace, options.name) if namespace else None
        if argocd:
            remove_instance(session, argocd, deadline if options.wait else None)
        return {"resource": None}

    spec, warnings = clean_spec(options.spec)
    subscription = visible_subscription(session)
    flavor = flavor_of(subscription) if subscription else platform_flavor(session)
    namespace = namespace or flavor.instance_namespace
    argocd = _existing(session, namespace, options.name)
    ref = ARGOCD.ref_of(argocd) if argocd else _new_ref(session, namespace, options.name, subscription)
    current = argocd or _wait_until_writable(session, ref, subscription, deadline)
    _check_fit(session, ref, spec, subscription)
    for warning in warnings:
        session.warn(warning)

    is_default = ref == DEFAULT_REF and keeps_default_instance(subscription)
    if is_default:
        _check_default_instance(spec)
    keeps_resources = (_keep_resources,) if is_default and options.strategy == "replace" else ()
    adjust = (_clear_rbac, *keeps_resources, _check_merged)
    goal = Resource(ref, {"spec": spec}, strategy=options.strategy, rules=RULES, adjust=adjust)
    warn_of_client_secrets(session, namespace, expected_settings(spec), options.sso_secrets)
    if options.sso_secrets or options.tls_secrets or argocd is None:
        _validate(session, goal, current)
        session.permits(ref, current, goal.wanted(current), RULES)
        _write_prerequisites(session, namespace, options)
    is_awaited = options.wait and spec and not session.check_mode
    workloads = read_workloads(session, ref) if is_awaited and differs(current, goal.wanted(current), RULES) else {}
    change = reconcile(session, goal, {ref: current} if current else None)
    resource, seen = wait_for_instance(session, change, deadline, workloads) if options.wait else (change.after, None)
    settings = read_settings(session, namespace) if seen is None else seen
    _warn_of_moot_fields(session, change, spec, settings)
    url = _url(change.after or {}, settings)
    return {"resource": resource, "name": ref.name, "namespace": namespace, **url}


def _existing(session: Session, namespace: str, name: str | None) -> Object | None:
    return session.client.get(ARGOCD.ref(name, namespace)) if name else find_argocd(session, namespace)


def _new_ref(session: Session, namespace: str, name: str | None, subscription: Object | None) -> Ref:
    """The address for an instance that does not exist yet."""
    others = [ARGOCD.ref_of(item) for item in session.client.list(ARGOCD, namespace, metadata_only=True)]
    # On a blank cluster, check mode assumes that an earlier task brings the platform's operator.
    assumed = session.check_mode and subscription is None and platform_flavor(session) == RED_HAT
    has_default = namespace == DEFAULT_INSTANCE and keeps_default_instance(subscription)
    is_default = has_default or (namespace == DEFAULT_INSTANCE and assumed)
    ref = ARGOCD.ref(
        name or (others[0].name if others else DEFAULT_INSTANCE if is_default else _DEFAULT_NAME), namespace
    )
    if neighbours := [other for other in (*others, *([DEFAULT_REF] if has_default else [])) if other != ref]:
        raise Failure(
            f"{ref} cannot share its namespace with {listing(dict.fromkeys(neighbours))}, since both would own "
            f"{SETTINGS_MAP}. Omit 'name' to adopt that instance, or choose another namespace."
        )
    if ref == DEFAULT_REF and subscription and disables_default_instance(subscription):
        raise Failure(f"With {DISABLE_DEFAULT}, the operator deletes {ref} whoever creates it. Choose another name.")
    if len(ref.name) > MAX_NAME:
        raise Failure(f"The name of {ref} is too long for the objects named after it. Use at most {MAX_NAME} letters.")
    if not others and (occupant := find_occupant(session, namespace)) and occupant.helm_release:
        raise second_instance(occupant, str(ref))
    settings_map = session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace))
    if settings_map and not dig(settings_map, "metadata", "ownerReferences"):
        raise Failure(
            f"The namespace '{namespace}' holds an Argo CD that no operator manages, and {ref} would overwrite its "
            "settings. Use gitops.argocd.extra_config and upstream_install for it, or choose another namespace."
        )
    return ref


def _wait_until_writable(session: Session, ref: Ref, subscription: Object | None, deadline: Deadline) -> Object | None:
    """Returns the instance if the operator creates it by itself."""
    created = None

    def pending() -> str | None:
        nonlocal created
        if not session.client.serves(ARGOCD):
            if subscription is None:
                raise Failure(
                    f"{session.client.endpoint} has no Argo CD operator. Install one with gitops.argocd.subscription."
                )
            return _unless_no_operator_runs(session, "OLM to install the operator and its ArgoCD CRD")
        # Creating it first would leave it without Red Hat's Route, login and roles.
        if ref == DEFAULT_REF and keeps_default_instance(subscription) and not (created := session.client.get(ref)):
            return _unless_no_operator_runs(session, f"Red Hat's operator to create {ref}")
        return None

    wait_until(session, deadline, pending)
    return created


def _unless_no_operator_runs(session: Session, reason: str) -> str:
    if cause := why_no_operator_runs(session):
        raise Failure(f"No Argo CD operator runs. {cause}, and run again.")
    return reason


def _check_fit(session: Session, ref: Ref, spec: Object, subscription: Object | None) -> None:
    """Fields that have no effect on this cluster or under this operator."""
    if dig(spec, "server", "route", "enabled") and not session.client.serves(ROUTE):
        problem = f"{session.client.endpoint} has no Routes, so the operator would ignore spec.server.route"
        if not session.check_mode or session.client.serves(ARGOCD):
            raise Failure(f"{problem}. Use spec.server.ingress.")
        session.warn(f"{problem}. Unless an earlier step brings them, a real run fails.")
    if uses_openshift_login(spec) and platform_flavor(session) != RED_HAT and session.client.serves(ARGOCD):
        raise Failure(
            f"{session.client.endpoint} is not OpenShift, so openShiftOAuth cannot work. Use spec.oidcConfig."
        )
    if dig(spec, "prometheus", "enabled") and not session.client.served("monitoring.coreos.com/v1"):
        session.warn("The cluster has no Prometheus operator, so spec.prometheus creates no ServiceMonitors.")
    if spec.get("sourceNamespaces") and subscription and is_cluster_scoped(subscription, ref.namespace or "") is False:
        session.warn(f"The operator ignores spec.sourceNamespaces until {ref} is cluster-scoped: see 'cluster_scoped'.")


def _check_default_instance(spec: Object) -> None:
    if spec.get("nodePlacement"):
        raise Failure(
            f"Red Hat's operator overwrites spec.nodePlacement of {DEFAULT_REF}. Set nodeSelector and tolerations on "
            "the GitopsService 'cluster', or use an instance of your own."
        )
    for path in _WITH_RESOURCES:
        section = dig(spec, *path)
        is_dropped = path[0] in spec and section is None and path not in _OPTIONAL_SECTIONS
        if is_dropped or (section and section.get("resources", {}) is None):
            raise Failure(
                f"Red Hat's operator puts spec.{'.'.join(path)}.resources back into {DEFAULT_REF} whenever they are "
                "missing. State the values that you want, or use an instance of your own."
            )


def _keep_resources(current: Object | None, wanted: Object) -> None:
    """Red Hat's operator would put them back, so that each run changed the instance again."""
    for path in _WITH_RESOURCES:
        section, stored = dig(wanted, "spec", *path), dig(current, "spec", *path, "resources")
        if stored is None or (section is None and path in _OPTIONAL_SECTIONS):
            continue
        if section is None:
            section = wanted["spec"][path[0]] = {"enabled": False} if path[0] in ("grafana", "ha") else {}
        section.setdefault("resources", stored)


def _check_merged(current: Object | None, wanted: Object) -> None:
    before, spec = dig(current, "spec", default={}), wanted.get("spec") or {}
    check_whole(spec)
    if _has_idle_dex_config(spec) and not _has_idle_dex_config(before):
        raise InvalidInput(
            "The operator runs Dex only for spec.sso, so nobody could log in through 'dex.config' in spec.extraConfig. "
            "Move it to spec.sso.dex.config, with 'provider: dex', or set it to null."
        )


def _has_idle_dex_config(spec: Object) -> bool:
    has_oidc = expected_settings(spec).get("oidc.config")
    return bool(dig(spec, "extraConfig", "dex.config")) and not runs_dex(spec) and not has_oidc


def _clear_rbac(current: Object | None, wanted: Object) -> None:
    """The operator leaves a key in argocd-rbac-cm when its field goes, and with it the rights that it grants."""
    for field in dig(current, "spec", "rbac", default={}):
        if field in RBAC_FIELDS.values() and dig(wanted, "spec", "rbac", field) is None:
            merge(wanted, {"spec": {"rbac": {field: ""}}})


def _validate(session: Session, goal: Resource, current: Object | None) -> None:
    """A dry run, so that a typo in the spec fails before the namespace and the Secrets are written."""
    wanted = goal.wanted(current)
    try:
        if needs_write(session, goal, current, wanted) and current is None:
            write(session.client, goal.ref, None, wanted, dry_run=True)
    except (MissingPrerequisite, Conflict, Forbidden):
        return


def _write_prerequisites(session: Session, namespace: str, options: InstanceOptions) -> None:
    ensure_namespace(session, namespace)
    write_sso_secrets(session, namespace, options.sso_secrets)
    for item in options.tls_secrets or []:
        reconcile(session, Resource(SECRET.ref(item.name, namespace), _tls_content(item)))


def _tls_content(secret: TlsSecretOptions) -> Object:
    name = check_name(secret.name, "tls_secrets: name")
    of_certificate, of_key = f"The certificate of {name}", f"The key of {name}"
    clean_certificates(secret.certificate, of_certificate)
    clean_private_key(secret.key, of_key)
    # Whole, with any text that stands between the blocks.
    data = {"tls.crt": clean_pem(secret.certificate, of_certificate), "tls.key": clean_pem(secret.key, of_key)}
    return {"type": "kubernetes.io/tls", "data": encoded(data)}


def _warn_of_moot_fields(session: Session, change: Change, stated: Object, settings: Mapping[str, str]) -> None:
    spec = dig(change.after, "spec", default={})
    extra = spec.get("extraConfig") or {}
    for field, key in TEXT_FIELDS.items():
        if stated.get(field) and extra.get(key, stated[field]) != stated[field]:
            session.warn(f"spec.{field} of {change.ref} has no effect while spec.extraConfig has '{key}'.")
    if expected_settings(stated).get(LABEL_KEY):
        for warning in moot_label_key(expected_settings(spec).get(TRACKING_METHOD) or settings.get(TRACKING_METHOD)):
            session.warn(warning)
    for path in (("initialSSHKnownHosts", "keys"), ("tls", "initialCerts")):
        if change.before and dig(stated, *path) and dig(stated, *path) != dig(change.before, "spec", *path):
            session.warn(f"spec.{'.'.join(path)} counts only when an instance is created. Use gitops.argocd.trust.")
    server = spec.get("server") or {}
    has_address = server.get("host") or dig(server, "route", "enabled") or "url" in extra
    if (stated.get("sso") or stated.get("oidcConfig")) and not has_address:
        session.warn(f"{change.ref} has no public address for logins to return to. Set spec.server.host.")


def _url(argocd: Object, settings: Mapping[str, str]) -> Object:
    spec = argocd.get("spec") or {}
    host = dig(spec, "server", "host")
    url = dig(spec, "extraConfig", "url") or (f"https://{host}" if host else settings.get("url"))
    path = "/api/dex/callback" if spec.get("sso") else "/auth/callback"
    return {"url": url, "redirect_uri": url and url.rstrip("/") + path}
