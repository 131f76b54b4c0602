"""How Argo CD was installed. An Installation says where a setting lasts, what to restart, and what belongs to it.

Another way to install is one more subclass, and its case in `installation_of`.
"""
# An empty method is a step that most installations do not have.
# ruff: noqa: B027

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from .._base.errors import Failure, Forbidden, listing
from .._base.fields import Object, dig, maps_at, texts_at
from .._kube.batch import reconcile_all
from .._kube.goals import Edit, Resource, absent
from .._kube.kinds import CONFIG_MAP, ROLE_BINDING, SECRET, STATEFUL_SET
from .._kube.objects import Kind, Ref, containers_of, encoded, labels_of
from .._kube.reconcile import edit, reconcile
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, reconcile_error
from .._kube.workloads import list_workloads
from .._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD,
    ARGOCD_EXPORT,
    ARGOCD_SECRET,
    NOTIFICATIONS,
    PART_OF,
    PART_OF_SELECTOR,
    RBAC_MAP,
    SETTINGS_MAP,
)
from .._model.operator_settings import (
    RBAC_FIELDS,
    TEXT_FIELDS,
    expected_rbac,
    expected_settings,
    lagging_keys,
    lagging_rbac,
    uses_openshift_login,
)
from .._model.releases import CONTROLLER, SET_CONTROLLER, Release, release_of, runs
from .._model.settings import TRACKING_METHOD, runs_dex
from .discovery import find_argocd, note_instance, report_missing
from .helm import CHART_LABEL, HelmRelease, find_release, is_controller, removable_objects, revision_secrets
from .manifests import INSTALLED
from .olm.environment import is_cluster_scoped
from .olm.presence import check_operator_can_delete, describe_extension, find_extension
from .operator.exports import remove_export
from .operator.flavors import flavor_of, visible_subscription
from .operator.waiting import as_found, wait_for_operator

Data: TypeAlias = Mapping[str, str]
# None removes a key.
Settings: TypeAlias = "Mapping[str, str | None]"

ADMIN_PASSWORD = "admin.password"
ADMIN_ENABLED = "admin.enabled"
POD_ANNOTATIONS = ("spec", "template", "metadata", "annotations")

_INTERVAL = "timeout.reconciliation"
# The operator does not pass these keys to the controller.
_VARIABLES = {
    "timeout.reconciliation.jitter": "ARGOCD_RECONCILIATION_JITTER",
    "timeout.hard.reconciliation": "ARGOCD_HARD_RECONCILIATION_TIMEOUT",
}
RESTART_KEYS = (_INTERVAL, "cluster.inClusterEnabled", *_VARIABLES)
_CERTIFICATES = (
    "argocd-server-tls",
    "argocd-repo-server-tls",
    "argocd-dex-server-tls",
    "argocd-operator-redis-tls",
)
# The operator shortens a longer instance name in the names of its Secrets.
_MAX_INSTANCE_NAME = 37


def find_installation(session: Session, namespace: str, name: str | None = None) -> Installation:
    """With one request. `name` chooses an ArgoCD resource.

    A namespace without Argo CD counts as one of manifests. So does a Helm release, until it is `identified`.
    """
    return installation_of(namespace, find_argocd(session, namespace, name))


def list_installations(session: Session, namespace: str) -> list[Installation]:
    """One for each ArgoCD resource, else the only one. It also finds a Helm release that has no objects yet."""
    if found := session.client.list(ARGOCD, namespace):
        return [installation_of(namespace, argocd) for argocd in found]
    installation = ManifestInstallation(namespace).identified(session)
    if not installation.helm_release and not instance_workloads(session, namespace):
        with suppress(Forbidden):
            if release := find_release(session, namespace):
                return [HelmInstallation(namespace, release)]
    return [installation]


def installation_of(namespace: str, argocd: Object | None, objects: Iterable[Object] = ()) -> Installation:
    """With no request: from the ArgoCD resource, as read or as it will be, and from the workloads and argocd-cm."""
    if argocd:
        return OperatorInstallation(namespace, argocd)
    # The controller decides, since argocd-cm may come from elsewhere than the rest.
    signs = [obj for obj in objects if is_controller(obj) or obj["kind"] == CONFIG_MAP.name]
    sign = max(signs, key=is_controller, default=None)
    if release := HelmRelease.of(sign):
        return HelmInstallation(namespace, release, labels_of(sign).get(CHART_LABEL))
    return ManifestInstallation(namespace)


def find_occupant(session: Session, namespace: str) -> Installation | None:
    """What an installer finds in the namespace. None if that has no Argo CD, as far as the user may see."""
    with suppress(Forbidden):
        if found := session.client.list(ARGOCD, namespace):
            return OperatorInstallation(namespace, found[0])
    with suppress(Forbidden):
        plain = ManifestInstallation(namespace)
        installation = plain.identified(session)
        # That of a deleted ArgoCD resource is on its way out.
        controllers = filter(is_controller, instance_workloads(session, namespace).values())
        owners = ([owner.get("kind") for owner in maps_at(one, "metadata", "ownerReferences")] for one in controllers)
        if installation.helm_release or any(ARGOCD.name not in kinds for kinds in owners):
            return installation
    return None


def second_instance(occupant: Installation, intruder: str) -> Failure:
    return Failure(
        f"The namespace '{occupant.namespace}' already has an Argo CD, from {occupant.origin}. {intruder} would add a "
        f"second one on the same settings. Use {occupant.installer} for that one, or set another 'namespace'."
    )


@dataclass(frozen=True)
class Reader:
    """A workload that reads `keys` at its start, and the place in `holder` where its pods' annotations last."""

    workload: Ref
    keys: tuple[str, ...]
    holder: Object
    holder_ref: Ref
    path: tuple[str, ...]


class Installation(ABC):
    """One instance as it was found. What takes no session sends no request. The defaults are plain Argo CD's."""

    # As the role `install` calls it.
    method: ClassVar[str]
    # What to use for it, as a message says it.
    installer: ClassVar[str]
    needs_operator: ClassVar[bool] = False
    # Whether something writes the ConfigMaps and workloads from another source, and so undoes a direct edit.
    reverts_edits: ClassVar[bool] = False
    # Whether it gives the controller rights in labelled namespaces, and lists those in the local cluster's Secret.
    manages_namespaces: ClassVar[bool] = False

    def __init__(self, namespace: str, name: str | None = None, resource: Object | None = None) -> None:
        self.namespace = namespace
        # The ArgoCD resource and its name, for code whose subject is that resource itself.
        self.name, self.resource = name, resource
        self.helm_release: HelmRelease | None = None

    def identified(self, session: Session) -> Installation:
        """Tells a Helm release from manifests. That takes the workloads, which a change of settings does not need."""
        return self

    @property
    @abstractmethod
    def origin(self) -> str:
        """As a message says it."""

    # Where a setting lasts.

    @abstractmethod
    def require(self, session: Session) -> bool:
        """Fails if nothing is installed. Check mode only warns, and gets False."""

    @abstractmethod
    def stored_settings(self, session: Session) -> dict[str, str]:
        """The keys of argocd-cm that stand where `write_settings` puts them."""

    @abstractmethod
    def settings_in(self, holder: Object | None) -> dict[str, str]:
        """The same, from either side of what `write_settings` returns."""

    def expected_settings(self, session: Session) -> Object:
        """The keys that argocd-cm has or will get."""
        return self.stored_settings(session)

    @abstractmethod
    def write_settings(self, session: Session, settings: Settings, deadline: Deadline | None) -> Change:
        """Leaves the other keys. With a deadline, this and the other writes wait until the ConfigMap shows them."""

    @abstractmethod
    def write_rbac(
        self, session: Session, wanted: Callable[[Data], Data], deadline: Deadline | None
    ) -> tuple[Data, Data]:
        """`wanted` gets the keys of argocd-rbac-cm, and gives those to set. Returns all keys, before and after."""

    def check_settings(self, session: Session, settings: Settings) -> None:
        """Fails or warns for those that would not take effect here."""

    def unread_keys(self) -> dict[str, str]:
        """Keys of argocd-cm that no restart brings into effect, with what to use instead."""
        return {}

    def runs_dex(self) -> bool:
        return True

    @abstractmethod
    def tracking_method(self, session: Session, stored: Data) -> str | None:
        """The one in effect once these are the stored settings."""

    def declared_accounts(self) -> dict[str, str]:
        """The accounts that are defined outside the settings, and where."""
        return {}

    def switch_admin(self, session: Session, enabled: bool, deadline: Deadline | None) -> bool:
        """Sets the installation's own switch for admin. False if it has none, so that the setting decides."""
        return False

    def prepare_password(self, session: Session, admin_password: str | None, deadline: Deadline) -> None:
        """Makes a hash last that is about to go into argocd-secret. For admin's, it takes the text."""

    @abstractmethod
    def source_namespaces(self, kind: Kind, parameters: Callable[[], Data]) -> list[str]:
        """The patterns that the settings name for Applications or sets. `parameters` gives argocd-cmd-params-cm."""

    # What to restart.

    @abstractmethod
    def readers(self, session: Session) -> list[Reader]:
        """The workloads that read some of argocd-cm only when they start."""

    # What belongs to it.

    @property
    def controller_account_name(self) -> str:
        """The ServiceAccount that the application controller gets by default."""
        return "argocd-application-controller"

    @property
    def admin_secret(self) -> Ref | None:
        """The Secret from which it takes admin's password, if it keeps one. A backup needs it."""
        return None

    @property
    def admin_password_places(self) -> dict[Ref, str]:
        """The Secrets that may hold admin's password as text, with the key. The likeliest is first."""
        own = {self.admin_secret: ADMIN_PASSWORD} if self.admin_secret else {}
        return {**own, SECRET.ref("argocd-initial-admin-secret", self.namespace): "password"}

    @property
    def certificate_names(self) -> tuple[str, ...]:
        """The Secrets that it takes in place of certificates of its own."""
        return _CERTIFICATES

    def definitions(self, session: Session) -> list[Object]:
        """The objects, other than ConfigMaps and Secrets, that hold its settings."""
        return []

    @abstractmethod
    def pod_specs(self, session: Session) -> list[Object]:
        """The specs that say which ConfigMaps and Secrets its pods use."""

    @abstractmethod
    def controller_containers(self, session: Session, kind: Kind) -> list[Object]:
        """The `args` and `env` that the controller of Applications or of sets is given."""

    @abstractmethod
    def release(self, session: Session) -> Release | None:
        """By the application controller's image."""

    def describe(self, session: Session) -> Object:
        """What `instance_info` reports beyond the workloads and argocd-cm, or in place of that."""
        return {}

    def wait_for_managed(self, session: Session, deadline: Deadline, account: Ref, namespaces: list[str]) -> None:
        """With `manages_namespaces`, until it has bound the controller's account in each."""

    @abstractmethod
    def check_removable(self, session: Session) -> None:
        """Before an uninstall's first write."""

    def remove_extras(self, session: Session, deadline: Deadline) -> None:
        """What an uninstall would miss by labels. The Applications are gone, and Argo CD still runs."""

    def renews(self, obj: Object) -> bool:
        """Whether installing again makes this ConfigMap or Secret, other than settings, so that no backup needs it."""
        return False


class ManifestInstallation(Installation):
    """Applied manifests. Nothing rewrites them, so a setting lasts in its ConfigMap."""

    method = "upstream"
    installer = "gitops.argocd.upstream_install or 'method: existing'"

    def __init__(self, namespace: str) -> None:
        super().__init__(namespace)
        self._ref = CONFIG_MAP.ref(SETTINGS_MAP, namespace)
        self._read: dict[Ref, Object | None] = {}

    def identified(self, session: Session) -> Installation:
        objects = list(instance_workloads(session, self.namespace).values())
        if not any(map(is_controller, objects)):
            objects += filter(None, [self._config_map(session)])
        found = installation_of(self.namespace, None, objects)
        return found if found.helm_release else self

    @property
    def origin(self) -> str:
        return "manifests that no Helm release or operator manages"

    def _config_map(self, session: Session) -> Object | None:
        if self._ref not in self._read:
            self._read[self._ref] = session.client.get(self._ref)
        if self._read[self._ref]:
            note_instance(session, self.namespace)
        return self._read[self._ref]

    def require(self, session: Session) -> bool:
        if self._config_map(session) is None:
            report_missing(session, self.namespace)
            return False
        return True

    def stored_settings(self, session: Session) -> dict[str, str]:
        return self.settings_in(self._config_map(session))

    def settings_in(self, holder: Object | None) -> dict[str, str]:
        return dict(dig(holder, "data", default={}))

    def write_settings(self, session: Session, settings: Settings, deadline: Deadline | None) -> Change:
        ref, current = self._ref, self._config_map(session)
        if not settings or (current is None and all(value is None for value in settings.values())):
            return Change(ref, current, current, changed=False)
        self.require(session)
        self._read.clear()
        goal = Resource(ref, {"data": dict(settings)}, labels=PART_OF)
        return reconcile(session, goal, {ref: current} if current else {})

    def write_rbac(
        self, session: Session, wanted: Callable[[Data], Data], deadline: Deadline | None
    ) -> tuple[Data, Data]:
        ref = CONFIG_MAP.ref(RBAC_MAP, self.namespace)

        def changed(current: Object | None) -> Object:
            if current is None:
                self.require(session)
            config_map = current or ref.blank()
            data = config_map.get("data") or {}
            config_map["data"] = data | {key: text for key, text in wanted(data).items() if text or key in data}
            config_map["metadata"].setdefault("labels", {}).update(PART_OF)
            return config_map

        change = edit(session, ref, changed)
        return self.settings_in(change.before), self.settings_in(change.after)

    def tracking_method(self, session: Session, stored: Data) -> str | None:
        if stored.get(TRACKING_METHOD):
            return stored[TRACKING_METHOD]
        release = self.release(session)
        # The default changed with Argo CD 3.
        return "label" if release and release < (3,) else "annotation"

    def source_namespaces(self, kind: Kind, parameters: Callable[[], Data]) -> list[str]:
        key = "application.namespaces" if kind == APPLICATION else "applicationsetcontroller.namespaces"
        return split_patterns(parameters().get(key, ""))

    def readers(self, session: Session) -> list[Reader]:
        workloads = list_workloads(session, self.namespace, PART_OF_SELECTOR)
        return [
            Reader(ref, keys, workload, ref, POD_ANNOTATIONS)
            for program, keys in ((CONTROLLER, RESTART_KEYS), ("repo-server", (_INTERVAL,)))
            for ref, workload in workloads.items()
            if runs(workload, program)
        ]

    def pod_specs(self, session: Session) -> list[Object]:
        return [dig(item, "spec", "template", "spec") for item in instance_workloads(session, self.namespace).values()]

    def controller_containers(self, session: Session, kind: Kind) -> list[Object]:
        program = CONTROLLER if kind == APPLICATION else SET_CONTROLLER
        workloads = instance_workloads(session, self.namespace).values()
        return [one for item in workloads if runs(item, program) for one in containers_of(item)[:1]]

    def release(self, session: Session) -> Release | None:
        return release_of(next(filter(is_controller, instance_workloads(session, self.namespace).values()), None))

    def check_removable(self, session: Session) -> None:
        """A namespace that only holds Applications for an instance elsewhere must not be emptied in its place."""
        namespace = self.namespace
        if self._config_map(session):
            return

        def controller(application: Object) -> Object:
            return {"home": dig(application, "status", "controllerNamespace", default=namespace)}

        homes = {item["home"] for item in session.client.list(APPLICATION, namespace, trim=controller)}
        if others := sorted(homes - {namespace}):
            raise Failure(
                f"The namespace '{namespace}' has no Argo CD instance. Its Applications belong to the instance "
                f"in '{others[0]}', so nothing was removed. Check 'namespace', or delete them with "
                "gitops.argocd.application."
            )

    def renews(self, obj: Object) -> bool:
        return INSTALLED.items() <= labels_of(obj).items()


class HelmInstallation(ManifestInstallation):
    """A Helm release. A setting lasts in its ConfigMap, unless the chart renders that key."""

    method = "helm"
    installer = "gitops.argocd.helm_install or 'method: helm'"
    helm_release: HelmRelease

    def __init__(self, namespace: str, release: HelmRelease, chart: str | None = None) -> None:
        super().__init__(namespace)
        self.helm_release, self._chart = release, chart

    def identified(self, session: Session) -> Installation:
        return self

    @property
    def origin(self) -> str:
        return str(self.helm_release)

    def describe(self, session: Session) -> Object:
        return {"release": self.helm_release.name, "chart": self._chart}

    def renews(self, obj: Object) -> bool:
        # Its Secrets come from values, which may be lost with the cluster.
        return obj["kind"] == CONFIG_MAP.name and HelmRelease.of(obj) == self.helm_release

    def check_removable(self, session: Session) -> None:
        super().check_removable(session)
        self._removable(session)

    def _removable(self, session: Session) -> list[Ref]:
        return session.once(
            (removable_objects, self.helm_release), lambda: removable_objects(session, self.helm_release)
        )

    def remove_extras(self, session: Session, deadline: Deadline) -> None:
        """The revisions go last. Until then, the workloads and argocd-cm lead a second run to the release."""
        release = self.helm_release
        signs = {self._ref, *instance_workloads(session, self.namespace)}
        objects = [absent(ref) for ref in self._removable(session) if ref not in signs]
        reconcile_all(session, objects).raise_errors()
        for secret in revision_secrets(session, release.namespace, release.name).get(release.name, []):
            reconcile(session, absent(SECRET.ref_of(secret)))


class OperatorInstallation(Installation):
    """An operator writes everything from the ArgoCD resource, so a setting lasts only there."""

    method = "operator"
    installer = "gitops.argocd.instance"
    needs_operator = True
    reverts_edits = True
    manages_namespaces = True
    name: str
    resource: Object

    def __init__(self, namespace: str, argocd: Object) -> None:
        super().__init__(namespace, dig(argocd, "metadata", "name"), argocd)
        self._ref = ARGOCD.ref(self.name, namespace)
        self._controller = STATEFUL_SET.ref(f"{self.name}-application-controller", namespace)
        self._spec: Object = argocd.get("spec") or {}

    @property
    def origin(self) -> str:
        return f"an operator, through {self._ref}"

    def require(self, session: Session) -> bool:
        return True

    def stored_settings(self, session: Session) -> dict[str, str]:
        return self.settings_in(self.resource)

    def settings_in(self, holder: Object | None) -> dict[str, str]:
        return dict(dig(holder, "spec", "extraConfig", default={}))

    def expected_settings(self, session: Session) -> Object:
        return expected_settings(self._spec)

    def write_settings(self, session: Session, settings: Settings, deadline: Deadline | None) -> Change:
        content = {"spec": {"extraConfig": dict(settings)}} if settings else {}
        change = self._edit(session, Resource(self._ref, content).wanted)
        before = dig(change.before, "spec", default={})

        def lagging(spec: Object, data: Data) -> list[str]:
            return [key for key in lagging_keys(before, spec, data) if key in settings]

        self._wait(session, deadline if settings else None, change, SETTINGS_MAP, lagging)
        return change

    def write_rbac(
        self, session: Session, wanted: Callable[[Data], Data], deadline: Deadline | None
    ) -> tuple[Data, Data]:
        # The operator leaves a key alone while its field is unset.
        direct = read_data(session, RBAC_MAP, self.namespace)

        def keys_of(argocd: Object | None) -> Data:
            return direct | expected_rbac(dig(argocd, "spec"))

        def with_fields(argocd: Object) -> Object:
            fields = {RBAC_FIELDS[key]: text for key, text in wanted(keys_of(argocd)).items()}
            spec = argocd.get("spec") or {}
            return {**argocd, "spec": {**spec, "rbac": {**(spec.get("rbac") or {}), **fields}}}

        change = self._edit(session, with_fields)
        self._wait(session, deadline, change, RBAC_MAP, lagging_rbac)
        return keys_of(change.before), keys_of(change.after)

    def switch_admin(self, session: Session, enabled: bool, deadline: Deadline | None) -> bool:
        def switched(argocd: Object) -> Object:
            # This key would override the field.
            dig(argocd, "spec", "extraConfig", default={}).pop(ADMIN_ENABLED, None)
            if bool(dig(argocd, "spec", "disableAdmin")) == enabled:
                argocd["spec"] = {**(argocd.get("spec") or {}), "disableAdmin": not enabled}
            return argocd

        def lagging(spec: Object, data: Data) -> list[str]:
            return [] if data.get(ADMIN_ENABLED, "") == expected_settings(spec)[ADMIN_ENABLED] else [ADMIN_ENABLED]

        self._wait(session, deadline, self._edit(session, switched), SETTINGS_MAP, lagging)
        return True

    def _edit(self, session: Session, edited: Callable[[Object], Object]) -> Change:
        def changed(current: Object | None) -> Object:
            if current is None:
                raise Failure(
                    f"{self._ref} was deleted while the task ran. Create it again with gitops.argocd.instance."
                )
            return edited(current)

        return reconcile(session, Edit(self._ref, changed), {self._ref: self.resource})

    def _wait(
        self,
        session: Session,
        deadline: Deadline | None,
        change: Change,
        config_map: str,
        lagging: Callable[[Object, Data], list[str]],
    ) -> None:
        def pending(argocd: Object) -> str | None:
            keys = lagging(dig(argocd, "spec", default={}), read_data(session, config_map, self.namespace))
            return f"the operator to bring {listing(keys)} from {self._ref} to {config_map}" if keys else None

        if deadline:
            wait_for_operator(session, deadline, change, pending)

    def check_settings(self, session: Session, settings: Settings) -> None:
        ref, spec = self._ref, self._spec
        if uses_openshift_login(spec) and (settings.get("dex.config") or settings.get("oidc.config")):
            raise Failure(
                f"{ref} logs in through OpenShift, and the operator writes that configuration itself. "
                "Set spec.sso or spec.oidcConfig with gitops.argocd.instance instead."
            )
        if settings.get("dex.config") and not self.runs_dex():
            raise Failure(
                f"The operator runs no Dex for {ref}, so nobody could log in through 'dex.config'. With "
                "gitops.argocd.instance, set spec.sso to 'provider: dex', with this configuration as 'dex.config' "
                "there."
            )
        for key, field in self.unread_keys().items():
            if settings.get(key) is not None:
                raise Failure(f"Under {ref} the controller does not read '{key}'. Use {field}.")
        for field, key in TEXT_FIELDS.items():
            if spec.get(field) and settings.get(key) not in (None, spec[field]):
                session.warn(f"The setting '{key}' overrides spec.{field} of {ref}, whole.")

    def unread_keys(self) -> dict[str, str]:
        unread = {key: f"the variable {name} in spec.controller.env" for key, name in _VARIABLES.items()}
        if dig(self._spec, "controller", "appSync"):
            unread[_INTERVAL] = "spec.controller.appSync"
        return unread

    def runs_dex(self) -> bool:
        return runs_dex(self._spec)

    def tracking_method(self, session: Session, stored: Data) -> str | None:
        stated = expected_settings({**self._spec, "extraConfig": stored}).get(TRACKING_METHOD)
        return stated or read_settings(session, self.namespace).get(TRACKING_METHOD)

    def declared_accounts(self) -> dict[str, str]:
        names = [user.get("name", "") for user in maps_at(self._spec, "localUsers")]
        stored = self.settings_in(self.resource)
        return {name: f"spec.localUsers of {self._ref}" for name in names if f"accounts.{name}" not in stored}

    def prepare_password(self, session: Session, admin_password: str | None, deadline: Deadline) -> None:
        if admin_password:
            write_operator_secret(session, self.name, self.namespace, admin_password)
        ref = SECRET.ref(ARGOCD_SECRET, self.namespace)

        def pending(argocd: Object) -> str | None:
            return None if session.client.get(ref) else f"the operator to create {ref}"

        wait_for_operator(session, deadline, as_found(self.resource), pending)

    def source_namespaces(self, kind: Kind, parameters: Callable[[], Data]) -> list[str]:
        return texts_at(self._spec, *(("applicationSet",) if kind == APPLICATION_SET else ()), "sourceNamespaces")

    def readers(self, session: Session) -> list[Reader]:
        keys = tuple(key for key in RESTART_KEYS if key not in self.unread_keys())
        # The operator would take an annotation off the workload, and so restart it twice.
        path = ("spec", "controller", "annotations")
        return [Reader(self._controller, keys, self.resource, self._ref, path)]

    @property
    def controller_account_name(self) -> str:
        return f"{self.name}-argocd-application-controller"

    @property
    def admin_secret(self) -> Ref:
        return operator_secret(self.name, self.namespace)

    @property
    def certificate_names(self) -> tuple[str, ...]:
        return (*_CERTIFICATES, f"{self.name}-ca", f"{self.name}-tls")

    def definitions(self, session: Session) -> list[Object]:
        return [self.resource, *session.client.list(NOTIFICATIONS, self.namespace)]

    def pod_specs(self, session: Session) -> list[Object]:
        return [self._spec]

    def controller_containers(self, session: Session, kind: Kind) -> list[Object]:
        section = dig(self._spec, "controller" if kind == APPLICATION else "applicationSet", default={})
        return [{"args": section.get("extraCommandArgs"), "env": section.get("env")}]

    def release(self, session: Session) -> Release | None:
        return release_of(session.client.get(self._controller))

    def describe(self, session: Session) -> Object:
        phase = dig(self.resource, "status", "phase", default="Pending")
        facts = {"phase": phase, "error": reconcile_error(self.resource), "resource": self.resource}
        if subscription := session.once(visible_subscription, lambda: visible_subscription(session)):
            flavor = flavor_of(subscription)
            facts["cluster_scoped"] = is_cluster_scoped(subscription, self.namespace)
            facts["operator"] = {
                "flavor": flavor.name,
                "namespace": subscription["metadata"]["namespace"],
                "channel": subscription["spec"].get("channel"),
                "version": flavor.version_in(dig(subscription, "status", "installedCSV")),
            }
        elif extension := session.once(find_extension, lambda: find_extension(session)):
            facts["operator"] = describe_extension(extension)
        return facts

    def wait_for_managed(self, session: Session, deadline: Deadline, account: Ref, namespaces: list[str]) -> None:
        ref, left = self._ref, list(namespaces)

        def is_bound(namespace: str) -> bool:
            bindings = session.client.list(ROLE_BINDING, namespace, selector=PART_OF_SELECTOR)
            subjects = [subject for binding in bindings for subject in maps_at(binding, "subjects")]
            return any((item["name"], item.get("namespace")) == (account.name, account.namespace) for item in subjects)

        def pending(current: Object) -> str | None:
            left[:] = [namespace for namespace in left if not is_bound(namespace)]
            return f"the operator to give the controller of {ref} its role in {listing(left)}" if left else None

        wait_for_operator(session, deadline, as_found(self.resource), pending)

    def check_removable(self, session: Session) -> None:
        check_operator_can_delete(session, self.resource)

    def remove_extras(self, session: Session, deadline: Deadline) -> None:
        for export in session.client.list(ARGOCD_EXPORT, self.namespace):
            remove_export(session, export, deadline)


def operator_secret(instance: str, namespace: str) -> Ref:
    """Where the operator keeps admin's password as text."""
    if len(instance) > _MAX_INSTANCE_NAME:
        digest = hashlib.sha1(instance.encode(), usedforsecurity=False).hexdigest()
        instance = f"{instance[: _MAX_INSTANCE_NAME - 8]}-{digest[:7]}"
    return SECRET.ref(f"{instance}-cluster", namespace)


def write_operator_secret(session: Session, instance: str, namespace: str, password: str) -> Change:
    goal = Resource(operator_secret(instance, namespace), {"data": encoded({ADMIN_PASSWORD: password})})
    return reconcile(session, goal)


def instance_workloads(session: Session, namespace: str) -> dict[Ref, Object]:
    """As they were when the task first asked."""
    return session.once((instance_workloads, namespace), lambda: list_workloads(session, namespace, PART_OF_SELECTOR))


def read_settings(session: Session, namespace: str) -> dict[str, str]:
    """The settings in effect. Empty if there is no instance."""
    return read_data(session, SETTINGS_MAP, namespace)


def lagging_settings(session: Session, change: Change, argocd: Object) -> list[str]:
    """The keys of argocd-cm that do not show the resource's spec yet."""
    in_effect = read_settings(session, change.ref.namespace or "")
    return lagging_keys(dig(change.before, "spec", default={}), dig(argocd, "spec", default={}), in_effect)


def split_patterns(text: str) -> list[str]:
    return [pattern.strip() for pattern in text.split(",") if pattern.strip()]


def read_data(session: Session, config_map: str, namespace: str) -> dict[str, str]:
    return dict(dig(session.client.get(CONFIG_MAP.ref(config_map, namespace)), "data", default={}))
