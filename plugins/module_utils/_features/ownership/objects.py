"""The objects that carry their owner's labels: which the file names, and which have left it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object, dig, grouped, stated
from ..._base.files import short_digest
from ..._instance.registry import cluster_secrets, repository_secrets
from ..._kube.batch import read_all
from ..._kube.connection import target_endpoint
from ..._kube.endpoint import server_url
from ..._kube.goals import OWNER, OWNER_INSTANCE, owner_of
from ..._kube.kinds import SECRET
from ..._kube.objects import Kind, Ref, decoded, is_deleting, labels_of
from ..._model.cluster import cluster_of
from ..._model.kinds import APPLICATION, APPLICATION_SET, LOCAL_NAME, LOCAL_SERVER, PROJECT, cluster_secret_name
from ..._model.repository import TEMPLATE, identity_of
from ..._model.repository_secret import RepositoryOptions, item_identity
from ..._task.options import build, spec_of
from ..._task.validation import validate
from .fleet import Fleet, is_absent

# Tells the playbook's objects from those of a task or a rollout that has the same owner's name.
# Its value is a checksum of the object's key, since whoever copies an object copies its labels too.
OWNER_PLAYBOOK = f"{OWNER}-playbook"


def is_controlled(obj: Object) -> bool:
    return bool(dig(obj, "metadata", "ownerReferences"))


class ObjectList(ABC):
    """A variable whose items are objects. A key is the same text for an item and for what it means in the cluster."""

    def __init__(self, fleet: Fleet, variable: str, kind: Kind) -> None:
        self.fleet, self.variable, self.kind = fleet, variable, kind
        self.items = fleet.items(variable)

    @abstractmethod
    def key_of(self, item: Object) -> str: ...

    @abstractmethod
    def stored_key(self, obj: Object) -> str: ...

    @abstractmethod
    def read(self) -> dict[str, list[Object]]:
        """At least those that are marked or named. Under one key is all that a removal would take together."""

    @abstractmethod
    def address(self, obj: Object) -> Object:
        """The options that name it."""

    @abstractmethod
    def title(self, obj: Object) -> str: ...

    def consent(self) -> Object:
        """The options for a removal."""
        return {}

    def label_consent(self) -> Object:
        """The options for removing a label."""
        return {}

    def records_labels(self, item: Object) -> bool:
        """Whether the module itself removes a label that has left the item."""
        return False

    @cached_property
    def stored(self) -> dict[str, list[Object]]:
        return self.read()

    @cached_property
    def positions(self) -> dict[str, int]:
        return {self.key_of(item): position for position, item in enumerate(self.items)}

    def marks(self, key: str) -> Object:
        return {
            OWNER: self.fleet.options.owner,
            OWNER_INSTANCE: self.fleet.namespace,
            OWNER_PLAYBOOK: short_digest(key),
        }

    def is_marked(self, obj: Object) -> bool:
        return self.marks(self.stored_key(obj)).items() <= labels_of(obj).items()

    def mark(self) -> None:
        """The modules write the labels with the objects, so that no run can end between the two."""
        named = {key: self.stored[key][0] for key in self.positions if key in self.stored}
        unmarked = {key: obj for key, obj in named.items() if not self.is_marked(obj)}
        foreign = self._foreign(list(unmarked.values()))
        self._check_owners([obj for key in self.positions for obj in self.stored.get(key, ())])
        for key, position in self.positions.items():
            is_foreign = key in unmarked and self.kind.ref_of(unmarked[key]) in foreign
            if not (is_absent(self.items[position]) or is_foreign or self._is_built_in(key)):
                self.fleet.amendments[self.variable].patch(position, labels=self.marks(key))

    def remove_unnamed(self) -> None:
        fleet = self.fleet
        if not self.items:
            with suppress(Forbidden):
                if kept := [self.title(found[0]) for found in self._unnamed() if not is_deleting(found[0])]:
                    fleet.warn_of_empty(self.variable, kept, "with 'state: absent'")
            return
        unnamed = self._unnamed()
        foreign = self._foreign([obj for found in unnamed for obj in found])
        taken = []
        for found in unnamed:
            obj = found[0]
            if any(self.kind.ref_of(one) in foreign or not self.is_marked(one) for one in found):
                taken.append(self.title(obj))
                continue
            # One that is being deleted is only waited for, and keeps the consent that it got.
            consent = {} if is_deleting(obj) else self.consent()
            fleet.amendments[self.variable].add(self.address(obj), **consent, state="absent")
            if not is_deleting(obj):
                fleet.removed[self.title(obj)] = True
        if taken:
            fleet.session.warn(
                f"These have left argocd_{self.variable} but stay, because something else manages them now: "
                f"{listing(sorted(taken))}. To stop this warning, remove their label {OWNER}."
            )

    def _unnamed(self) -> list[list[Object]]:
        return [
            found
            for key, found in self.stored.items()
            if key not in self.positions and any(map(self.is_marked, found)) and not self._is_built_in(key)
        ]

    def _is_built_in(self, key: str) -> bool:
        return self.kind == PROJECT and key == "default"

    def _foreign(self, objects: list[Object]) -> set[Ref]:
        by_ref = {self.kind.ref_of(obj): obj for obj in objects}
        return {ref for ref, obj in by_ref.items() if is_controlled(obj)} | self.fleet.foreign_owners(by_ref).keys()

    def _check_owners(self, named: list[Object]) -> None:
        options = self.fleet.options
        others = [f"{self.title(obj)} ({owner_of(obj)})" for obj in named if owner_of(obj) not in (None, options.owner)]
        if others and not options.adopt:
            raise Failure(
                f"argocd_{self.variable} names what belongs to another owner than '{options.owner}': "
                f"{listing(others)}. Nothing was changed. Drop or rename it, or take it over with -e argocd_adopt=true."
            )


class _Resources(ObjectList):
    def _ref(self, item: Object) -> Ref:
        return self.kind.ref(item["name"], item.get("app_namespace") or self.fleet.namespace)

    def key_of(self, item: Object) -> str:
        return self._ref(item).name_from(self.fleet.namespace)

    def stored_key(self, obj: Object) -> str:
        return self.kind.ref_of(obj).name_from(self.fleet.namespace)

    def read(self) -> dict[str, list[Object]]:
        fleet, named = self.fleet, [self._ref(item) for item in self.items]
        selector = f"{OWNER}={fleet.options.owner},{OWNER_INSTANCE}={fleet.namespace},{OWNER_PLAYBOOK}"
        nearby = {ref.namespace or "" for ref in named}
        marked = fleet.search(self.kind, nearby, selector=selector, metadata_only=True)
        found = {self.kind.ref_of(obj): obj for obj in marked}
        found |= read_all(fleet.session, [ref for ref in named if ref not in found])
        # A copy of a project in another namespace is none of this instance's.
        refs = [ref for ref in found if self.kind != PROJECT or ref.namespace == fleet.namespace]
        return {ref.name_from(fleet.namespace): [found[ref]] for ref in refs}

    def address(self, obj: Object) -> Object:
        ref = self.kind.ref_of(obj)
        return stated(name=ref.name, app_namespace=None if ref.namespace == self.fleet.namespace else ref.namespace)

    def title(self, obj: Object) -> str:
        return str(self.kind.ref_of(obj))

    def consent(self) -> Object:
        return {} if self.kind == PROJECT else stated(cascade=self.fleet.options.cascade)

    def records_labels(self, item: Object) -> bool:
        return item.get("strategy") != "merge"


class _Repositories(ObjectList):
    def key_of(self, item: Object) -> str:
        options = validate(spec_of(RepositoryOptions), {key: item.get(key) for key in ("url", "project", "template")})
        return " ".join(item_identity(build(RepositoryOptions, options))).strip()

    def stored_key(self, obj: Object) -> str:
        return " ".join(identity_of(obj)).strip()

    def read(self) -> dict[str, list[Object]]:
        return dict(grouped(repository_secrets(self.fleet.session, self.fleet.namespace), self.stored_key))

    def address(self, obj: Object) -> Object:
        secret_type, _url, project = identity_of(obj)
        return stated(url=decoded(obj).get("url"), project=project or None, template=secret_type == TEMPLATE or None)

    def title(self, obj: Object) -> str:
        address = self.address(obj)
        scope = f" of the project {address['project']}" if "project" in address else ""
        return f"{'template' if 'template' in address else 'repository'} {address.get('url')}{scope}"


class _Clusters(ObjectList):
    """By the Secret's name, which outlasts a new name or address."""

    def key_of(self, item: Object) -> str:
        session, server = self.fleet.session, ""
        if item.get("server"):
            server = server_url(item["server"], "'server'")
        if named := self._by_name.get(item.get("name") or ""):
            return next((key for key in named if key in self._by_server.get(server, ())), named[0])
        if not server and item.get("target"):
            server = target_endpoint(item["target"], session.options, session.runtime).server
        server = server or (LOCAL_SERVER if item.get("name") == LOCAL_NAME else "")
        return next(iter(self._by_server.get(server, ())), cluster_secret_name(server))

    def stored_key(self, obj: Object) -> str:
        return SECRET.ref_of(obj).name

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return grouped(self.stored, lambda key: cluster_of(self.stored[key][0]).name or key)

    @cached_property
    def _by_server(self) -> dict[str, list[str]]:
        return grouped(self.stored, lambda key: cluster_of(self.stored[key][0]).server or key)

    def read(self) -> dict[str, list[Object]]:
        secrets = cluster_secrets(self.fleet.session, self.fleet.namespace)
        twins = grouped(secrets, lambda secret: cluster_of(secret).server).values()
        return {
            self.stored_key(one): [one, *(other for other in group if other is not one)]
            for group in twins
            for one in group
        }

    def address(self, obj: Object) -> Object:
        return stated(name=cluster_of(obj).name or None, server=cluster_of(obj).server or None)

    def title(self, obj: Object) -> str:
        return f"cluster {cluster_of(obj).title}"

    def consent(self) -> Object:
        return stated(cascade=self.fleet.options.cascade, max_deletions=self.fleet.options.max_deletions)

    def label_consent(self) -> Object:
        return self.consent()


def object_lists(fleet: Fleet) -> list[ObjectList]:
    return [
        _Resources(fleet, "applicationsets", APPLICATION_SET),
        _Resources(fleet, "applications", APPLICATION),
        _Clusters(fleet, "clusters", SECRET),
        _Resources(fleet, "projects", PROJECT),
        _Repositories(fleet, "repositories", SECRET),
    ]
