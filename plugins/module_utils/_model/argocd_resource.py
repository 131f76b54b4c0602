"""The ArgoCD resource: what the operator makes of its spec, and what it would ignore, misread or stop at.

The operator rewrites the spec when it adds its finalizer: empty values go, empty sections come, and quantities and
durations are respelt.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from .._base.errors import InvalidInput, listing
from .._base.fields import Object, clone, dig, text_at
from .._base.times import parse_duration
from .._kube.goals import Rules
from .operator_settings import TEXT_FIELDS, field_settings, uses_openshift_login
from .policy import parse_policy
from .settings import check_setting_key, clean_setting, clean_settings, doubts

_IMAGE_SECTIONS = ((), ("repo",), ("redis",), ("applicationSet",), ("notifications",), ("sso", "dex"))
_MAPS = ("server", "controller", "repo", "sso", "rbac", "extraConfig", "cmdParams", "resourceIgnoreDifferences")
_REFERENCE = re.compile(r"(?P<name>[^@]+?)(?::(?P<tag>[^/:@]+))?(?:@(?P<digest>.+))?")
_CONSUMED_PARAMETERS = ("controller.resource.health.persist", "controller.profile.enabled", "server.profile.enabled")

# Where false, 0, "" or {} is not the same as nothing.
_MEANINGFUL = re.compile(
    r"(controller|server|repo|redis|applicationSet|networkPolicy)\.enabled|(server|repo|notifications)\.replicas"
    r"|applicationSet|sso|repo\.(execTimeout|systemCATrust)|rbac\.\w+|argoCDAgent\..*"
    r"|(localUsers)\.(enabled|apiKey|autoRenewToken)|.*\.(volumes\.\w+|securityContext\..*|optional|tolerationSeconds)"
)
_TEXT_MAPS = ("extraConfig", "cmdParams", "annotations", "labels", "nodeSelector", "initialCerts")
_QUANTITY = re.compile(r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)([KMGTPE]i|[numkMGTPE]?)")
_SCALES = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate(("n", "u", "m", "", *"kMGTPE"), start=-3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", start=1)},
}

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


def clean_spec(given: Object | None) -> tuple[Object, list[str]]:
    """The spec to write, and warnings."""
    spec: Object = clone(given or {})
    if "spec" in spec or "apiVersion" in spec:
        raise InvalidInput("'spec' takes what stands under spec in a manifest, not the whole manifest.")
    _check_shapes(spec)
    warnings = drop_retired(spec)
    for path in _IMAGE_SECTIONS:
        _split_image(dig(spec, *path), ".".join(("spec", *path)))
    _clean_settings(spec)
    parse_policy(text_at(spec, "rbac", "policy"))
    if spec.get("sso") and spec.get("oidcConfig"):
        raise InvalidInput("spec.sso and spec.oidcConfig cannot both be set. Keep one.")
    return spec, [*warnings, *doubts(spec.get("extraConfig") or {}), *_ignored(spec)]


def check_whole(spec: Object) -> None:
    """For the stated fields merged with the stored ones. Either fault stops all reconciliation."""
    sso = spec.get("sso")
    if sso is not None:
        if dig(sso, "keycloak") is not None or str(sso.get("provider")).lower() == "keycloak":
            raise InvalidInput(
                "The operator has dropped Keycloak, and stops at the spec.sso that has it. "
                "Name Keycloak as the issuer in spec.oidcConfig, or set spec.sso to null."
            )
        if str(sso.get("provider")).lower() != "dex" or not (uses_openshift_login(spec) or dig(sso, "dex", "config")):
            raise InvalidInput(
                "spec.sso needs 'provider: dex', and 'openShiftOAuth: true' or a 'config' under 'dex'. "
                "To switch SSO off, set spec.sso to null."
            )
    if spec.get("aggregatedClusterRoles") and spec.get("defaultClusterScopedRoleDisabled"):
        raise InvalidInput("spec.aggregatedClusterRoles and defaultClusterScopedRoleDisabled exclude each other.")


def _check_shapes(spec: Object) -> None:
    """Only what is read here before the server has validated it."""
    for name in _MAPS:
        if not isinstance(spec.get(name), (dict, type(None))):
            raise InvalidInput(f"spec.{name} must be a map.")
    for path in (("resourceHealthChecks",), ("resourceActions",), ("resourceIgnoreDifferences", "resourceIdentifiers")):
        items = dig(spec, *path, default=[])
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise InvalidInput(f"spec.{'.'.join(path)} must be a list of maps.")


def _split_image(section: object, where: str) -> None:
    """The operator appends a version to `image`, even to a whole reference."""
    if not isinstance(section, dict):
        return
    if isinstance(section.get("version"), (int, float)):
        raise InvalidInput(f"{where}.version was read as a number, which may not be what you wrote. Quote it.")
    match = _REFERENCE.fullmatch(section["image"]) if isinstance(section.get("image"), str) else None
    version = match and (match["digest"] or match["tag"])
    if match and version:
        if section.get("version") not in (None, version):
            raise InvalidInput(f"{where}.image already ends in a tag or digest, and 'version' names another. Keep one.")
        section.update(image=match["name"], version=version)


def _clean_settings(spec: Object) -> None:
    if spec.get("extraConfig"):
        spec["extraConfig"] = clean_settings(spec["extraConfig"], "spec.extraConfig")
    for field, key in TEXT_FIELDS.items():
        if spec.get(field) is not None:
            spec[field] = clean_setting(key, spec[field], f"spec.{field}")
    if (config := dig(spec, "sso", "dex", "config")) is not None:
        spec["sso"]["dex"]["config"] = clean_setting("dex.config", config, "spec.sso.dex.config")
    for key, value in field_settings(spec).items():
        check_setting_key(key, f"The customization '{key}'")
        if key.startswith("resource.customizations.actions."):
            clean_setting(key, value, f"spec.resourceActions for {key.split('.', 3)[3]}")


def _ignored(spec: Object) -> Iterator[str]:
    if dig(spec, "server", "autoscale", "enabled") and dig(spec, "server", "replicas"):
        yield "With autoscaling, the operator ignores spec.server.replicas. Use autoscale.hpa.minReplicas."
    parameters = [key for key, value in dig(spec, "cmdParams", default={}).items() if value is not None]
    if unread := [key for key in parameters if key not in _CONSUMED_PARAMETERS]:
        yield (
            f"The operator's workloads may not read {listing(unread)} from spec.cmdParams. "
            "Use the component's 'env' or 'extraCommandArgs'."
        )


def normal_spec(spec: Object) -> Object:
    return dict(_normal(spec, ""))


# The CRD refuses the two together.
RULES = Rules(
    switches=frozenset({"applicationSet", "sso"}),
    alternatives=((("spec",), ("sso", "oidcConfig")),),
    normal_spec=normal_spec,
)


def quantities(amounts: Any) -> Any:
    """The `limits` or `requests` of a container, as numbers."""
    return {name: _quantity(amount) for name, amount in amounts.items()} if isinstance(amounts, dict) else amounts


def _quantity(amount: Any) -> Any:
    match = _QUANTITY.fullmatch(str(amount))
    try:
        return Decimal(match[1]) * _SCALES[match[2]] if match else amount
    except InvalidOperation:
        return amount


def _normal(value: Any, path: str) -> Any:
    name = path.rpartition(".")[2]
    if isinstance(value, list):
        return [_normal(item, path) for item in value]
    if name in ("limits", "requests"):
        return quantities(value)
    if name == "appSync" and isinstance(value, str):
        with suppress(ValueError, OverflowError):
            return parse_duration(value).total_seconds()
    if not isinstance(value, dict) or name in _TEXT_MAPS:
        return value
    form = {}
    for key, item in value.items():
        below = f"{path}.{key}" if path else key
        if (normal := _normal(item, below)) or _MEANINGFUL.fullmatch(below):
            form[key] = normal
    return form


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
