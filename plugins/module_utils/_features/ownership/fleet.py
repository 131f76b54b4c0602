"""One owner's file, the instance that it is for, and what is to be done about the two."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..._apps.owners import find_owners
from ..._base.errors import Failure, Forbidden, InvalidInput, listing
from ..._base.fields import Object
from ..._instance.installation import Installation, find_installation
from ..._instance.stored_keys import StoredKey
from ..._kube.names import check_label_value
from ..._kube.objects import Kind, Ref
from ..._kube.session import Session
from ..._model.ownership import ForeignOwner
from ..._task.options import Options, option
from .amendments import Amendment


@dataclass(frozen=True, kw_only=True, repr=False)
class OwnerOptions(Options):
    """Each is a variable of the playbook site, after `argocd_`."""

    owner: str | None = option("A name for this file. The playbook site marks what it writes with it.")
    exclusive: bool = option("Remove what the owner wrote earlier and the file no longer names.", default=False)
    cascade: bool | None = option(
        "Whether the workloads go with the Applications that an exclusive run removes. It must be stated if one of "
        "them has the resources finalizer or delete hooks."
    )
    max_deletions: int = option(
        "If an exclusive run would delete more objects and accounts than this, it fails before any write.", default=5
    )
    adopt: bool = option("Take over the objects that the file names and that another owner wrote.", default=False)

    def check_limit(self, deleted: Collection[str]) -> None:
        if len(deleted) > self.max_deletions:
            raise Failure(
                f"This run would delete {len(deleted)} objects, and argocd_max_deletions is {self.max_deletions}: "
                f"{listing(sorted(deleted), 20)}. Nothing was changed. Check that the file is complete, or run with "
                f"-e argocd_max_deletions={len(deleted)}.",
                would_delete=sorted(deleted),
            )


def check_ownership(options: OwnerOptions) -> None:
    if options.exclusive and not options.owner:
        raise InvalidInput(
            "argocd_exclusive removes only what its owner wrote earlier, so it needs argocd_owner. "
            "Add a name for this file, such as 'argocd_owner: platform'."
        )
    check_label_value(options.owner or "", "argocd_owner")
    if options.max_deletions < 0:
        raise InvalidInput("argocd_max_deletions cannot be negative.")


@dataclass
class Fleet:
    session: Session
    namespace: str
    options: OwnerOptions
    # Each variable as a list of items, as the user wrote them.
    variables: Mapping[str, list[Object]]
    amendments: dict[str, Amendment] = field(default_factory=lambda: defaultdict(Amendment))
    # What goes, and whether each counts towards 'max_deletions'.
    removed: dict[str, bool] = field(default_factory=dict)
    # What goes as a value of the Helm release, before the other settings.
    withdrawn: list[str] = field(default_factory=list)

    def items(self, variable: str) -> list[Object]:
        return self.variables.get(variable) or []

    def item(self, variable: str) -> Object:
        return next(iter(self.items(variable)), {})

    @cached_property
    def installation(self) -> Installation:
        return find_installation(self.session, self.namespace)

    def search(self, kind: Kind, nearby: Iterable[str] = (), **filters: Any) -> list[Object]:
        """In the whole cluster, or for a user who may not, in the instance's namespace and those `nearby`."""
        try:
            return self.session.client.list(kind, **filters)
        except Forbidden:
            namespaces = sorted({self.namespace, *nearby})
            return [obj for namespace in namespaces for obj in self.session.client.list(kind, namespace, **filters)]

    def foreign_owners(self, objects: Mapping[Ref, Object]) -> dict[Ref, ForeignOwner]:
        return find_owners(self.session, self.namespace, objects)

    def withdraw(self, title: str, key: StoredKey, parts: list[str]) -> None:
        """As the option `settings.withdrawn` of helm_install."""
        config_maps = self.amendments["chart_settings"].patches.setdefault("0", {}).setdefault("withdrawn", {})
        config_maps.setdefault(key.ref.name, {}).setdefault(key.path[-1], []).extend(parts)
        self.withdrawn.append(title)

    def warn_of_empty(self, what: str, kept: Iterable[str], how: str) -> None:
        self.session.warn(
            f"argocd_{what} is undefined or empty, so these stay: {listing(sorted(kept))}. If that is a slip, check "
            f"its name and its vars file. To remove the last one on purpose, keep it {how} for one run."
        )


def installs_chart(variables: Mapping[str, list[Object]]) -> bool:
    """The role `install` then makes values of the settings that the chart renders."""
    return any(item.get("method") == "helm" for item in variables.get("install", ()))


def is_absent(item: Object) -> bool:
    return item.get("state") == "absent"
