"""Fields of the ArgoCD resource that the operator has dropped or silently ignores."""

from __future__ import annotations

from typing import Any

from .._kube.errors import InvalidInput
from .._kube.objects import Object, dig

_KEYCLOAK = "Run Keycloak on its own, and name it as the issuer in spec.oidcConfig"
_PROMETHEUS = "The operator only creates ServiceMonitors, with prometheus.enabled; run Prometheus on its own"
_RETIRED = {
    "grafana": "Run Grafana on its own, and set prometheus.enabled for the metrics",
    "initialRepositories": "Use gitops.argocd.repository",
    "repositories": "Use gitops.argocd.repository",
    "repositoryCredentials": "Use gitops.argocd.repository with 'template: true'",
    "dex": "Move it to spec.sso.dex, with 'provider: dex' in spec.sso",
    "resourceCustomizations": "Use spec.resourceHealthChecks, resourceIgnoreDifferences and resourceActions, or move "
    "the text as it is to the key 'resource.customizations' of spec.extraConfig",
    "configManagementPlugins": "Run each plugin as a sidecar, in spec.repo.sidecarContainers",
    "ingress": "Move it to spec.server.ingress",
    "sso.keycloak": _KEYCLOAK,
    "sso.image": "Move it to spec.sso.dex.image",
    "sso.version": "Move it to spec.sso.dex.version",
    "sso.resources": "Move it to spec.sso.dex.resources",
    "sso.verifyTLS": _KEYCLOAK,
    "prometheus.host": _PROMETHEUS,
    "prometheus.size": _PROMETHEUS,
    "prometheus.route": _PROMETHEUS,
    "prometheus.ingress": _PROMETHEUS,
}
_SWITCHED = ("grafana", "ingress", "prometheus.route", "prometheus.ingress")


def drop_retired(spec: Object) -> list[str]:
    """Raises for those that are switched on. Takes out those that are off, and returns a warning for them."""
    errors, dropped = [], []
    if str(dig(spec, "sso", "provider")).lower() == "keycloak" and dig(spec, "sso", "keycloak") is None:
        errors.append(f"The operator has dropped the SSO provider keycloak. {_KEYCLOAK}.")
    for path, advice in _RETIRED.items():
        *parents, name = path.split(".")
        value = dig(spec, *parents, name)
        if value is None:
            continue
        if _is_on(path, value, spec):
            errors.append(f"The operator ignores or has dropped spec.{path}. {advice}.")
        else:
            del dig(spec, *parents)[name]
            dropped.append(f"spec.{path}")
    if errors:
        raise InvalidInput(" ".join(errors))
    if not dropped:
        return []
    return [f"Left out, since the operator ignores or has dropped them: {', '.join(dropped)}. Remove them."]


def _is_on(path: str, value: Any, spec: Object) -> bool:
    if path in _SWITCHED and isinstance(value, dict):
        return bool(value.get("enabled"))
    if path == "dex" and isinstance(value, dict):
        return bool(value.get("openShiftOAuth") or value.get("config"))
    if path == "sso.keycloak":
        return bool(value) or str(dig(spec, "sso", "provider")).lower() == "keycloak"
    return bool(value)
