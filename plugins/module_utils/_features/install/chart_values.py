"""The values of the argo-cd chart, and the settings that last only as values because the chart renders their keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._base.documents import load_one
from ..._base.errors import InvalidInput, suggestion
from ..._base.fields import Object, clone, dig, same
from ..._kube.merge import RECORD, drop_omitted, merge, paths_of
from ..._model.kinds import PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from ..._model.policy import check_group, combined_policy
from ..._model.settings import ACCOUNT, as_yaml
from ..._model.trust import edited, parse_entries, parse_keys
from ..._task.options import Options, option

_HOSTS_MAP = "argocd-ssh-known-hosts-cm"
NOTIFICATIONS_MAP = "argocd-notifications-cm"
GPG_MAP = "argocd-gpg-keys-cm"
TLS_MAP = "argocd-tls-certs-cm"
_HOSTS, _POLICY = "ssh_known_hosts", "policy.csv"
_CONTEXT = (NOTIFICATIONS_MAP, "context")
_SECTIONS = {
    SETTINGS_MAP: ("configs", "cm"),
    PARAMETERS_MAP: ("configs", "params"),
    RBAC_MAP: ("configs", "rbac"),
    _HOSTS_MAP: ("configs", "ssh"),
    TLS_MAP: ("configs", "tls", "certificates"),
    GPG_MAP: ("configs", "gpg", "keys"),
    NOTIFICATIONS_MAP: ("notifications",),
}
# What the chart renders for a null that overrides none of its defaults.
_NULL = "<nil>"

# A ConfigMap's name, and a key of it.
Key = tuple[str, str]
# Of all settings ConfigMaps.
Keys = Mapping[Key, str]
ValuePath = tuple[str, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class ChartSettingsOptions(Options):
    config_maps: Object | None = option(
        "By the name of a settings ConfigMap, such as C(argocd-cm), its keys with their text. V(null) removes a key."
    )
    admin_groups: list[str] | None = option("As in M(gitops.argocd.user_rbac).")
    template_context: Object | None = option("As in M(gitops.argocd.notifications).")
    known_hosts: list[str] | None = option("Lines that C(ssh_known_hosts) must have.")
    removed_hosts: list[str] | None = option("Hosts or lines that it must not have.")
    withdrawn: Object | None = option(
        "By the name of a settings ConfigMap, its keys that return to the chart's default unless the task's values "
        "state them. Each has a list of the parts that go, which is empty for all.",
        "A part is C(policy) or C(admin_groups) of C(policy.csv), a line of the known hosts, or a name in C(context).",
    )
    sensitive: list[str] | None = option("Parts of these settings that no output may show.", no_log=True)


def check_chart_settings(settings: ChartSettingsOptions) -> None:
    for name, data in (settings.config_maps or {}).items():
        if name not in _SECTIONS:
            raise InvalidInput(f"'settings.config_maps': '{name}' holds no settings. {suggestion(name, _SECTIONS)}")
        if not isinstance(data, dict) or not all(isinstance(text, (str, type(None))) for text in data.values()):
            raise InvalidInput(f"'settings.config_maps.{name}' must map keys to text or null. Quote each value.")
    for name, keys in (settings.withdrawn or {}).items():
        if name not in _SECTIONS:
            raise InvalidInput(f"'settings.withdrawn': '{name}' holds no settings. {suggestion(name, _SECTIONS)}")
        if not isinstance(keys, dict) or not all(isinstance(parts, list) for parts in keys.values()):
            raise InvalidInput(f"'settings.withdrawn.{name}' must map keys to lists. Use [] for a whole key.")
    for group in settings.admin_groups or ():
        check_group(group)
    _wanted(settings, {})


def combined_values(earlier: Object, stated: Object | None, strategy: str) -> Object:
    """The record of what was stated is a value itself, so that it stays and goes with the values that it describes."""
    if stated is None:
        return dict(clone(earlier))
    values: Object = {} if strategy == "replace" else clone(earlier)
    stated = without_record(stated)
    record = values.get(RECORD)
    if strategy == "apply" and isinstance(record, dict):
        drop_omitted(values, record, paths_of(stated))
    merge(values, stated, in_data=True)
    return values if strategy == "merge" else {**values, RECORD: paths_of(stated)}


def without_record(values: Object) -> Object:
    return {key: value for key, value in values.items() if key != RECORD}


def without_withdrawn(values: Object, withdrawn: Object, root: ValuePath) -> Object:
    values = dict(clone(values))
    for config_map, keys in withdrawn.items():
        for name, parts in keys.items():
            for *above, last in _paths_of((config_map, name), root):
                section = dig(values, *above, default={})
                if rest := parts and section.get(last) and _without_parts(last, section[last], parts):
                    section[last] = rest
                else:
                    section.pop(last, None)
    return values


def _without_parts(name: str, value: Any, parts: list[str]) -> Any:
    """`name` is the last step of the value's path."""
    if name == _POLICY:
        return combined_policy(value, "" if "policy" in parts else None, [] if "admin_groups" in parts else None)
    if name == "context":
        return {key: item for key, item in value.items() if key not in parts}
    if name == "argocdUrl":
        return None if name in parts else value
    rest = edited(value, [], parse_entries(parts))
    # Without this value, the chart's own hosts would be trusted again.
    return rest or ("\n" if name == "knownHosts" else "")


def keys_in(objects: Sequence[Object]) -> dict[Key, str]:
    """Of those that are settings ConfigMaps."""
    return {
        (obj["metadata"]["name"], key): "" if text is None else str(text)
        for obj in objects
        if obj.get("kind") == "ConfigMap" and obj["metadata"]["name"] in _SECTIONS
        for key, text in dig(obj, "data", default={}).items()
    }


def means_same(key: Key, left: str | None, right: str | None) -> bool:
    """As the module that writes this key judges it."""
    if not left or not right or left == right:
        return (left or "") == (right or "")
    with suppress(InvalidInput):
        return same(_meaning(key, left), _meaning(key, right))
    return False


def _meaning(key: Key, text: str) -> Any:
    config_map, name = key
    if config_map == NOTIFICATIONS_MAP:
        return load_one(text, name)
    if config_map == GPG_MAP:
        return parse_keys(text, name)
    if config_map == _HOSTS_MAP:
        return [line for line in text.splitlines() if line.strip()]
    is_account = config_map == SETTINGS_MAP and ACCOUNT.fullmatch(name)
    return sorted(word.strip() for word in text.split(",")) if is_account else text


def _named(settings: ChartSettingsOptions) -> dict[Key, str | None]:
    return {(name, key): text for name, data in (settings.config_maps or {}).items() for key, text in data.items()}


def _wanted(settings: ChartSettingsOptions, stored: Keys) -> dict[Key, str | None]:
    """What the settings make of the keys that they concern."""
    wanted = _named(settings)
    policy, hosts = (RBAC_MAP, _POLICY), (_HOSTS_MAP, _HOSTS)
    if policy in wanted or settings.admin_groups is not None:
        wanted[policy] = combined_policy(stored.get(policy, ""), wanted.get(policy), settings.admin_groups)
    if settings.known_hosts or settings.removed_hosts:
        add, drop = (
            parse_entries(settings.known_hosts or ()),
            parse_entries(settings.removed_hosts or (), bare_hosts=True),
        )
        wanted[hosts] = edited(stored.get(hosts, ""), add, drop)
    if settings.template_context:
        wanted[_CONTEXT] = as_yaml(merge(_context(stored.get(_CONTEXT)), settings.template_context))
    return wanted


def _paths_of(key: Key, root: ValuePath) -> list[ValuePath]:
    """The values that a key may come from. The usual one is first."""
    config_map, name = key
    section = (*root, *_SECTIONS[config_map])
    if config_map == _HOSTS_MAP:
        return [(*section, "extraHosts"), (*section, "knownHosts")]
    if config_map != NOTIFICATIONS_MAP or name == "subscriptions":
        return [(*section, name)]
    if key == _CONTEXT:
        return [(*section, "context"), (*section, "argocdUrl")]
    usual = {"service": "notifiers", "template": "templates"}.get(name.partition(".")[0], "triggers")
    return [(*section, part, name) for part in dict.fromkeys((usual, "notifiers", "templates", "triggers"))]


def _context(text: str | None) -> Object:
    context = load_one(text or "", "The notifications' context")
    return context if isinstance(context, dict) else {}


@dataclass(frozen=True, repr=False)
class ChartKeys:
    """The settings that a chart renders from the values alone, beside what the cluster has."""

    rendered: Keys
    # Of the revisions that may have written to the cluster.
    earlier: Sequence[Keys]
    live: Keys
    # The task's own values.
    stated: Object = field(default_factory=dict)
    # Where the values of the argo-cd chart are, in a chart that depends on it.
    root: ValuePath = ()

    def due(self, settings: ChartSettingsOptions) -> dict[Key, str | None]:
        """The keys that the release must render so that the settings are in effect and last."""
        on_rendered, on_live = _wanted(settings, self.rendered), _wanted(settings, self.live)
        due: dict[Key, str | None] = {key: None for key, text in self.rendered.items() if text == _NULL}
        for key, text in _wanted(settings, {**self.rendered, **self.edits()}).items():
            is_rendered_so = means_same(key, on_rendered[key], self.rendered.get(key))
            if not is_rendered_so and self._is_stated_twice(key, settings):
                raise InvalidInput(
                    f"'{key[1]}' of {key[0]} is stated twice, with different values: as the chart's value "
                    f"'{self.value_name(key)}', and in 'settings' or a settings variable. Keep one of them."
                )
            is_the_releases = any(key in keys for keys in (self.rendered, *self.earlier))
            if is_the_releases and not (is_rendered_so and means_same(key, on_live[key], self.live.get(key))):
                due[key] = text
        return due

    def _is_stated_twice(self, key: Key, settings: ChartSettingsOptions) -> bool:
        """Groups and hosts add to what the values state, and the context is a map."""
        if key != _CONTEXT or key in _named(settings):
            return key in _named(settings) and self.is_stated(key)
        context, url = (dig(self.stated, *path) for path in self._paths(key))
        own = {**(context or {}), **({"argocdUrl": url} if url else {})}
        return any(name in own and own[name] != value for name, value in (settings.template_context or {}).items())

    def edits(self) -> dict[Key, str]:
        """What somebody has changed in the cluster, where the task's values say nothing."""
        return {
            key: text
            for key, text in self.live.items()
            if self.earlier and key in self.rendered and not self.is_stated(key)
            if not any(means_same(key, text, keys.get(key)) for keys in (self.rendered, *self.earlier))
        }

    def is_stated(self, key: Key) -> bool:
        return any(dig(self.stated, *path) is not None for path in self._paths(key))

    def value_name(self, key: Key) -> str:
        paths = self._paths(key)
        return ".".join(next((path for path in paths if dig(self.stated, *path) is not None), paths[0]))

    def with_keys(self, values: Object, keys: Mapping[Key, str | None]) -> Object:
        """The values from which the chart renders these keys so."""
        values = dict(clone(values))
        for key, text in keys.items():
            if means_same(key, text, self.rendered.get(key)):
                continue
            fields = self._fields(key, text, values)
            for path in self._paths(key):
                dig(values, *path[:-1], default={}).pop(path[-1], None)
            for path, value in fields.items():
                for step in reversed(path):
                    value = {step: value}
                merge(values, value, in_data=True)
        return values

    def _paths(self, key: Key) -> list[ValuePath]:
        return _paths_of(key, self.root)

    def _fields(self, key: Key, text: str | None, values: Object) -> dict[ValuePath, Any]:
        paths = self._paths(key)
        if text is None:
            # This also takes out a key that the chart has by default.
            return {paths[0]: ""} if key[0] == SETTINGS_MAP else {}
        if key[0] == _HOSTS_MAP:
            extra, known = paths
            if not text.startswith(self.rendered.get(key) or "\0"):
                return {known: text}
            # The chart's own hosts then still follow its upgrades.
            lines = [*dig(values, *extra, default="").splitlines(), *text.removeprefix(self.rendered[key]).splitlines()]
            kept = {} if dig(values, *known) is None else {known: dig(values, *known)}
            return {**kept, extra: "".join(f"{line}\n" for line in lines if line.strip())}
        if key == _CONTEXT:
            context = _context(text)
            return {paths[1]: context.pop("argocdUrl", ""), paths[0]: context}
        return {paths[0]: load_one(text, key[1]) if key == (NOTIFICATIONS_MAP, "subscriptions") else text}
