"""The controller's grants. Each of a grant's three parts is named, and removed, by itself."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ..._base.errors import Failure, Forbidden
from ..._base.fields import Object, dig, grouped, stated
from ..._base.files import compact_json, short_digest
from ..._instance.controller import Grant
from ..._instance.stored_keys import StoredKey
from ..._kube.kinds import NAMESPACE
from ..._kube.objects import PREFIX, Ref, annotations_of
from ..._model.kinds import MANAGED_BY_LABEL
from .fleet import is_absent
from .keys import ListSection, StoredKeys

# With the value that takes each away.
_PARTS: Object = {"rules": [], "cluster_admin": False, "managed_namespaces": []}
# In place of a context, for a target that may hold credentials.
_OTHER_TARGET = "?"


class _Address(NamedTuple):
    name: str
    # NAMESPACE:NAME, or '-' for the controller's.
    account: str
    context: str

    @classmethod
    def of(cls, item: Object) -> _Address:
        account, target = item.get("service_account"), stated(**item.get("target") or {})
        context = target.get("context", "")
        if target.keys() - {"context"}:
            place = [context, target.get("host"), isinstance(target.get("kubeconfig"), str) and target["kubeconfig"]]
            context = _OTHER_TARGET + short_digest(compact_json(place))
        holder = f"{account['namespace']}:{account['name']}" if account else "-"
        return cls(item.get("name") or "default", holder, context)

    @classmethod
    def in_name(cls, name: str) -> _Address:
        return cls(*name.split(" ", 3)[1:])

    def with_part(self, part: str) -> str:
        return " ".join((part, *self))

    @property
    def options(self) -> Object:
        namespace, _colon, name = self.account.partition(":")
        account = {"name": name, "namespace": namespace} if name else None
        return stated(
            name=self.name, service_account=account, target={"context": self.context} if self.context else None
        )

    def __str__(self) -> str:
        account = "" if self.account == "-" else f" for {self.account}"
        place = f" on {self.context}" if self.context and not self.context.startswith(_OTHER_TARGET) else ""
        return f"grant {self.name}{account}{place}"


class Grants(ListSection):
    @cached_property
    def _positions(self) -> dict[_Address, int]:
        return {_Address.of(item): position for position, item in enumerate(self.fleet.items(self.variable))}

    def _item(self, address: _Address) -> Object:
        return self.fleet.items(self.variable)[self._positions[address]] if address in self._positions else {}

    def _each_stated(self) -> Iterator[tuple[str, Any]]:
        for address in self._positions:
            item = self._item(address)
            for part in _PARTS:
                if is_absent(item):
                    yield address.with_part(part), None
                elif item.get(part) is not None:
                    yield address.with_part(part), [item[part], item.get("namespaces")]

    def stored(self, names: Collection[str]) -> StoredKeys:
        found: dict[str, StoredKey] = {}
        for address in sorted(set(map(_Address.in_name, names))):
            try:
                found |= self._parts(address)
            except Failure as failure:
                # Its cluster is often retired with it.
                if not address.context or self._item(address):
                    raise
                self.fleet.session.warn(
                    f"The {address} has left the file, but stays in its cluster. To remove it, name it with its "
                    f"'target' and 'state: absent' for one run. {failure}"
                )
        return found

    def _parts(self, address: _Address) -> dict[str, StoredKey]:
        return self.fleet.session.once((Grants, address), lambda: self._read(address))

    def _read(self, address: _Address) -> dict[str, StoredKey]:
        session, item = self.fleet.session, self._item(address)
        if not item and address.context.startswith(_OTHER_TARGET):
            raise Failure("Only a target that is a context alone can be found again.")
        if target := (item or address.options).get("target"):
            session = session.target(target)
        is_own = address.account == "-"
        namespaces = [item["namespaces"]] if isinstance(item.get("namespaces"), str) else item.get("namespaces")
        grant = Grant(address.name, self.fleet.namespace if is_own else address.account, namespaces)
        stored = grant.stored(session)
        parts = {
            "rules": {ref: obj for ref, obj in stored.items() if ref.name == grant.rules_name},
            "cluster_admin": {ref: obj for ref, obj in stored.items() if ref.name == grant.admin_name},
            "managed_namespaces": self._labelled(address.name) if is_own else {},
        }
        return {address.with_part(part): _as_key(objects) for part, objects in parts.items() if objects}

    def _labelled(self, grant: str) -> dict[Ref, Object]:
        selector = f"{MANAGED_BY_LABEL}={self.fleet.namespace}"
        try:
            found = self.fleet.session.client.list(NAMESPACE, selector=selector, metadata_only=True)
        except Forbidden:
            return {}
        return {
            NAMESPACE.ref_of(obj): obj
            for obj in found
            if grant in annotations_of(obj).get(f"{PREFIX}managed-by-grants", "").split(",")
        }

    def remove(self, keys: StoredKeys) -> None:
        for address, names in grouped(keys, _Address.in_name).items():
            revoked = {part: none for part, none in _PARTS.items() if address.with_part(part) in names}
            if address in self._positions:
                self._amendment.patch(self._positions[address], **revoked)
            elif set(names) == self._parts(address).keys():
                self._amendment.add(address.options, state="absent")
                self.fleet.removed[str(address)] = True
                continue
            else:
                self._amendment.add(address.options, **revoked)
            self.fleet.removed.update(dict.fromkeys(map(self.title, names), False))

    def title(self, name: str) -> str:
        return f"'{name.partition(' ')[0]}' of the {_Address.in_name(name)}"


def _as_key(objects: dict[Ref, Object]) -> StoredKey:
    """With their uids, so that a grant that someone has made anew is another one."""
    value = {str(ref): [dig(obj, "metadata", "uid"), obj.get("rules")] for ref, obj in objects.items()}
    ref, obj = next(iter(objects.items()))
    path = ("metadata", "labels", MANAGED_BY_LABEL) if ref.kind == NAMESPACE else ("subjects",)
    return StoredKey(value, ref, obj, path)
