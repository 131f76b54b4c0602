"""An instance's settings as variables. A key goes into the file only if its module would store it as it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..._base.documents import load_one
from ..._base.errors import InvalidInput
from ..._base.fields import Object, dig
from ..._base.files import short_digest
from ..._base.keys import clean_certificates
from ..._instance.installation import ADMIN_ENABLED, Installation
from ..._instance.notifications import find_notifier
from ..._instance.operator.flavors import DEFAULT_REF, RED_HAT, platform_flavor
from ..._kube.batch import read_all
from ..._kube.goals import Resource, differs
from ..._kube.kinds import CONFIG_MAP, ROUTE
from ..._kube.objects import PREFIX, Ref, annotations_of, labels_of
from ..._kube.session import Session
from ..._model.argocd_resource import RULES, check_whole, clean_spec, normal_spec
from ..._model.cmd_params import clean_params, reads_the_same
from ..._model.kinds import ARGOCD, PARAMETERS_MAP, PART_OF, RBAC_MAP, SETTINGS_MAP, SETTINGS_MAPS
from ..._model.notifications import (
    CONTEXT,
    DEFAULT_TRIGGERS,
    STOCK_ENTRIES,
    SUBSCRIPTIONS,
    clean_entry,
    entries_in,
    entry_key,
    inline_secrets,
    means_the_same,
)
from ..._model.operator_settings import RBAC_FIELDS, expected_rbac, uses_openshift_login
from ..._model.policy import Policy
from ..._model.settings import LEGACY_REPOSITORIES, clean_setting
from ..._model.trust import armour, check_certificate_host, edited, own_lines, parse_entries, parse_keys
from .fleet_file import FleetVariable
from .survey import HOLDS_SECRET, REWRITTEN, Survey

_SHIPPED = f"{PREFIX}defaults"
_ACCOUNT = re.compile(r"accounts\.(?!admin\Z)([A-Za-z0-9][-_A-Za-z0-9]{0,31})")
_SWITCH = {"true": True, "false": False}
_SCOPES = re.compile(r"\[([A-Za-z_]+(?:, [A-Za-z_]+)*)\]")
_NAMED_ENTRIES = ("service", "template", "trigger")
_NOTIFICATION_OPTIONS = {
    SUBSCRIPTIONS: "subscriptions",
    DEFAULT_TRIGGERS: "default_triggers",
    CONTEXT: "template_context",
}
_LISTED: dict[str, Any] = {SUBSCRIPTIONS: dict, DEFAULT_TRIGGERS: str}
_SECRET_REFERENCE = re.compile(r"(?i)(?<![\w$])(?:(?:bearer|basic|token) )?\$[\w-]+(?=[\s\"',}]|\Z)")
_NO_OPTION = "no option states it"


def read_holders(session: Session, installation: Installation) -> dict[Ref, Object]:
    """The objects that settings are kept in."""
    refs = [CONFIG_MAP.ref(name, installation.namespace) for name in SETTINGS_MAPS]
    holders = read_all(session, {*refs, _notifications_holder(session, installation)})
    return (
        {**holders, ARGOCD.ref_of(installation.resource): installation.resource} if installation.resource else holders
    )


def _notifications_holder(session: Session, installation: Installation) -> Ref:
    key = (_notifications_holder, installation.namespace)
    return session.once(key, lambda: find_notifier(session, installation, is_needed=False).holder)


class SettingsExport:
    def __init__(
        self, session: Session, installation: Installation, objects: Mapping[Ref, Object], survey: Survey
    ) -> None:
        self._session, self._installation, self._objects, self._survey = session, installation, objects, survey
        self._namespace = installation.namespace
        # The ArgoCD resource, which then holds the settings.
        self._resource = ARGOCD.ref_of(installation.resource) if installation.resource else None
        self._spec: Object = dig(installation.resource, "spec", default={})

    def variables(self) -> Iterator[FleetVariable]:
        yield FleetVariable("argocd_instance", self._instance(self._resource) if self._resource else {})
        settings = self._settings()
        accounts = self._take_accounts(settings)
        yield FleetVariable("argocd_extra_config", {"settings": settings} if "settings" in settings else settings)
        # An ArgoCD resource has them among its fields.
        params = {} if self._resource else self._data("argocd_cmd_params", PARAMETERS_MAP, self._param)
        yield FleetVariable("argocd_cmd_params", {"params": params} if "params" in params else params)
        yield FleetVariable("argocd_notifications", self._notifications())
        yield FleetVariable("argocd_user_rbac", self._user_rbac())
        yield FleetVariable("argocd_accounts", accounts, ["Passwords and tokens stay as they are."] if accounts else [])
        yield FleetVariable("argocd_trust", self._trust())

    def _each(
        self, variable: str, ref: Ref, path: tuple[str, ...], convert: Callable[[str, Any], Any]
    ) -> dict[str, Any]:
        """What `convert` makes of each key there that is the user's own."""
        obj, found = self._objects.get(ref), {}
        shipped = _shipped(obj)
        for key, value in sorted(dig(obj, *path, default={}).items()):
            with self._survey.attempt(variable, key):
                self._survey.check_field_unowned(ref, *path, key)
                if shipped.get(key) == short_digest(str(value)):
                    raise InvalidInput("as the manifests brought it")
                if ref.kind == CONFIG_MAP and not PART_OF.items() <= labels_of(obj).items():
                    raise InvalidInput(f"Argo CD does not see {ref.name}, which lacks its label 'part-of'")
                found[key] = convert(key, value)
        return found

    def _data(self, variable: str, name: str, convert: Callable[[str, str], Any]) -> dict[str, Any]:
        return self._each(variable, CONFIG_MAP.ref(name, self._namespace), ("data",), convert)

    def _instance(self, ref: Ref) -> Object:
        variable, spec = "argocd_instance", {}
        with self._survey.attempt(variable, ref.name):
            self._survey.check_unowned(ref)
            check_whole(self._spec)
            # Variables of their own state these.
            fields = {key: value for key, value in self._spec.items() if key not in ("extraConfig", "rbac")}
            public, paths = self._survey.split_secrets({"spec": _meaningful(fields, normal_spec(fields))})
            for path in paths:
                self._survey.leave_out(variable, path, HOLDS_SECRET)
            for key, value in dig(public, "spec", default={}).items():
                with self._survey.attempt(variable, f"spec.{key}"):
                    spec.update(self._instance_field(ref, {key: value}))
            return {"name": ref.name, **({"spec": spec} if spec else {})}
        return {}

    def _instance_field(self, ref: Ref, field: Object) -> Object:
        session, stored = self._session, self._objects[ref]
        cleaned = clean_spec(field)[0]
        if differs(stored, Resource(ref, {"spec": cleaned}, rules=RULES).wanted(stored), RULES):
            raise InvalidInput(REWRITTEN)
        if ref == DEFAULT_REF and field.get("nodePlacement"):
            raise InvalidInput("the operator sets it")
        lacks_routes = dig(field, "server", "route", "enabled") and not session.client.serves(ROUTE)
        if lacks_routes or (uses_openshift_login(field) and platform_flavor(session) != RED_HAT):
            raise InvalidInput("it needs OpenShift")
        return cleaned

    def _settings(self) -> dict[str, str]:
        variable, installation = "argocd_extra_config", self._installation
        has_oidc = installation.expected_settings(self._session).get("oidc.config")

        def setting(key: str, text: str) -> str:
            self._survey.check_public(key, text)
            if key in LEGACY_REPOSITORIES:
                raise InvalidInput("Argo CD 3 ignores it")
            if key == "dex.config" and text and has_oidc:
                raise InvalidInput("Argo CD uses 'oidc.config' in its place")
            if clean_setting(key, text, "it") != text:
                raise InvalidInput(REWRITTEN)
            installation.check_settings(self._session, {key: text})
            return text

        if self._resource:
            return self._each(variable, self._resource, ("spec", "extraConfig"), setting)
        return self._data(variable, SETTINGS_MAP, setting)

    def _take_accounts(self, settings: dict[str, str]) -> list[Object]:
        """Moves the keys of accounts out of `settings`."""
        accounts: list[Object] = []
        # In an ArgoCD resource, the module would turn this key into a field.
        if ADMIN_ENABLED in settings and not self._resource:
            accounts.append({"name": "admin", "enabled": _SWITCH[settings.pop(ADMIN_ENABLED)]})
        for key in list(settings):
            if match := _ACCOUNT.fullmatch(key):
                capabilities = sorted({word.strip() for word in settings.pop(key).split(",")} - {""})
                switch = settings.pop(f"{key}.enabled", None)
                enabled = {} if switch is None else {"enabled": _SWITCH[switch]}
                accounts.append({"name": match[1], "capabilities": capabilities, **enabled})
        return accounts

    def _param(self, key: str, text: str) -> str:
        self._survey.check_public(key, text)
        if not reads_the_same(key, text, clean_params({key: text})[key]):
            raise InvalidInput(REWRITTEN)
        return text

    def _notifications(self) -> Object:
        variable, ref = "argocd_notifications", _notifications_holder(self._session, self._installation)
        entries: Object = {}
        if not self._resource:
            entries = self._each(variable, ref, ("data",), self._notification)
        # Otherwise the module would switch them on.
        elif dig(self._spec, "notifications", "enabled"):
            for section in ("services", "templates", "triggers", SUBSCRIPTIONS):
                entries |= self._each(variable, ref, ("spec", section), self._notification)
            if text := entries_in(self._objects.get(ref)).get(CONTEXT):
                with self._survey.attempt(variable, CONTEXT):
                    self._survey.check_field_unowned(ref, "spec", CONTEXT)
                    entries[CONTEXT] = self._notification(CONTEXT, text)
        options: Object = {}
        for key, content in sorted(entries.items()):
            kind, _dot, name = key.partition(".")
            if name:
                options.setdefault(f"{kind}s", {})[name] = content
            elif content:
                options[_NOTIFICATION_OPTIONS[key]] = content
        return options

    def _notification(self, key: str, text: str) -> Any:
        kind, _dot, name = key.partition(".")
        if self._resource and key in STOCK_ENTRIES:
            raise InvalidInput("the operator brings it, so add it here if you have changed it")
        if not (entry_key(kind, name) == key if kind in _NAMED_ENTRIES else key in _NOTIFICATION_OPTIONS):
            raise InvalidInput(_NO_OPTION)
        self._survey.check_public(key, _SECRET_REFERENCE.sub("", text), is_service=kind == "service")
        if any(inline_secrets(key, text)):
            raise InvalidInput(HOLDS_SECRET)
        content = load_one(text, "it")
        if (content or name) and not means_the_same(key, text, clean_entry(key, content, "it")):
            raise InvalidInput(REWRITTEN)
        if content and not name:
            parts, wanted = (content.values(), (str, int)) if key == CONTEXT else (content, _LISTED[key])
            if not all(isinstance(part, wanted) for part in parts):
                raise InvalidInput(REWRITTEN)
        return content

    def _user_rbac(self) -> Object:
        variable, ref = "argocd_user_rbac", CONFIG_MAP.ref(RBAC_MAP, self._namespace)
        direct = dig(self._objects.get(ref), "data", default={})
        policy = Policy({**direct, **expected_rbac(self._spec)})

        def option(key: str, text: str) -> Object:
            self._survey.check_public(key, text)
            return _rbac_option(key, text, policy, self._namespace)

        if self._resource:
            keys = {field: key for key, field in RBAC_FIELDS.items()}
            path = ("spec", "rbac")
            found = self._each(variable, self._resource, path, lambda name, text: option(keys.get(name, name), text))
            for key in sorted(direct):
                if key.endswith(".csv") and direct[key] and key not in expected_rbac(self._spec):
                    self._survey.leave_out(variable, key, f"it is not in {self._resource}")
        else:
            found = self._data(variable, RBAC_MAP, option)
        return {name: value for one in found.values() for name, value in one.items()}

    def _trust(self) -> Object:
        variable = "argocd_trust"

        def known_hosts(key: str, text: str) -> list[str]:
            if key != "ssh_known_hosts":
                raise InvalidInput(_NO_OPTION)
            lines = []
            for line in own_lines(text):
                with self._survey.attempt(variable, f"a line of {key}"):
                    parse_entries([line])
                    lines.append(line)
            if edited(text, parse_entries(lines), []) != text:
                raise InvalidInput(REWRITTEN)
            return lines

        trust = {
            **self._data(variable, "argocd-ssh-known-hosts-cm", known_hosts),
            "tls_certs": self._data(variable, "argocd-tls-certs-cm", _certificates),
            "gpg_keys": list(self._data(variable, "argocd-gpg-keys-cm", _gpg_key).values()),
        }
        return {name: value for name, value in trust.items() if value}


def _shipped(config_map: Object | None) -> Object:
    """The digest of each key that upstream's manifests brought."""
    with suppress(InvalidInput):
        if isinstance(record := load_one(annotations_of(config_map).get(_SHIPPED, ""), _SHIPPED), dict):
            return record
    return {}


def _meaningful(fields: Object, normal: Object) -> Object:
    """Without the empty sections that the operator adds."""
    kept = {key: value for key, value in fields.items() if key in normal}
    return {key: _meaningful(value, normal[key]) if isinstance(value, dict) else value for key, value in kept.items()}


def _rbac_option(key: str, text: str, policy: Policy, namespace: str) -> Object:
    if key == "policy.csv":
        for fault in policy.faults(text, namespace):
            if fault.is_denial:
                raise InvalidInput(str(fault))
        return {"policy": text}
    if key == "policy.default" and re.fullmatch(r"[^\s,]*", text):
        return {"default_policy": text}
    if key == "policy.matchMode" and text in ("glob", "regex"):
        return {"match_mode": text}
    if key == "scopes" and (scopes := _SCOPES.fullmatch(text)):
        return {"scopes": scopes[1].split(", ")}
    raise InvalidInput(REWRITTEN if key in RBAC_FIELDS else _NO_OPTION)


def _certificates(host: str, text: str) -> str:
    check_certificate_host(host)
    return clean_certificates(text, "it")


def _gpg_key(key_id: str, text: str) -> str:
    keys = parse_keys(text, "it")
    if list(keys) != [key_id]:
        raise InvalidInput("it is not stored under its own ID")
    return armour(keys[key_id])
