"""Edits of a Subscription's spec.config.env. The list is atomic, so each edit starts from the stored one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._base.errors import Failure, Forbidden, InvalidInput
from ..._base.fields import Object, dig
from ..._kube.kinds import CLUSTER_ROLE, CONFIG_MAP, DEPLOYMENT, SECRET
from ..._kube.names import as_text, check_name, check_namespace
from ..._kube.objects import Kind, env_of
from ..._kube.session import Session
from ..._kube.workloads import has_entry, rollout_pending
from ..._model.kinds import ARGOCD, SUBSCRIPTION
from ..operator.flavors import DEFAULT_INSTANCE, DEFAULT_REF, RED_HAT, flavor_of

CLUSTER_CONFIG = "ARGOCD_CLUSTER_CONFIG_NAMESPACES"
DISABLE_DEFAULT = "DISABLE_DEFAULT_ARGOCD_INSTANCE"
# With the fields of OpenShift's Proxy that OLM injects in their place.
PROXY_VARIABLES = {"HTTP_PROXY": "httpProxy", "HTTPS_PROXY": "httpsProxy", "NO_PROXY": "noProxy"}
_PROXY = Kind("config.openshift.io/v1", "Proxy", "proxies", namespaced=False).ref("cluster")
_NAME = re.compile(r"[-._a-zA-Z][-._a-zA-Z0-9]*")


@dataclass(frozen=True)
class EnvEdit:
    # A name's whole entry, or None to remove it.
    entries: Mapping[str, Object | None] = field(default_factory=dict)
    add_namespaces: Sequence[str] = ()
    remove_namespaces: Sequence[str] = ()

    def apply(self, subscription: Object) -> None:
        for name, entry in self.entries.items():
            _set(subscription, name, entry)
        if self.add_namespaces or self.remove_namespaces:
            self._edit_namespaces(subscription)

    def _edit_namespaces(self, subscription: Object) -> None:
        ref = SUBSCRIPTION.ref_of(subscription)
        listed = cluster_config_namespaces(subscription)
        if listed is None:
            raise Failure(
                f"{ref} takes {CLUSTER_CONFIG} from valueFrom, so the list is kept elsewhere. "
                "Edit it there, or give the whole list as a value in 'env'."
            )
        kept = [name for name in listed if name not in self.remove_namespaces]
        if kept[:1] == ["*"]:
            if self.remove_namespaces:
                raise Failure(
                    f"{ref} makes every instance cluster-scoped with '*', so one namespace cannot be taken out. "
                    "Remove '*' too, and add those that should stay."
                )
            return
        # '*' counts only as the first entry.
        first = ["*"] if "*" in self.add_namespaces else []
        wanted = list(dict.fromkeys([*first, *kept, *self.add_namespaces]))
        if wanted != listed:
            is_default = wanted == _built_in(subscription)
            _set(subscription, CLUSTER_CONFIG, None if is_default else _plain(CLUSTER_CONFIG, ",".join(wanted)))


def env_edit(env: Object | None, namespaces: Sequence[str] | None, *, remove: bool = False) -> EnvEdit:
    """From the options `env` and `cluster_config_namespaces`."""
    entries = {name: _entry(name, None if remove else value) for name, value in (env or {}).items()}
    namespaces = namespaces or []
    for name in namespaces:
        if name != "*":
            check_namespace(name, "cluster_config_namespaces:")
    if CLUSTER_CONFIG in entries and namespaces:
        raise InvalidInput(f"'env' sets {CLUSTER_CONFIG} whole, and 'cluster_config_namespaces' edits it. Keep one.")
    return EnvEdit(entries, remove_namespaces=namespaces) if remove else EnvEdit(entries, add_namespaces=namespaces)


def entries_of(subscription: Object | None) -> dict[str, Object]:
    return {entry["name"]: entry for entry in dig(subscription, "spec", "config", "env", default=[])}


def cluster_config_namespaces(subscription: Object) -> list[str] | None:
    """The list in effect, or None if it comes from valueFrom."""
    entry = entries_of(subscription).get(CLUSTER_CONFIG)
    if entry is None:
        return _built_in(subscription)
    if entry.get("valueFrom"):
        return None
    names = (name.strip() for name in entry.get("value", "").split(","))
    return list(dict.fromkeys(name for name in names if name))


def is_cluster_scoped(subscription: Object, namespace: str) -> bool | None:
    listed = cluster_config_namespaces(subscription)
    return None if listed is None else listed[:1] == ["*"] or namespace in listed


def disables_default_instance(subscription: Object | None) -> bool | None:
    """None if that depends on a value kept elsewhere."""
    entry = entries_of(subscription).get(DISABLE_DEFAULT, {})
    return None if entry.get("valueFrom") else bool(entry.get("value", "").lower() == "true")


def keeps_default_instance(subscription: Object | None) -> bool:
    if subscription is None or flavor_of(subscription) != RED_HAT:
        return False
    return disables_default_instance(subscription) is False


def _built_in(subscription: Object) -> list[str]:
    """A value in the Subscription replaces this one in the CSV, so an edit must carry it along."""
    return [DEFAULT_INSTANCE] if flavor_of(subscription) == RED_HAT else []


def _plain(name: str, value: str) -> Object:
    return {"name": name, "value": value}


def _entry(name: str, value: Any) -> Object | None:
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"env: {name!r} is not a variable's name. Use letters, digits and '_'.")
    if value is None:
        return None
    if not isinstance(value, dict):
        return _plain(name, as_text(value, f"env.{name}"))
    if list(value) != ["valueFrom"] or not isinstance(value["valueFrom"], dict):
        raise InvalidInput(f"env.{name} must be text, or a map with only 'valueFrom'.")
    return {"name": name, **value}


def _set(subscription: Object, name: str, entry: Object | None) -> None:
    """In the place of the first entry of that name. Later ones would win over it, so they go."""
    stored = dig(subscription, "spec", "config", "env", default=[])
    # OLM drops an empty value when it rewrites the Subscription.
    named = [{"value": "", **item} for item in stored if item["name"] == name]
    if named == ([{"value": "", **entry}] if entry else []):
        return
    place = next((index for index, item in enumerate(stored) if item["name"] == name), len(stored))
    env = [item for item in stored if item["name"] != name]
    env[place:place] = [entry] if entry else []
    config = {**dig(subscription, "spec", "config", default={}), "env": env}
    if not env:
        del config["env"]
    subscription["spec"]["config"] = config
    if not config:
        del subscription["spec"]["config"]


def check_sources(session: Session, before: Object | None, wanted: Object) -> None:
    """A pod whose variable names what is absent never starts, and OLM then takes no correction for five minutes."""
    for name, entry in entries_of(wanted).items():
        for key, kind in (("secretKeyRef", SECRET), ("configMapKeyRef", CONFIG_MAP)):
            source = dig(entry, "valueFrom", key)
            if not source or source.get("optional") or entry == entries_of(before).get(name):
                continue
            ref = kind.ref(check_name(source.get("name"), f"env.{name}: name"), wanted["metadata"]["namespace"])
            try:
                stored = session.client.get(ref)
            except Forbidden:
                continue
            if source.get("key") not in dig(stored, "data", default={}):
                lack = f"has no key '{source.get('key')}'" if stored else "does not exist"
                advice = "The operator could not start. Create it first, or add 'optional: true'."
                session.lacks(f"env.{name} takes its value from {ref}, which {lack}", advice, "to create it")


def environment_pending(session: Session, before: Object | None, subscription: Object, csv: Object) -> str | None:
    """`before` is the Subscription as the task found it."""
    for declared in dig(csv, "spec", "install", "spec", "deployments", default=[]):
        ref = DEPLOYMENT.ref(declared["name"], csv["metadata"]["namespace"])
        deployment = session.client.get(ref)
        if deployment and (lagging := lagging_variables(session, before, subscription, csv, deployment)):
            return f"OLM to bring {lagging[0]} to {ref}"
        if reason := rollout_pending(session, ref, deployment):
            return reason
    try:
        return _instances_pending(session, before, subscription)
    except Forbidden:
        return None


def lagging_variables(
    session: Session, before: Object | None, subscription: Object, csv: Object, deployment: Object
) -> list[str]:
    declared = dig(csv, "spec", "install", "spec", "deployments", default=[])
    built_in = env_of(next((item for item in declared if item["name"] == deployment["metadata"]["name"]), None))
    wanted, running = entries_of(subscription), env_of(deployment)
    removed = [
        entry for name, entry in entries_of(before).items() if name not in wanted and not has_entry(built_in, entry)
    ]
    lingering = [entry for entry in removed if has_entry(running, entry) and not _is_injected(session, entry, wanted)]
    lagging = [name for name, entry in wanted.items() if not has_entry(running, entry)]
    return lagging + [entry["name"] for entry in lingering]


def _is_injected(session: Session, entry: Object, wanted: dict[str, Object]) -> bool:
    """Whether OLM sets the same from the cluster's Proxy. True in doubt."""
    if entry["name"] not in PROXY_VARIABLES or wanted.keys() & PROXY_VARIABLES.keys():
        return False
    try:
        proxy = session.once(_PROXY, lambda: session.client.get(_PROXY))
    except Forbidden:
        return True
    return bool(proxy and dig(proxy, "status", PROXY_VARIABLES[entry["name"]]) == entry.get("value"))


def _instances_pending(session: Session, before: Object | None, subscription: Object) -> str | None:
    """A new operator pod is ready well before it leads, so look at what it does to the instances."""
    if before and entries_of(before) == entries_of(subscription):
        return None
    for argocd in session.client.list(ARGOCD):
        ref = ARGOCD.ref_of(argocd)
        is_default = flavor_of(subscription) == RED_HAT and ref == DEFAULT_REF
        if is_default and disables_default_instance(subscription):
            return f"the operator to delete {ref}"
        namespace = argocd["metadata"]["namespace"]
        scoped = is_cluster_scoped(subscription, namespace)
        if scoped in (None, before and is_cluster_scoped(before, namespace)) or not _gets_cluster_role(argocd):
            continue
        role = CLUSTER_ROLE.ref(f"{ref.name}-{namespace}-argocd-application-controller")
        if (session.client.get(role) is not None) != scoped:
            return f"the operator to {'create' if scoped else 'delete'} {role}"
    return None


def _gets_cluster_role(argocd: Object) -> bool:
    spec = argocd.get("spec") or {}
    reconciled = dig(argocd, "status", "phase") != "Failed"
    has_controller = dig(spec, "controller", "enabled", default=True)
    return bool(reconciled and has_controller and not spec.get("defaultClusterScopedRoleDisabled"))
