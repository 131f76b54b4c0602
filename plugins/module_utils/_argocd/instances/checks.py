"""The spec of an ArgoCD resource, checked for what the operator would ignore, misread or stop at."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._kube.errors import InvalidInput, listing
from ..._kube.objects import Object, clone, dig
from ..._operator.generated_settings import TEXT_FIELDS, field_settings, uses_openshift_login
from ..._operator.retired_fields import drop_retired
from ..access.policy import parse_policy
from ..config.checks import check_setting_key, clean_setting, clean_settings, doubts
from ..shapes import text_at

_IMAGE_SECTIONS = ((), ("repo",), ("redis",), ("applicationSet",), ("notifications",), ("sso", "dex"))
_MAPS = ("server", "controller", "repo", "sso", "rbac", "extraConfig", "cmdParams", "resourceIgnoreDifferences")
_REFERENCE = re.compile(r"(?P<name>[^@]+?)(?::(?P<tag>[^/:@]+))?(?:@(?P<digest>.+))?")
_CONSUMED_PARAMETERS = ("controller.resource.health.persist", "controller.profile.enabled", "server.profile.enabled")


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
