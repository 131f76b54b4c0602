"""The ConfigMaps and Secrets that the operator keeps."""

from __future__ import annotations

import base64
import secrets

import bcrypt
import yaml

from ..api import Json
from ..reader import decoded
from ..values import now
from .instance import Instance
from .objects import create_once

# Made up: the real operator ships the keys of the large Git hosts.
DEFAULT_KNOWN_HOSTS = "github.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n"
_TEXTS = {
    "application.instanceLabelKey": ("applicationInstanceLabelKey", "app.kubernetes.io/instance"),
    "resource.exclusions": ("resourceExclusions", "- apiGroups: ['']\n  kinds: [Endpoints]\n"),
    "resource.inclusions": ("resourceInclusions", ""),
    "oidc.config": ("oidcConfig", ""),
    "kustomize.buildOptions": ("kustomizeBuildOptions", ""),
    "ga.trackingid": ("gaTrackingID", ""),
    "help.chatUrl": ("helpChatURL", ""),
    "help.chatText": ("helpChatText", ""),
}
_FLAGS = {
    "statusbadge.enabled": "statusBadgeEnabled",
    "users.anonymous.enabled": "usersAnonymousEnabled",
    "ga.anonymizeusers": "gaAnonymizeUsers",
}
_RBAC = {
    "policy.csv": ("policy", ""),
    "policy.default": ("defaultPolicy", "role:readonly"),
    "scopes": ("scopes", "[groups]"),
    "policy.matchMode": ("policyMatcherMode", None),
}


def encoded(data: dict[str, str]) -> dict[str, str]:
    return {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}


def reconcile_secrets(instance: Instance) -> None:
    password = {"admin.password": secrets.token_hex(16)}
    plain = create_once(instance.api, instance.child("v1/Secret", f"{instance.name}-cluster", data=encoded(password)))
    secret = create_once(instance.api, instance.child("v1/Secret", "argocd-secret"))
    data = secret.get("data") or {}
    if "admin.password" not in data:
        hashed = bcrypt.hashpw(decoded(plain)["admin.password"].strip("\n").encode(), bcrypt.gensalt(4)).decode()
        key = encoded({"server.secretkey": secrets.token_hex(10)})
        admin = encoded({"admin.password": hashed, "admin.passwordMtime": now()})
        instance.api.replace({**secret, "data": {**key, **data, **admin}})


def reconcile_config_maps(instance: Instance, host: str) -> None:
    _config_map(instance, "argocd-cm", _argocd_cm(instance, host), exact=True)
    parameters = {"controller.resource.health.persist": "true", **instance.spec("cmdParams", {})}
    _config_map(instance, "argocd-cmd-params-cm", parameters, exact=True)

    stated = {key: instance.spec(f"rbac.{field}") for key, (field, _default) in _RBAC.items()}
    defaults = {key: default for key, (_field, default) in _RBAC.items() if default is not None}
    _config_map(instance, "argocd-rbac-cm", {key: text for key, text in stated.items() if text is not None}, defaults)

    hosts = "" if instance.spec("initialSSHKnownHosts.excludedefaulthosts") else DEFAULT_KNOWN_HOSTS
    hosts += instance.spec("initialSSHKnownHosts.keys", "")
    _config_map(instance, "argocd-ssh-known-hosts-cm", {}, {"ssh_known_hosts": hosts})
    _config_map(instance, "argocd-tls-certs-cm", {}, instance.spec("tls.initialCerts"))
    _config_map(instance, "argocd-gpg-keys-cm", {})


def _config_map(instance: Instance, name: str, forced: Json, initial: Json | None = None, exact: bool = False) -> None:
    fresh = instance.child("v1/ConfigMap", name, data={**(initial or {}), **forced})
    current = create_once(instance.api, fresh)
    data = forced if exact else {**current.get("data", {}), **forced}
    metadata = {**current["metadata"], "ownerReferences": fresh["metadata"]["ownerReferences"]}
    if (data, metadata) != (current.get("data", {}), current["metadata"]):
        instance.api.replace({**current, "metadata": metadata, "data": data})


def _argocd_cm(instance: Instance, host: str) -> Json:
    data = {key: instance.spec(field) or default for key, (field, default) in _TEXTS.items()}
    data.update({key: "true" if instance.spec(field) else "false" for key, field in _FLAGS.items()})
    method = instance.spec("resourceTrackingMethod")
    data["application.resourceTrackingMethod"] = method if method in ("label", "annotation+label") else "annotation"
    data["admin.enabled"] = "false" if instance.spec("disableAdmin") else "true"
    data["url"] = f"https://{host}"
    data["server.rbac.disableApplicationFineGrainedRBACInheritance"] = "false"
    optional = {
        "ui.bannercontent": "banner.content",
        "dex.config": "sso.dex.config",
        "installationID": "installationID",
    }
    data.update({key: instance.spec(field) for key, field in optional.items() if instance.spec(field)})
    data.update(_customizations(instance))
    data.update({f"accounts.{user['name']}": "apiKey" for user in instance.spec("localUsers", [])})
    data.update(instance.spec("extraConfig", {}))
    if instance.spec("sso.dex.openShiftOAuth"):
        config = {"redirectURI": f"https://{host}/api/dex/callback", "groups": instance.spec("sso.dex.groups", [])}
        data["dex.config"] = yaml.safe_dump(
            {"connectors": [{"type": "openshift", "id": "openshift", "config": config}]}
        )
    return data


def _customizations(instance: Instance) -> Json:
    def key(kind: str, item: Json) -> str:
        return f"resource.customizations.{kind}." + "_".join(filter(None, (item.get("group"), item.get("kind"))))

    def ignored(rules: Json) -> str:
        names = ("jqPathExpressions", "jsonPointers", "managedFieldsManagers")
        return yaml.safe_dump({name.lower(): rules.get(name, []) for name in names})

    data = {key("health", item): item.get("check", "") for item in instance.spec("resourceHealthChecks", [])}
    data.update({key("actions", item): item.get("action", "") for item in instance.spec("resourceActions", [])})
    for item in instance.spec("resourceIgnoreDifferences.resourceIdentifiers", []):
        data[key("ignoreDifferences", item)] = ignored(item.get("customization", {}))
    if for_all := instance.spec("resourceIgnoreDifferences.all"):
        data["resource.customizations.ignoreDifferences.all"] = ignored(for_all)
    return data
