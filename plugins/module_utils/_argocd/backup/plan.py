"""What a restore is to write, worked out from the backup and the instance before anything is written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._kube.batch import read_all
from ..._kube.difference import differs
from ..._kube.errors import InvalidInput
from ..._kube.goals import Goal
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Kind, Object, Ref, annotations_of, dig, labels_of, without_status
from ..._kube.parallel import run_all
from ..._kube.session import Session
from ..._operator.argocds import find_argocd
from ..._operator.generated_settings import expected_settings
from ..._operator.kinds import ARGOCD
from ..discovery import require_instance
from ..kinds import APPLICATION, ARGOCD_SECRET, PARAMETERS_MAP, PROJECT, SECRET_TYPE, SETTINGS_MAP
from ..source_namespaces import instance_workloads
from .content import NOTIFICATIONS, RESTORING, SIGNING_KEY, Packed, admin_secret_name, is_generated
from .credentials import subject_of
from .goals import Restored
from .layout import Backup
from .operated import COMPUTED_MAPS, dictated_keys, saved_resource, translated_resource
from .probing import only_saved_token_works
from .translation import NOTIFICATIONS_MAP, with_notifications, with_source_namespaces


@dataclass(frozen=True)
class RestorePlan:
    backup: Backup
    namespace: str
    # The ArgoCD resource as it is, and its goal. An upstream install has neither.
    argocd: Object | None
    resource: Goal | None
    goals: list[Restored]
    stored: dict[Ref, Object]
    workloads: dict[Ref, Object]
    # The instance is the backup's, or was restored from it before. So it knows better which credentials count.
    is_running: bool

    @property
    def spec(self) -> Object:
        """Of the ArgoCD resource, once it is restored."""
        return dict(dig(self.resource and self.resource.wanted(self.argocd), "spec", default={}))

    def of_kind(self, *kinds: Kind) -> list[Restored]:
        return [goal for goal in self.goals if goal.ref.kind in kinds]

    def changes(self, goal: Restored) -> bool:
        stored = self.stored.get(goal.ref)
        return differs(stored, goal.wanted(stored), goal.rules)

    def changed_values(self) -> Iterator[tuple[Kind, str, str]]:
        """The kind, name and key of each value of a ConfigMap or Secret that changes."""
        versions = []
        for goal in self.of_kind(CONFIG_MAP, SECRET):
            stored = self.stored.get(goal.ref)
            versions.append((goal.ref.kind, goal.ref.name, dig(stored, "data"), goal.wanted(stored).get("data")))
        if self.argocd:
            before, after = dig(self.argocd, "spec", default={}), self.spec
            versions.append((CONFIG_MAP, PARAMETERS_MAP, before.get("cmdParams"), after.get("cmdParams")))
            versions.append((CONFIG_MAP, SETTINGS_MAP, expected_settings(before), expected_settings(after)))
        for kind, name, old, new in versions:
            yield from ((kind, name, key) for key in {*(old or ()), *(new or ())} if dig(old, key) != dig(new, key))

    def kept_credentials(self) -> list[Ref]:
        """The objects that end up with other credentials than the backup's."""

        def is_kept(goal: Restored) -> bool:
            stored = self.stored.get(goal.ref)
            return differs(goal.wanted(stored), replace(goal, keeps_credentials=False).wanted(stored), goal.rules)

        return [goal.ref for goal in self.of_kind(CONFIG_MAP, SECRET, PROJECT) if is_kept(goal)]


def trimmed(obj: Object) -> Object:
    return obj if obj["kind"] == PROJECT.name else without_status(obj)


def plan_restore(session: Session, backup: Backup, namespace: str, *, replace_credentials: bool) -> RestorePlan:
    saved = next((item for item in backup.objects if item.kind == ARGOCD), None)
    argocd = find_argocd(session, namespace)
    settings = session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace))
    # The ArgoCD resource that manages the namespace, or will.
    manager = argocd or (saved.unpacked() if saved and not settings and session.client.serves(ARGOCD) else None)
    if manager is None and settings is None:
        require_instance(session, namespace)
    if saved and not manager:
        session.warn(f"No operator manages '{namespace}', so the backup's ArgoCD resource is left out.")
        backup = with_source_namespaces(backup, saved.unpacked().get("spec") or {})
    if manager and not saved:
        backup = with_notifications(backup)

    goals = _goals(session, backup, namespace, manager)
    stored = read_all(session, [goal.ref for goal in goals], trimmed)
    is_running = _is_running(backup, namespace, settings, stored)
    if not replace_credentials:
        goals = _keeping_credentials(session, goals, stored, manager, is_running=is_running)

    resource, keeps = None, is_running and not replace_credentials
    if manager and saved:
        resource = saved_resource(ARGOCD.ref(manager["metadata"]["name"], namespace), saved, keeps_credentials=keeps)
    elif argocd:
        resource = translated_resource(session, argocd, backup, keeps_credentials=keeps)
    if resource:
        spec = dig(resource.wanted(argocd), "spec", default={})
        goals = [replace(goal, dictated=dictated_keys(goal.ref, spec, spec_restored=bool(saved))) for goal in goals]
    workloads = instance_workloads(session, namespace)
    return RestorePlan(backup, namespace, argocd, resource, goals, stored, workloads, is_running)


def _is_running(backup: Backup, namespace: str, settings: Object | None, stored: dict[Ref, Object]) -> bool:
    secret = stored.get(SECRET.ref(ARGOCD_SECRET, namespace))
    if settings is None or RESTORING in annotations_of(secret):
        return False
    if backup.instance == settings["metadata"]["uid"]:
        return True
    key = dig(backup.find(SECRET, ARGOCD_SECRET), "data", SIGNING_KEY)
    # An install may bring a fixed key, so the key alone does not show an earlier restore.
    is_used = any(ref.kind == APPLICATION or (ref.kind == PROJECT and ref.name != "default") for ref in stored)
    return key in (None, dig(secret, "data", SIGNING_KEY)) and is_used


def _keeping_credentials(
    session: Session, goals: list[Restored], stored: dict[Ref, Object], argocd: Object | None, *, is_running: bool
) -> list[Restored]:
    """In a new instance, what the install made up gives way to the backup. What somebody put there is newer."""
    made_up = (ARGOCD_SECRET, argocd and admin_secret_name(argocd))

    def keeps(goal: Restored) -> bool:
        current = stored.get(goal.ref)
        if goal.ref.kind != SECRET or current is None:
            return is_running
        if labels_of(current).get(SECRET_TYPE) == "cluster":
            return not only_saved_token_works(session.runtime, goal.packed.unpacked(), current)
        return is_running or not (goal.ref.name in made_up or is_generated(current))

    secrets = [goal for goal in goals if goal.ref.kind == SECRET]
    answers = dict(zip((goal.ref for goal in secrets), run_all(keeps, secrets), strict=True))
    return [replace(goal, keeps_credentials=answers.get(goal.ref, is_running)) for goal in goals]


def _goals(session: Session, backup: Backup, namespace: str, argocd: Object | None) -> list[Restored]:
    names = _secret_names(session, backup, namespace, argocd)
    goals = {}
    for item in backup.objects:
        name = names.get(item.name, item.name) if item.kind == SECRET else item.name
        if name is None or _is_left_out(item, backup, operated=bool(argocd)):
            continue
        ref = item.kind.ref(name, item.namespace or namespace)
        if ref in goals:
            raise InvalidInput(f"Two objects of the backup would both become {ref}. Set another 'namespace'.")
        goals[ref] = Restored(ref, item)
    return list(goals.values())


def _is_left_out(item: Packed, backup: Backup, *, operated: bool) -> bool:
    if item.kind == ARGOCD or not operated:
        return item.kind in (ARGOCD, NOTIFICATIONS)
    if item.kind == CONFIG_MAP and item.name == NOTIFICATIONS_MAP:
        return any(other.kind == NOTIFICATIONS for other in backup.objects)
    if item.kind == SECRET:
        # The operator lists its own namespaces there.
        return item.name.endswith("-default-cluster-config")
    return item.kind == CONFIG_MAP and item.name in COMPUTED_MAPS


def _secret_names(session: Session, backup: Backup, namespace: str, argocd: Object | None) -> dict[str, str | None]:
    """Secrets that have another name in the target, or none. Of two for one cluster, Argo CD would pick either."""
    saved = {item.name: item.unpacked() for item in backup.objects if item.kind == SECRET}
    others = session.client.list(SECRET, namespace, selector=SECRET_TYPE)
    known = {subject_of(obj): obj["metadata"]["name"] for obj in others if obj["metadata"]["name"] not in saved}
    existing = {obj["metadata"]["name"] for obj in others}
    names: dict[str, str | None] = {}
    for name, secret in saved.items():
        if name not in existing and subject_of(secret) in known:
            names[name] = known.pop(subject_of(secret))
    for item in backup.objects:
        if item.kind == ARGOCD:
            names[admin_secret_name(item.unpacked())] = admin_secret_name(argocd) if argocd else None
    return names
