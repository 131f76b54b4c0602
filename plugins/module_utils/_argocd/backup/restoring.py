"""The module `restore`: a whole, checked backup into an instance, in an order that lets Argo CD prune nothing."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._kube.batch import reconcile_all
from ..._kube.errors import Failure, InvalidInput, listing
from ..._kube.fields import merge
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.namespaces import ensure_namespace
from ..._kube.objects import Object, Params, Ref, annotations_of, dig, labels_of
from ..._kube.reconcile import edit, reconcile
from ..._kube.session import Change, Session
from ..._kube.text import read_bytes
from ..._kube.waiting import Deadline
from ..._operator.spec_form import normal_spec
from ..components import DEPLOYERS, runs
from ..deletion import Consent
from ..discovery import DEFAULT_NAMESPACE, find_namespace
from ..instances.waiting import wait_for_instance
from ..kinds import APPLICATION, APPLICATION_SET, ARGOCD_SECRET, PROJECT, SECRET_TYPE, SETTINGS_MAPS, SETTINGS_SECRETS
from ..source_namespaces import list_managed
from .checks import check_kinds, check_login, check_served
from .content import KINDS, NOTIFICATIONS, RESTORING, certificate_names
from .encryption import check_protection, decrypt, is_encrypted
from .goals import Restored
from .layout import Backup, parse
from .local_users import renew_local_users
from .losses import guard_restore
from .operated import wait_for_deployers, wait_for_settings
from .pausing import is_paused, pause_sets, resume_sets
from .plan import RestorePlan, plan_restore, trimmed
from .references import named_in
from .restarts import due_for_restart, note_restarts, restart, wait_for_rollouts
from .saving import MAX_BYTES, counts

# So many objects are unpacked at a time.
_BATCH = 500


def check_restore(params: Params) -> None:
    check_protection(params, "identity")


def restore(session: Session, params: Params) -> Object:
    backup = _read(session, params)
    namespace = find_namespace(session, params["namespace"]) or backup.namespace or DEFAULT_NAMESPACE
    plan = plan_restore(session, backup, namespace, replace_credentials=params["replace_credentials"])
    check_kinds(session, plan)
    check_login(session, plan)
    restarts = due_for_restart(plan.workloads, set(plan.changed_values()), operated=bool(plan.resource))
    found = list_managed(session, APPLICATION_SET, namespace, plan.argocd, lambda obj: obj)
    sets = {APPLICATION_SET.ref_of(obj): obj for obj in found}
    deleted = guard_restore(session, plan, sets, Consent(params["cascade"], params["max_deletions"]))
    run = _Run(session, plan, params, Deadline(params["wait_timeout"]), restarts)
    change = run.write() if session.check_mode else run.write_safely(_to_pause(plan, sets, restarts))
    if kept := plan.kept_credentials():
        session.warn(
            f"The backup has other credentials for {listing(kept)}, which may have been replaced or revoked since. "
            "They were not restored. 'replace_credentials: true' brings them back."
        )
    if params["wait"] and change:
        wait_for_instance(session, change, run.deadline, {})
    elif params["wait"]:
        wait_for_rollouts(session, run.deadline, plan.workloads)
    check_served(session, plan)

    result: Object = {"namespace": namespace, "counts": counts(backup.objects)}
    result.update(kept_objects=[str(ref) for ref in kept], restarted=[ref.name for ref in restarts])
    result["deleted"] = sorted(ref.name_from(namespace) for ref in deleted)
    # The first change of an object says whether it was there.
    actions: dict[Ref, str] = {}
    for made, _cluster in session.changes:
        actions.setdefault(made.ref, made.action)
    for action in ("created", "updated"):
        objects = [str(ref) for ref, done in actions.items() if done == action and ref.kind in KINDS]
        result.update({action: len(objects), f"{action}_objects": objects})
    return result


def _read(session: Session, params: Params) -> Backup:
    path = session.runtime.path(params["src"])
    data = read_bytes(path, MAX_BYTES)
    if params["plaintext"] and is_encrypted(data):
        raise InvalidInput(f"{path} is encrypted. Set 'passphrase' or 'identity' in place of 'plaintext'.")
    if not params["plaintext"]:
        if not is_encrypted(data):
            raise InvalidInput(
                f"{path} is not an age file, or is cut short. If it is plain text, set 'plaintext: true'."
            )
        data = decrypt(data, path, params, session.runtime)
    return parse(data, path)


def _to_pause(plan: RestorePlan, sets: dict[Ref, Object], restarts: list[Ref]) -> dict[Ref, Object]:
    """All, if the restore changes the clusters or their controller. Else those that an earlier run left paused."""
    secrets = [goal for goal in plan.of_kind(SECRET) if plan.changes(goal)]
    moves_clusters = any(labels_of(goal.packed.unpacked()).get(SECRET_TYPE) == "cluster" for goal in secrets)
    sections = [{"applicationSet": dig(spec, "applicationSet")} for spec in (dig(plan.argocd, "spec"), plan.spec)]
    is_all = moves_clusters or restarts or normal_spec(sections[0]) != normal_spec(sections[1])
    return {ref: appset for ref, appset in sets.items() if is_all or is_paused(appset)}


@dataclass(frozen=True)
class _Run:
    """The writes, in their order. Each returns the change of the ArgoCD resource, if there is one."""

    session: Session
    plan: RestorePlan
    params: Params
    deadline: Deadline
    restarts: list[Ref]
    # It is a new instance, and is not to be backed up until it is whole.
    is_filling: bool = False

    def write_safely(self, sets: dict[Ref, Object]) -> Change | None:
        """After a rehearsal, and with notes in the cluster from which another run can finish the work."""
        session, plan = self.session, self.plan
        # The server sees every shape of object before the first one is written.
        rehearsal = replace(session.branch(), runtime=replace(session.runtime, check_mode=True, warnings=[]))
        replace(self, session=rehearsal).write()
        pause_sets(session, sets)
        try:
            note_restarts(session, self.restarts)
            run = replace(self, is_filling=bool(rehearsal.changes) and not plan.is_running)
            change = run.write()
            resume_sets(session.branch(), list(sets))
        except Failure as failure:
            if not sets:
                raise
            paused = "The ApplicationSets stay paused until a restore finishes."
            raise Failure(f"{failure}\n{paused}", **failure.result) from None
        if run.is_filling or RESTORING in annotations_of(plan.stored.get(self._holder)):
            self._mark(None)
        return change

    def write(self) -> Change | None:
        session, plan = self.session, self.plan
        for namespace in sorted({plan.namespace, *(goal.ref.namespace or plan.namespace for goal in plan.goals)}):
            ensure_namespace(session, namespace)
        change, early = None, self._needed_by_resource()
        if plan.resource:
            self._put([goal for goal in plan.goals if goal.ref in early])
            change = reconcile(session, plan.resource)
            wait_for_settings(session, change, self.deadline)
        if self.is_filling:
            self._mark("true")
        # Settings say which resources are Argo CD's, and what a set may delete.
        for kind in (NOTIFICATIONS, CONFIG_MAP, SECRET):
            self._put([goal for goal in plan.of_kind(kind) if goal.ref not in early])
        restart(session, self.restarts)
        self._wait_for_deployers(change)
        for kind in (PROJECT, APPLICATION, APPLICATION_SET):
            self._put(plan.of_kind(kind))
        keeps = plan.is_running and not self.params["replace_credentials"]
        saved = None if keeps else plan.backup.find(SECRET, ARGOCD_SECRET)
        renew_local_users(session, plan.namespace, plan.spec, saved, self.deadline)
        return change

    @property
    def _holder(self) -> Ref:
        return SECRET.ref(ARGOCD_SECRET, self.plan.namespace)

    def _mark(self, value: str | None) -> None:
        fields = {"metadata": {"annotations": {RESTORING: value}}}
        edit(self.session.branch(), self._holder, lambda secret: secret and merge(secret, fields))

    def _put(self, goals: list[Restored]) -> None:
        stage = [replace(goal, with_history=not self.session.check_mode) for goal in goals]
        for start in range(0, len(stage), _BATCH):
            batch = stage[start : start + _BATCH]
            reconcile_all(self.session, batch, known=self.plan.stored, trim=trimmed).raise_errors()

    def _needed_by_resource(self) -> set[Ref]:
        """Without these, the operator stops, or makes certificates of its own."""
        plan = self.plan
        if plan.resource is None:
            return set()
        named = {*named_in(plan.spec), *((SECRET, name) for name in certificate_names(plan.resource.ref.name))}
        refs = [goal.ref for goal in plan.of_kind(CONFIG_MAP, SECRET)]
        return {
            ref for ref in refs if (ref.kind, ref.name) in named and ref.name not in SETTINGS_MAPS + SETTINGS_SECRETS
        }

    def _wait_for_deployers(self, change: Change | None) -> None:
        """Not for the rest: Dex may need a provider that one of the Applications deploys."""
        if change:
            wait_for_deployers(self.session, change, self.deadline, self.plan.workloads)
        elif self.params["wait"] or self.restarts:
            deployers = [ref for ref, workload in self.plan.workloads.items() if runs(workload, *DEPLOYERS)]
            wait_for_rollouts(self.session, self.deadline, deployers)
