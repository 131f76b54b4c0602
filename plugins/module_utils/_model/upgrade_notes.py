"""What later releases of Argo CD change, from upstream's upgrade notes, as far as a cluster's objects show it."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from typing import Any, NamedTuple

from .._base.errors import listing
from .._base.fields import Object, dig, maps_at, text_at, texts_at
from .._kube.objects import containers_of, decoded, env_of
from .kinds import APPLICATION_SET, LOCAL_NAME, LOCAL_SERVER, PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from .policy import DELETE_RESOURCE, UPDATE_RESOURCE, Policy
from .releases import Release, release_name
from .settings import LEGACY_REPOSITORIES, TRACKING_METHOD

# The last release whose notes are here.
NEWEST = (3, 5)

_INHERITANCE = "server.rbac.disableApplicationFineGrainedRBACInheritance"
_VERSION_LABEL = "argocd.argoproj.io/kubernetes-version"
_LISTED_BY_A_SET = 5000

# What the manifests of Argo CD 3 put in resource.exclusions.
_EXCLUDED = {
    "": ("Endpoints",),
    "discovery.k8s.io": ("EndpointSlice",),
    "coordination.k8s.io": ("Lease",),
    "certificates.k8s.io": ("CertificateSigningRequest",),
    "cert-manager.io": ("CertificateRequest",),
    "cilium.io": ("CiliumIdentity", "CiliumEndpoint", "CiliumEndpointSlice"),
    "wgpolicyk8s.io": ("PolicyReport", "ClusterPolicyReport"),
}
_NULL_IN_YAML = re.compile(r": +(?:null|~) *\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Installed:
    """An instance before its upgrade."""

    config_maps: Mapping[str, Object]
    applications: Sequence[Use]
    applicationsets: Sequence[Object]
    projects: Sequence[Object]
    repositories: Sequence[Object]
    workloads: Sequence[Object]

    def data(self, config_map: str) -> Mapping[str, str]:
        return dict(dig(self.config_maps, config_map, "data", default={}))

    @cached_property
    def settings(self) -> Mapping[str, str]:
        return self.data(SETTINGS_MAP)

    @cached_property
    def policy(self) -> Policy:
        roles = [role for project in self.projects for role in maps_at(project, "spec", "roles")]
        return Policy(self.data(RBAC_MAP), [line for role in roles for line in texts_at(role, "policies")])

    def having(self, trait: Trait) -> list[str]:
        return [f"Application {app.name}" for app in self.applications if trait in app.traits]

    def parameters(self, *endings: str) -> list[str]:
        stated = self.data(PARAMETERS_MAP).items()
        return [key for key, value in stated if key.endswith(endings) and value not in ("", "false")]

    def variables(self, *names: str) -> list[str]:
        values = ((name, dig(env_of(workload), name, "value")) for workload in self.workloads for name in names)
        return list(dict.fromkeys(name for name, value in values if value and value != "false"))


class Note(NamedTuple):
    id: str
    since: Release
    # Whether something stops working or is deleted, and not only behaves otherwise.
    breaks: bool
    # Completes "Argo CD 3.0 …".
    change: str
    fix: str
    # What it affects in an instance.
    affected: Callable[[Installed], Iterable[str]]


class Impact(NamedTuple):
    note: Note
    affected: list[str]

    @property
    def cause(self) -> str:
        release = release_name(self.note.since).removesuffix(".0")
        return f"Argo CD {release} {self.note.change}: {listing(self.affected, 5)}"


def impacts(installed: Installed, current: Release, target: Release | None = None) -> list[Impact]:
    """Of the releases after `current`, up to `target`. What breaks comes first."""
    crossed = [note for note in NOTES if current < note.since and (target is None or note.since <= target)]
    found = [Impact(note, list(note.affected(installed))) for note in crossed]
    return sorted((impact for impact in found if impact.affected), key=lambda impact: not impact.note.breaks)


def _legacy_repositories(old: Installed) -> list[str]:
    return [f"'{key}'" for key in LEGACY_REPOSITORIES if old.settings.get(key, "").strip() not in ("", "[]")]


def _resource_rights(old: Installed) -> list[str]:
    if old.settings.get(_INHERITANCE):
        return []
    losing = (
        subject
        for action, narrower in (("update", UPDATE_RESOURCE), ("delete", DELETE_RESOURCE))
        for subject in old.policy.lacking(old.policy.granted("applications", action), "applications", narrower)
    )
    return sorted(set(losing))


def _log_rights(old: Installed) -> list[str]:
    if old.settings.get("server.rbac.log.enforce.enable") == "true":
        return []
    return old.policy.lacking(old.policy.granted("applications", "get"), "logs", "get")


def _dex_subjects(old: Installed) -> list[str]:
    subjects = dict.fromkeys(fields[1] for fields in old.policy.lines) if old.settings.get("dex.config") else {}
    return [subject for subject in subjects if _is_dex_subject(subject)]


def _is_dex_subject(text: str) -> bool:
    """Dex encodes the user's id and the connector's as fields 1 and 2 of a protobuf message."""
    try:
        message = base64.urlsafe_b64decode(text + "==")
    except ValueError:
        return False
    return len(message) > 2 and message[0] == 0x0A and message[2 + message[1] :].startswith(b"\x12")


def _children(generator: Any) -> list[Object]:
    return [*maps_at(generator, "matrix", "generators"), *maps_at(generator, "merge", "generators")]


def _nested_selectors(old: Installed) -> Iterator[str]:
    for obj in old.applicationsets:
        children = [child for generator in maps_at(obj, "spec", "generators") for child in _children(generator)]
        has_selector = any(inner.get("selector") for child in children for inner in _children(child))
        if has_selector and not dig(obj, "spec", "applyNestedSelectors"):
            yield f"ApplicationSet {obj['metadata']['name']}"


def _version_selectors(old: Installed) -> Iterator[str]:
    for obj in old.applicationsets:
        text = json.dumps(obj.get("spec"), sort_keys=True)
        # A selector that lists both formats holds through the upgrade.
        if _VERSION_LABEL in text and not re.search(
            rf'{_VERSION_LABEL}", "operator": "\w+", "values": [^]]*"v\d', text
        ):
            yield f"ApplicationSet {obj['metadata']['name']}"


def _large_sets(old: Installed) -> list[str]:
    sizes = Counter(app.applicationset for app in old.applications if app.applicationset)
    return [f"ApplicationSet {name}" for name, size in sizes.items() if size > _LISTED_BY_A_SET]


def _oci_repositories(old: Installed, *, conflicting: bool) -> Iterator[str]:
    for secret in old.repositories:
        data = {key: value.lower() for key, value in decoded(secret).items()}
        is_plain = data.get("insecureOCIForceHttp") == "true"
        is_oci = data.get("enableOCI") == "true" or data.get("type") == "oci"
        if is_oci and (is_plain and data.get("insecure") == "true" if conflicting else not is_plain):
            yield f"Secret {secret['metadata']['name']}"


def _ui_extensions(old: Installed) -> Iterator[str]:
    for workload in old.workloads:
        mounts = [mount for container in containers_of(workload) for mount in maps_at(container, "volumeMounts")]
        if any(mount.get("mountPath", "").startswith("/tmp/extensions") for mount in mounts):
            yield f"Deployment {workload['metadata']['name']}"


def _unset(old: Installed, key: str) -> list[str]:
    return [] if old.settings.get(key) else [f"{key} is not set"]


def _matching(old: Installed, key: str, pattern: str) -> list[str]:
    return [f"'{key}'"] if re.search(pattern, old.settings.get(key, "")) else []


NOTES = (
    Note(
        "legacy-repositories",
        (3, 0),
        True,
        "drops the repositories and logins in argocd-cm",
        "Store each with gitops.argocd.repository, a shared login with 'template: true'. Then remove the key.",
        _legacy_repositories,
    ),
    Note(
        "nested-selectors",
        (3, 0),
        True,
        "applies the selectors of nested generators, which can delete Applications",
        "Remove those selectors, or set 'applyNestedSelectors: true' first.",
        _nested_selectors,
    ),
    Note(
        "log-rights",
        (3, 0),
        True,
        "shows logs only to those who have 'logs, get'",
        "Add that line to each role that needs logs, or set server.rbac.log.enforce.enable to true first.",
        _log_rights,
    ),
    Note(
        "resource-rights",
        (3, 0),
        True,
        "does not extend 'update' and 'delete' of an Application to its resources",
        f"Allow 'update/*' and 'delete/*' where they are needed, or set {_INHERITANCE} to false.",
        _resource_rights,
    ),
    Note(
        "dex-subjects",
        (3, 0),
        True,
        "names a Dex user by the provider's user id, and not by the encoded subject",
        "Decode each from base64, and put the user id that it holds in its place.",
        _dex_subjects,
    ),
    Note(
        "in-cluster-disabled",
        (3, 0),
        True,
        "does not sync to its own cluster while cluster.inClusterEnabled is false",
        "Move those Applications, or remove the setting.",
        lambda old: old.having(Trait.IN_CLUSTER) if old.settings.get("cluster.inClusterEnabled") == "false" else (),
    ),
    Note(
        "default-exclusions",
        (3, 0),
        True,
        "excludes kinds such as Endpoints and Leases by default, and stops syncing them",
        "Set resource.exclusions to a list without the kinds that you deploy.",
        lambda old: () if "resource.exclusions" in old.settings else old.having(Trait.EXCLUDED_KIND),
    ),
    Note(
        "partial-syncs",
        (3, 0),
        True,
        "loses track of resources that ApplyOutOfSyncOnly keeps a sync from annotating",
        f"Set {TRACKING_METHOD} to 'label', or sync each once without that option after the upgrade.",
        lambda old: () if old.settings.get(TRACKING_METHOD) else old.having(Trait.PARTIAL_SYNCS),
    ),
    Note(
        "legacy-metrics",
        (3, 0),
        True,
        "drops the metrics argocd_app_sync_status, argocd_app_health_status and argocd_app_created_time",
        "Move dashboards and alerts to argocd_app_info, and remove the variable.",
        lambda old: old.variables("ARGOCD_LEGACY_CONTROLLER_METRICS"),
    ),
    Note(
        "tracking",
        (3, 0),
        False,
        "tracks resources by annotation, and prunes none that no sync has annotated",
        f"Sync every Application once after the upgrade, or set {TRACKING_METHOD} to 'label'.",
        lambda old: _unset(old, TRACKING_METHOD),
    ),
    Note(
        "helm-nulls",
        (3, 0),
        False,
        "lets a null in Helm values replace a subchart's map",
        "Compare what these render, and remove the nulls that should have no effect.",
        lambda old: old.having(Trait.HELM_NULL),
    ),
    Note(
        "empty-plugin-variables",
        (3, 0),
        False,
        "passes empty variables to plugins",
        "Remove those that the plugin should not get.",
        lambda old: old.having(Trait.EMPTY_PLUGIN_VARIABLE),
    ),
    Note(
        "crd-differences",
        (3, 0),
        False,
        "shows a CRD with 'preserveUnknownFields: false' as OutOfSync",
        "Remove that field from any CRD that has it.",
        lambda old: old.having(Trait.CRDS),
    ),
    Note(
        "compare-defaults",
        (3, 0),
        False,
        "ignores status in every diff, and does not refresh when only an ignored field changes",
        "To keep both, set 'ignoreResourceStatusField: crd' and 'ignoreDifferencesOnResourceUpdates: false' there.",
        lambda old: [
            f"resource.compareoptions has no {field}"
            for field in ("ignoreResourceStatusField", "ignoreDifferencesOnResourceUpdates")
            if field not in old.settings.get("resource.compareoptions", "")
        ],
    ),
    Note(
        "resource-health",
        (3, 0),
        False,
        "leaves the health of each resource out of an Application's status",
        f"If a tool reads it there, set controller.resource.health.persist to true in {PARAMETERS_MAP}.",
        lambda old: (
            () if old.data(PARAMETERS_MAP).get("controller.resource.health.persist") else ["the default is in use"]
        ),
    ),
    Note(
        "pkce",
        (3, 1),
        True,
        "finishes a login with PKCE at /auth/callback",
        "Add that address of Argo CD to the provider's redirect URIs.",
        lambda old: _matching(old, "oidc.config", r"""enablePKCEAuthentication["']?: *true"""),
    ),
    Note(
        "static-assets",
        (3, 1),
        False,
        "does not follow links out of the folder of static assets",
        "Replace such links with the files.",
        lambda old: old.parameters("server.staticassets"),
    ),
    Note(
        "hydration-root",
        (3, 2),
        True,
        "does not hydrate into the root of a repository",
        "Set sourceHydrator.syncSource.path to a folder.",
        lambda old: old.having(Trait.HYDRATED_ROOT),
    ),
    Note(
        "cronjob-health",
        (3, 2),
        False,
        "counts a CronJob whose last job failed as Degraded",
        "Annotate any that should not count with argocd.argoproj.io/ignore-healthcheck.",
        lambda old: (
            () if "resource.customizations.health.batch_CronJob" in old.settings else old.having(Trait.CRONJOBS)
        ),
    ),
    Note(
        "large-sets",
        (3, 2),
        False,
        f"lists at most {_LISTED_BY_A_SET:,} Applications in the status of a set",
        "If a tool reads them there, raise applicationsetcontroller.status.max.resources.count.",
        _large_sets,
    ),
    Note(
        "self-managed",
        (3, 3),
        True,
        "has an ApplicationSet CRD that is too large for a client-side sync",
        "Add ServerSideApply=true to the sync options of the Application that deploys Argo CD.",
        lambda old: old.having(Trait.OWN_CRDS_CLIENT_SIDE),
    ),
    Note(
        "hydration-commits",
        (3, 3),
        False,
        "makes a hydrated commit only if manifests change, and leaves old files in the path",
        "Have tools read the hydrator's Git notes, and remove stale files yourself.",
        lambda old: old.having(Trait.HYDRATED),
    ),
    Note(
        "api-timeout",
        (3, 3),
        False,
        "does not use the TCP timeout as the timeout of Kubernetes requests",
        "Set ARGOCD_K8S_SERVER_SIDE_TIMEOUT as well.",
        lambda old: [*old.variables("ARGOCD_K8S_TCP_TIMEOUT"), *old.parameters(".k8s.tcp.timeout")],
    ),
    Note(
        "self-heal-cooldown",
        (3, 3),
        False,
        "deprecates the cooldown of self-healing",
        "Remove the parameter.",
        lambda old: old.parameters(".backoff.cooldown.seconds"),
    ),
    Note(
        "cluster-version-label",
        (3, 3, 3),
        True,
        f"writes {_VERSION_LABEL} as v1.31.2 and not as 1.31, which can delete or rename Applications",
        "Select both forms with matchExpressions, and keep the label out of the template's names.",
        _version_selectors,
    ),
    Note(
        "missing-health",
        (3, 4),
        False,
        "calls an Application Missing only if all its resources are",
        "Have these triggers look for OutOfSync.",
        lambda old: [
            key
            for key, text in old.data("argocd-notifications-cm").items()
            if key.startswith("trigger.") and "Missing" in text
        ],
    ),
    Note(
        "dex-connectors",
        (3, 4),
        False,
        "starts Dex although a connector fails",
        f"To keep it from starting, set dexserver.connector.failure.continue to false in {PARAMETERS_MAP}.",
        lambda old: _matching(old, "dex.config", "connectors"),
    ),
    Note(
        "telemetry-names",
        (3, 4),
        False,
        "renames some of OpenTelemetry's metrics and attributes",
        "Check the dashboards and alerts that use them.",
        lambda old: old.parameters("otlp.address"),
    ),
    Note(
        "oci-flags",
        (3, 5),
        True,
        "cannot pull charts with both 'insecure' and 'insecureOCIForceHttp'",
        "Remove 'insecure', which plain HTTP does not need.",
        lambda old: _oci_repositories(old, conflicting=True),
    ),
    Note(
        "impersonation",
        (3, 5),
        True,
        "also impersonates for logs, events, actions and edits of resources",
        "Give the projects' destinationServiceAccounts those rights.",
        lambda old: _matching(old, "application.sync.impersonation.enabled", r"\Atrue\Z"),
    ),
    Note(
        "helm-4",
        (3, 5),
        False,
        "renders every chart with Helm 4",
        "Compare what these render. Register each plain HTTP registry of a dependency, with 'insecureOCIForceHttp'.",
        lambda old: old.having(Trait.HELM),
    ),
    Note(
        "plain-http-registries",
        (3, 5),
        False,
        "does not fall back to plain HTTP for an OCI registry",
        "Set 'insecureOCIForceHttp' on any that has no TLS.",
        lambda old: _oci_repositories(old, conflicting=False),
    ),
    Note(
        "ui-extensions",
        (3, 5),
        False,
        "loads only UI extensions that were built for React 19",
        "Upgrade the extensions together with Argo CD.",
        _ui_extensions,
    ),
    Note(
        "ssh-agent",
        (3, 5),
        False,
        "takes host keys only from argocd-ssh-known-hosts-cm, also for logins through an SSH agent",
        "Add the keys with gitops.argocd.trust.",
        lambda old: old.variables("SSH_AUTH_SOCK", "SSH_KNOWN_HOSTS"),
    ),
    Note(
        "signature-keys",
        (3, 5),
        False,
        "deprecates 'signatureKeys'",
        "Move them to 'sourceIntegrity' after the upgrade.",
        lambda old: [
            f"AppProject {obj['metadata']['name']}" for obj in old.projects if dig(obj, "spec", "signatureKeys")
        ],
    ),
    Note(
        "strict-tls",
        (3, 5),
        False,
        "deprecates strict TLS to the repo server",
        "Set the component's repo.server.ca.cert.path after the upgrade.",
        lambda old: old.parameters(".repo.server.strict.tls"),
    ),
)


class Trait(Flag):
    IN_CLUSTER = auto()
    EXCLUDED_KIND = auto()
    PARTIAL_SYNCS = auto()
    HELM = auto()
    HELM_NULL = auto()
    EMPTY_PLUGIN_VARIABLE = auto()
    CRDS = auto()
    OWN_CRDS_CLIENT_SIDE = auto()
    CRONJOBS = auto()
    HYDRATED = auto()
    HYDRATED_ROOT = auto()
    SWITCHED_OFF = auto()


class Use(NamedTuple):
    """All that an upgrade needs to know of an Application."""

    name: str
    traits: Trait
    applicationset: str


def use_of(obj: Object) -> Use:
    spec = obj.get("spec")
    sources = maps_at(spec, "sources") or [dig(spec, "source")]
    resources = maps_at(obj, "status", "resources")
    kinds = {(text_at(item, "group"), text_at(item, "kind")) for item in resources}
    options = texts_at(spec, "syncPolicy", "syncOptions")
    is_hydrated = bool(dig(spec, "sourceHydrator"))
    has_own_crds = any(item.get("name") == "applicationsets.argoproj.io" for item in resources)
    place = text_at(spec, "destination", "server").rstrip("/") or text_at(spec, "destination", "name")
    types = [dig(obj, "status", "sourceType"), *texts_at(obj, "status", "sourceTypes")]
    variables = [entry for source in sources for entry in maps_at(source, "plugin", "env")]
    found = {
        Trait.IN_CLUSTER: place in (LOCAL_SERVER, LOCAL_NAME),
        Trait.EXCLUDED_KIND: any(kind in _EXCLUDED.get(group, ()) for group, kind in kinds),
        Trait.PARTIAL_SYNCS: "ApplyOutOfSyncOnly=true" in options,
        Trait.HELM: "Helm" in types or any(dig(source, "chart") for source in sources),
        Trait.HELM_NULL: any(map(_has_null_value, sources)),
        Trait.EMPTY_PLUGIN_VARIABLE: any(not entry.get("value") for entry in variables),
        Trait.CRDS: ("apiextensions.k8s.io", "CustomResourceDefinition") in kinds,
        Trait.OWN_CRDS_CLIENT_SIDE: has_own_crds and not {"ServerSideApply=true", "Replace=true"} & set(options),
        Trait.CRONJOBS: ("batch", "CronJob") in kinds,
        Trait.HYDRATED: is_hydrated,
        Trait.HYDRATED_ROOT: is_hydrated and not text_at(spec, "sourceHydrator", "syncSource", "path").strip("./"),
        Trait.SWITCHED_OFF: dig(spec, "syncPolicy", "automated", "enabled") is False,
    }
    owners = [one["name"] for one in maps_at(obj, "metadata", "ownerReferences") if one["kind"] == APPLICATION_SET.name]
    traits = Trait(sum(trait.value for trait, is_present in found.items() if is_present))
    return Use(obj["metadata"]["name"], traits, owners[0] if owners else "")


def _has_null_value(source: Any) -> bool:
    pending = [dig(source, "helm", "valuesObject", default={})]
    while pending:
        values = pending.pop()
        if values is None:
            return True
        pending += values.values() if isinstance(values, dict) else ()
    return _NULL_IN_YAML.search(text_at(source, "helm", "values")) is not None
