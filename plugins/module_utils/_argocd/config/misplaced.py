"""Keys that belong to Argo CD's other ConfigMaps and Secrets. In argocd-cm, nothing reads them."""

from __future__ import annotations

import re

from ..kinds import ARGOCD_SECRET, PARAMETERS_MAP, RBAC_MAP

# By prefix, so that a later release's parameters are known too. argocd-cm has a few keys under `server.` of its own.
_PARAMETER = (
    r"application\.namespaces|(?:repo|commit)\.server|log\.format\.timestamp"
    r"|(?:(?:applicationset|notifications)?controller|(?:repo|commit|dex)server|hydrator|otlp|redis)\..+"
    r"|server\.(?:api|app|basehref|connection|content|default|dex|disable|enable|glob|grpc|http|insecure|k8s|k8sclient"
    r"|listen|log|login|metrics|oidc|profile|repo|rootpath|staticassets|sync|tls|webhook|x)(?:\..+)?"
)
_OPERATOR_FIELDS = {
    "application.namespaces": "spec.sourceNamespaces",
    "applicationsetcontroller.namespaces": "spec.applicationSet.sourceNamespaces",
    "server.insecure": "spec.server.insecure",
    "controller.status.processors": "spec.controller.processors.status",
    "controller.operation.processors": "spec.controller.processors.operation",
    "controller.resource.health.persist": "spec.cmdParams",
}
_HOMES = (
    (r"policy\.(?:.*csv|default|matchMode)|scopes", RBAC_MAP, "Use gitops.argocd.user_rbac."),
    (r"(?:admin|accounts\.[^.]+)\.(?:password|passwordMtime|tokens)", ARGOCD_SECRET, "Use gitops.argocd.account."),
    (
        r"server\.secretkey|tls\.(?:crt|key)|webhook\.\w+\.(?:secret|uuid|username|password)",
        ARGOCD_SECRET,
        "Put it in that Secret, since anyone who reads ConfigMaps would see it here.",
    ),
    (r"(?:oidc|dex)\..*clientSecret", "a Secret", "Put it in 'sso_secrets', and refer to it as $argocd-sso:KEY."),
    (r"ssh_known_hosts", "argocd-ssh-known-hosts-cm", "Use gitops.argocd.trust."),
    (
        r"(?:service|template|trigger)\..+|subscriptions|defaultTriggers",
        "argocd-notifications-cm",
        "Set it there, or under an operator in the NotificationsConfiguration.",
    ),
)


def right_place(key: str) -> tuple[str, str] | None:
    """Where a key belongs and how to set it there. None if it may be a key of argocd-cm."""
    if re.fullmatch(_PARAMETER, key):
        field = _OPERATOR_FIELDS.get(key, "the component's 'env' or 'extraCommandArgs'")
        advice = f"Set it there and restart Argo CD. Under an operator, set {field} with gitops.argocd.instance."
        return PARAMETERS_MAP, advice
    return next(((home, advice) for pattern, home, advice in _HOMES if re.fullmatch(pattern, key)), None)
