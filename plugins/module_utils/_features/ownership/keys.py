"""What a file names that has no labels of its own: how to find each in the cluster, and how a module removes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..._base.errors import InvalidInput
from ..._base.fields import Object, dig, grouped, stated
from ..._base.files import short_digest
from ..._instance.accounts import ADMIN
from ..._instance.notifications import Notifier, find_notifier
from ..._instance.olm.environment import CLUSTER_CONFIG, cluster_config_namespaces, entries_of
from ..._instance.operator.flavors import DEFAULT_INSTANCE, find_subscription
from ..._instance.sso import SSO_SECRET
from ..._instance.stored_keys import StoredKey, data_keys, keys_at, param_keys, rbac_keys, setting_keys
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Ref, decoded
from ..._model.kinds import ARGOCD_SECRET, PROJECT, SUBSCRIPTION
from ..._model.notifications import CONTEXT, DEFAULT_TRIGGERS, SUBSCRIPTIONS, content_of, entry_key
from ..._model.policy import combined_policy
from ..._model.tokens import account_tokens, key_prefix, role_tokens
from ..._model.trust import DEFAULT_HOSTS, KnownHost, gpg_key_id, parse_entries, parse_keys
from .amendments import Amendment
from .fleet import Fleet, is_absent
from .objects import ObjectList, is_controlled

StoredKeys = Mapping[str, StoredKey]


class Section(ABC):
    """The names under one option of a variable. The defaults are for a map in a variable that is one map."""

    how_to_remove = "with the value null"
    # Whether the owners of other instances share it.
    spans_instances = False

    def __init__(self, fleet: Fleet, variable: str, option: str = "") -> None:
        self.fleet, self.variable, self.option = fleet, variable, option
        self.name = f"{variable}.{option}".rstrip(".")
        self.item = fleet.item(variable)

    @cached_property
    def stated(self) -> Object:
        """Each name with its value in the file, or None where the file itself removes it."""
        named = self._named()
        return dict.fromkeys(named) if is_absent(self.item) else named

    def _named(self) -> Object:
        if not isinstance(given := self.item.get(self.option) or {}, dict):
            raise InvalidInput(f"'{self.option}' of argocd_{self.variable} must be a map.")
        return dict(given)

    @abstractmethod
    def stored(self, names: Collection[str]) -> StoredKeys:
        """At least those of `names` that exist, except those that another variable names or that always stay."""

    def remove(self, keys: StoredKeys) -> None:
        self._amend(keys)
        self.fleet.removed.update(dict.fromkeys(map(self.title, keys), False))

    def _amend(self, keys: StoredKeys) -> None:
        self._amendment.patch(0, **{self.option: dict.fromkeys(keys)})

    @property
    def _amendment(self) -> Amendment:
        return self.fleet.amendments[self.variable]

    def chart_parts(self, name: str, key: StoredKey) -> list[str] | None:
        """The parts of a ConfigMap's key that the name stands for, or none for all. None if no chart takes it."""
        return [] if key.ref.kind == CONFIG_MAP else None

    def title(self, name: str) -> str:
        return f"{self.name} '{name}'"

    @property
    def salt(self) -> str:
        """Where values are secret: what keeps a reader of the inventory from testing a guess."""
        return ""

    def empty_part(self, siblings: Collection[Section]) -> str | None:
        """What may be empty by accident. An option that is left out is no accident while its variable names others."""
        if is_absent(self.item) or not any(one.stated for one in siblings if one.variable == self.variable):
            return self.variable
        return self.name if self.option in self.item and not self.stated else None


def _uid(holder: Object | None) -> str:
    return str(dig(holder, "metadata", "uid", default=""))


def _listed(value: Any) -> list[Any]:
    """One plain value counts as a list of one."""
    return value if isinstance(value, list) else [value] if value else []


class _Settings(Section):
    def stored(self, names: Collection[str]) -> StoredKeys:
        accounts = self.fleet.items("accounts")
        moved = {f"accounts.{one['name']}" for one in accounts if one["name"] != ADMIN or one.get("capabilities")}
        moved |= {f"{key_prefix(one['name'])}.enabled" for one in accounts if one.get("enabled") is not None}
        keys = setting_keys(self.fleet.session, self.fleet.installation)
        return {name: key for name, key in keys.items() if name not in moved}


class _Params(Section):
    def stored(self, names: Collection[str]) -> StoredKeys:
        return param_keys(self.fleet.session, self.fleet.installation, names)


class _SecretKeys(Section):
    @property
    def _ref(self) -> Ref:
        return SECRET.ref(SSO_SECRET, self.fleet.namespace)

    def stored(self, names: Collection[str]) -> StoredKeys:
        moved = dig(self.fleet.item("instance"), self.option, default={})
        return {name: key for name, key in data_keys(self.fleet.session, self._ref).items() if name not in moved}

    @property
    def salt(self) -> str:
        return next((_uid(key.holder) for key in data_keys(self.fleet.session, self._ref).values()), "")


def _notifier(fleet: Fleet) -> Notifier:
    return fleet.session.once(Notifier, lambda: find_notifier(fleet.session, fleet.installation, is_needed=False))


def _notification_keys(fleet: Fleet) -> StoredKeys:
    def read() -> StoredKeys:
        ref = _notifier(fleet).holder
        holder = fleet.session.client.get(ref)
        keys = keys_at(ref, holder, "data")
        for section in dig(holder, "spec", default={}):
            found = keys_at(ref, holder, "spec", section)
            keys |= {f"{CONTEXT}.{name}": key for name, key in found.items()} if section == CONTEXT else found
        if context := keys.pop(CONTEXT, None):
            values = content_of(context.value)
            for name in values if isinstance(values, dict) else ():
                keys[f"{CONTEXT}.{name}"] = replace(context, value=str(values[name]))
        return keys

    return fleet.session.once(_notification_keys, read)


class _NotificationSecrets(_SecretKeys):
    @property
    def _ref(self) -> Ref:
        return _notifier(self.fleet).secret


class _NotificationEntries(Section):
    def __init__(self, fleet: Fleet, option: str, kind: str) -> None:
        super().__init__(fleet, "notifications", option)
        self._kind = kind

    def _named(self) -> Object:
        given = super()._named()
        return {entry_key(self._kind, name).partition(".")[2]: value for name, value in given.items()}

    def stored(self, names: Collection[str]) -> StoredKeys:
        keys = _notification_keys(self.fleet)
        return {name: keys[key] for name in names if (key := f"{self._kind}.{name}") in keys}

    def chart_parts(self, name: str, key: StoredKey) -> list[str] | None:
        return [name] if self._kind == CONTEXT else []


class _Field(Section):
    """An option that is one value. To remove it is to state the one that Argo CD has without it."""

    def __init__(self, fleet: Fleet, variable: str, option: str, key: str, unset: Any) -> None:
        super().__init__(fleet, variable, option)
        self._key, self._unset = key, unset
        self.how_to_remove = f"as '{option}: {unset!r}'"

    def _named(self) -> Object:
        return stated(**{self.option: self.item.get(self.option)})

    def _amend(self, keys: StoredKeys) -> None:
        self._amendment.patch(0, **{self.option: self._unset})

    def title(self, name: str) -> str:
        return self.name


class _NotificationList(_Field):
    def stored(self, names: Collection[str]) -> StoredKeys:
        return stated(**{self.option: _notification_keys(self.fleet).get(self._key)})


class _RbacField(_Field):
    def stored(self, names: Collection[str]) -> StoredKeys:
        if not (key := rbac_keys(self.fleet.session, self.fleet.installation).get(self._key)):
            return {}
        text = key.value
        if self.option == "policy":
            text = combined_policy(text, None, []).strip()
        elif self.option == "admin_groups":
            text = combined_policy(text, "", None)
        is_unset = text in ("", self._unset) or (self.option == "scopes" and content_of(text) == self._unset)
        return {} if is_unset else {self.option: replace(key, value=text)}

    def chart_parts(self, name: str, key: StoredKey) -> list[str] | None:
        return [self.option] if self._key == "policy.csv" else []


class _AbsentItem(Section):
    """A list, whose entries a second item removes."""

    how_to_remove = "with 'state: absent'"

    def _amend(self, keys: StoredKeys) -> None:
        shared = {key: self.item.get(key) for key in ("operator_namespace", "wait", "wait_timeout")}
        self._amendment.add(stated(**shared), **{self.option: self._entries(keys)}, state="absent")

    def _entries(self, keys: StoredKeys) -> list[str]:
        return list(keys)


class _Certificates(Section):
    def stored(self, names: Collection[str]) -> StoredKeys:
        return data_keys(self.fleet.session, CONFIG_MAP.ref("argocd-tls-certs-cm", self.fleet.namespace))


class _SigningKeys(_AbsentItem):
    def _named(self) -> Object:
        named: Object = {}
        for text in _listed(self.item.get(self.option)):
            if only_id := gpg_key_id(text):
                named[only_id] = None
            else:
                named |= {key_id: packets.hex() for key_id, packets in parse_keys(text, self.option).items()}
        return named

    def stored(self, names: Collection[str]) -> StoredKeys:
        return data_keys(self.fleet.session, CONFIG_MAP.ref("argocd-gpg-keys-cm", self.fleet.namespace))


class _KnownHosts(_AbsentItem):
    def _named(self) -> Object:
        entries = parse_entries(_listed(self.item.get(self.option)), bare_hosts=True)
        # A host alone stands for all its keys.
        bare = tuple(f"{entry.host} " for entry in entries if not entry.key)
        return _by_host(entries) | dict.fromkeys(name for name in bare and self.stored(()) if name.startswith(bare))

    def stored(self, names: Collection[str]) -> StoredKeys:
        ref = CONFIG_MAP.ref("argocd-ssh-known-hosts-cm", self.fleet.namespace)
        if not (key := data_keys(self.fleet.session, ref).get(self.option)):
            return {}
        entries = []
        for line in key.value.splitlines():
            with suppress(InvalidInput):
                entries += [entry for entry in parse_entries([line]) if entry.host not in DEFAULT_HOSTS]
        return {name: replace(key, value=lines) for name, lines in _by_host(entries).items()}

    def _entries(self, keys: StoredKeys) -> list[str]:
        return [line for key in keys.values() for line in key.value]

    def chart_parts(self, name: str, key: StoredKey) -> list[str] | None:
        return list(key.value)


def _by_host(entries: list[KnownHost]) -> dict[str, list[str]]:
    """A key replaces the host's others of its type, unless it has a marker such as @revoked."""

    def name(entry: KnownHost) -> str:
        plain = f"{entry.host} {entry.key_type}"
        return f"{entry.marker} {plain} {short_digest(entry.key)}" if entry.marker else plain

    return {key: sorted(map(str, group)) for key, group in grouped(entries, name).items()}


class _OnSubscription(Section):
    spans_instances = True

    @property
    def _subscription(self) -> Object | None:
        session = self.fleet.session
        return session.once(SUBSCRIPTION, lambda: find_subscription(session, self.item.get("operator_namespace")))

    def _keys(self, values: Object) -> StoredKeys:
        subscription = self._subscription or {}
        given = self.fleet.item("install").get(self.option)
        moved = given if isinstance(given, dict) else _listed(given)
        return {
            name: StoredKey(value, SUBSCRIPTION.ref_of(subscription), subscription, ("spec", "config", "env"))
            for name, value in values.items()
            if name not in moved
        }

    def _stated_anywhere(self, option: str) -> list[Any]:
        return [value for variable in ("install", self.variable) if (value := self.fleet.item(variable).get(option))]


class _Variables(_OnSubscription):
    def stored(self, names: Collection[str]) -> StoredKeys:
        # OLM drops an empty value.
        values = {name: {"value": "", **entry} for name, entry in entries_of(self._subscription).items()}
        if self._stated_anywhere("cluster_config_namespaces"):
            values.pop(CLUSTER_CONFIG, None)
        return self._keys(values)

    @property
    def salt(self) -> str:
        return _uid(self._subscription)


class _ClusterScoped(_OnSubscription, _AbsentItem):
    def _named(self) -> Object:
        return dict.fromkeys(_listed(self.item.get(self.option)), True)

    def stored(self, names: Collection[str]) -> StoredKeys:
        if not self._subscription or any(CLUSTER_CONFIG in env for env in self._stated_anywhere("env")):
            return {}
        listed = cluster_config_namespaces(self._subscription) or ()
        return self._keys({name: True for name in listed if name != DEFAULT_INSTANCE})


class ListSection(Section):
    """Of a variable that is a list."""

    how_to_remove = "with 'state: absent'"

    @cached_property
    def stated(self) -> Object:
        return dict(self._each_stated())

    @abstractmethod
    def _each_stated(self) -> Iterator[tuple[str, Any]]: ...

    def empty_part(self, siblings: Collection[Section]) -> str | None:
        return None if self.fleet.items(self.variable) else self.variable

    def chart_parts(self, name: str, key: StoredKey) -> list[str] | None:
        return None


class _Accounts(ListSection):
    def _each_stated(self) -> Iterator[tuple[str, Any]]:
        for item in self.fleet.items(self.variable):
            if item["name"] != ADMIN:
                yield item["name"], None if is_absent(item) else item.get("capabilities") or []

    def stored(self, names: Collection[str]) -> StoredKeys:
        keys = setting_keys(self.fleet.session, self.fleet.installation)
        moved = dig(self.fleet.item("extra_config"), "settings", default={})
        return {name: keys[key] for name in names if (key := f"accounts.{name}") in keys and not moved.get(key)}

    def remove(self, keys: StoredKeys) -> None:
        for name in keys:
            self._amendment.add({"name": name}, state="absent")
        self.fleet.removed.update(dict.fromkeys(map(self.title, keys), True))

    def title(self, name: str) -> str:
        return f"account {name}"


class _Tokens(ListSection):
    """A name is `ACCOUNT/NAME` or `PROJECT:ROLE/NAME`."""

    def _each_stated(self) -> Iterator[tuple[str, Any]]:
        for item in self.fleet.items(self.variable):
            holder = item.get("account") or f"{item['project']}:{item['role']}"
            yield f"{holder}/{item['name']}", None if is_absent(item) else True

    def stored(self, names: Collection[str]) -> StoredKeys:
        session, namespace, found = self.fleet.session, self.fleet.namespace, {}
        for name in names:
            token = self._options(name)
            ref = PROJECT.ref(token["project"], namespace) if "role" in token else SECRET.ref(ARGOCD_SECRET, namespace)
            holder = session.once((_Tokens, ref), partial(session.client.get, ref))
            with suppress(ValueError):
                entries = (
                    role_tokens(holder, token["role"])
                    if "role" in token
                    else account_tokens(decoded(holder), token["account"])
                )
                # Renewals change its entry, and it stays the same token.
                if holder and any(entry.name == token["name"] for entry in entries):
                    found[name] = StoredKey(True, ref, holder, ("status", "tokens"))
        return found

    @staticmethod
    def _options(name: str) -> Object:
        holder, own = name.split("/")
        project, role = holder.partition(":")[::2]
        return {"name": own, **({"project": project, "role": role} if role else {"account": holder})}

    def remove(self, keys: StoredKeys) -> None:
        for name in keys:
            self._amendment.add(self._options(name), state="absent")
        self.fleet.removed.update(dict.fromkeys(map(self.title, keys), True))

    def title(self, name: str) -> str:
        return f"token {name}"


class _Metadata(ListSection):
    """Labels or annotations. A name is an object's key, a space, and the label."""

    how_to_remove = Section.how_to_remove

    def __init__(self, objects: ObjectList, option: str) -> None:
        super().__init__(objects.fleet, objects.variable, option)
        self._objects = objects

    def _each_stated(self) -> Iterator[tuple[str, Any]]:
        objects = self._objects
        for key, position in objects.positions.items():
            item = objects.items[position]
            if objects.records_labels(item):
                continue
            labels = item.get(self.option) or {}
            if is_absent(item):
                labels = dict.fromkeys(dig(objects.stored.get(key, [{}])[0], "metadata", self.option, default={}))
            yield from ((f"{key} {label}", value) for label, value in labels.items())

    def stored(self, names: Collection[str]) -> StoredKeys:
        objects = self._objects
        found: dict[str, StoredKey] = {}
        for key in {name.rpartition(" ")[0] for name in names} & objects.stored.keys():
            obj = objects.stored[key][0]
            item = objects.items[objects.positions[key]] if key in objects.positions else {}
            if item or objects.is_marked(obj) or is_controlled(obj):
                keys = keys_at(objects.kind.ref_of(obj), obj, "metadata", self.option)
                # With another strategy, the object's own record takes over.
                moved = item.get(self.option) or {} if objects.records_labels(item) else {}
                found |= {f"{key} {label}": one for label, one in keys.items() if label not in moved}
        return found

    def remove(self, keys: StoredKeys) -> None:
        objects = self._objects
        for key, names in grouped(keys, lambda name: name.rpartition(" ")[0]).items():
            obj, position = objects.stored[key][0], objects.positions.get(key)
            options = {self.option: dict.fromkeys(name.rpartition(" ")[2] for name in names), **objects.label_consent()}
            if position is not None and not objects.items[position].get(self.option, True):
                self.fleet.warn_of_empty(self.name, map(self.title, names), self.how_to_remove)
                continue
            if position is not None and not is_absent(objects.items[position]):
                self._amendment.patch(position, **options)
            elif position is None and is_controlled(obj) and not objects.records_labels({}):
                # Such as an operator's Secret for in-cluster, which itself stays.
                self._amendment.add(objects.address(obj), **options)
            else:
                continue
            self.fleet.removed.update(dict.fromkeys(map(self.title, names), False))

    def title(self, name: str) -> str:
        key, _space, label = name.rpartition(" ")
        return f"{self.option.removesuffix('s')} '{label}' of {self._objects.title(self._objects.stored[key][0])}"


def key_sections(fleet: Fleet, lists: list[ObjectList]) -> list[Section]:
    return [
        _Variables(fleet, "subscription_env", "env"),
        _ClusterScoped(fleet, "subscription_env", "cluster_config_namespaces"),
        _Settings(fleet, "extra_config", "settings"),
        _SecretKeys(fleet, "extra_config", "sso_secrets"),
        _Params(fleet, "cmd_params", "params"),
        *(_NotificationEntries(fleet, f"{kind}s", kind) for kind in ("service", "template", "trigger")),
        _NotificationEntries(fleet, "template_context", CONTEXT),
        _NotificationList(fleet, "notifications", "subscriptions", SUBSCRIPTIONS, []),
        _NotificationList(fleet, "notifications", "default_triggers", DEFAULT_TRIGGERS, []),
        _NotificationSecrets(fleet, "notifications", "secrets"),
        _RbacField(fleet, "user_rbac", "policy", "policy.csv", ""),
        _RbacField(fleet, "user_rbac", "admin_groups", "policy.csv", []),
        _RbacField(fleet, "user_rbac", "default_policy", "policy.default", ""),
        _RbacField(fleet, "user_rbac", "scopes", "scopes", ["groups"]),
        _RbacField(fleet, "user_rbac", "match_mode", "policy.matchMode", "glob"),
        _Accounts(fleet, "accounts"),
        _Tokens(fleet, "tokens"),
        _KnownHosts(fleet, "trust", "ssh_known_hosts"),
        _Certificates(fleet, "trust", "tls_certs"),
        _SigningKeys(fleet, "trust", "gpg_keys"),
        *(_Metadata(objects, option) for objects in lists for option in ("labels", "annotations")),
    ]
