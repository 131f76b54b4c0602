"""The features of an Application that some release of Argo CD treats differently."""

from __future__ import annotations

import re
from enum import Flag, auto
from typing import Any, NamedTuple

from .._kube.objects import Object, dig
from .kinds import APPLICATION_SET, LOCAL_NAME, LOCAL_SERVER
from .shapes import maps_at, text_at, texts_at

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
