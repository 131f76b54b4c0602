"""The module `trust`. An operator leaves these three ConfigMaps alone once they exist, so they are edited directly."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._base.errors import InvalidInput
from ..._base.fields import Object, dig
from ..._base.keys import clean_certificates
from ..._instance.discovery import instance_namespace, require_instance
from ..._kube.batch import reconcile_all
from ..._kube.goals import Edit, Resource
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._model.kinds import PART_OF
from ..._model.trust import (
    DEFAULT_HOSTS,
    KnownHost,
    armour,
    check_certificate_host,
    edited,
    gpg_key_id,
    holds_certificates,
    parse_entries,
    parse_keys,
)
from ..._task.options import Guarded, Namespaced, Stateful, option

Data = Mapping[str, str]
# From a ConfigMap's data to the keys that change. Null removes one.
Changes = Callable[[Data], dict[str, str | None]]  # pylint: disable=unsupported-binary-operation

_HOSTS_KEY = "ssh_known_hosts"


@dataclass(frozen=True, kw_only=True, repr=False)
class TrustOptions(Guarded, Stateful, Namespaced):
    ssh_known_hosts: list[str] | None = option(
        "Lines as C(ssh-keyscan) prints them, in one text or a list. A key replaces the host's other keys of its type.",
        "With O(state=absent), a host alone removes all its keys.",
    )
    keep_default_hosts: bool = option(
        "V(false) removes the keys of GitHub, GitLab, Bitbucket and Azure DevOps that the task does not give.",
        default=True,
    )
    tls_certs: Object | None = option(
        "Host names, without a port, and for each the certificates to trust as PEM text. V(null) removes a host."
    )
    gpg_keys: list[str] | None = option(
        "Armoured public keys that may sign commits. One text can hold several.",
        "With O(state=absent), a key's ID or fingerprint is enough.",
        no_log=False,
    )


def ensure_trust(session: Session, options: TrustOptions) -> Object:
    if changes := planned_changes(options):
        namespace = instance_namespace(session, options)
        refs = {CONFIG_MAP.ref(name, namespace): change for name, change in changes.items()}
        goals = [Edit(ref, partial(_edited, session, ref, change)) for ref, change in refs.items()]
        reconcile_all(session, goals).raise_errors()
    return {}


def _edited(session: Session, ref: Ref, changes: Changes, current: Object | None) -> Object | None:
    data = changes(dig(current, "data", default={}))
    if current is None:
        if not data:
            return None
        # Created before the instance, the ConfigMap would never get Argo CD's default hosts.
        require_instance(session, ref.namespace or "")
    return Resource(ref, {"data": data} if data else {}, labels=PART_OF).wanted(current)


def planned_changes(options: TrustOptions) -> dict[str, Changes]:
    """For each ConfigMap that the task concerns. Raises for bad input."""
    removing = options.state == "absent"
    changes: dict[str, Changes] = {}
    if options.ssh_known_hosts or not options.keep_default_hosts:
        entries = parse_entries(options.ssh_known_hosts or (), bare_hosts=removing)
        if options.ssh_known_hosts and not entries:
            raise InvalidInput("'ssh_known_hosts' holds no key. Check the variable or the scan that should fill it.")
        add, drop = ([], entries) if removing else (entries, [])
        if not options.keep_default_hosts:
            drop += [KnownHost(host) for host in DEFAULT_HOSTS]
        changes["argocd-ssh-known-hosts-cm"] = partial(_host_changes, add, drop)
    if options.tls_certs:
        changes["argocd-tls-certs-cm"] = partial(_certificate_changes, _certificates(options.tls_certs, removing))
    if options.gpg_keys:
        changes["argocd-gpg-keys-cm"] = partial(_key_changes, _keys(options.gpg_keys, removing))
    return changes


def _host_changes(add: list[KnownHost], drop: list[KnownHost], data: Data) -> dict[str, str | None]:
    text = edited(data.get(_HOSTS_KEY, ""), add, drop)
    return {} if text == data.get(_HOSTS_KEY, "") else {_HOSTS_KEY: text}


def _certificates(given: Mapping[str, Any], removing: bool) -> dict[str, str | None]:
    certificates: dict[str, str | None] = {}
    for host, pem in given.items():
        check_certificate_host(host)
        if not (removing or pem is None or isinstance(pem, str)):
            raise InvalidInput(f"'tls_certs.{host}' must be PEM text, or null to remove the host.")
        certificates[host] = None if removing or pem is None else clean_certificates(pem, f"'tls_certs.{host}'")
    return certificates


def _certificate_changes(certificates: Mapping[str, str | None], data: Data) -> dict[str, str | None]:
    changes = {host: pem for host, pem in certificates.items() if pem != data.get(host)}
    return {host: pem for host, pem in changes.items() if not (pem and holds_certificates(data.get(host, ""), pem))}


def _keys(given: list[str], removing: bool) -> dict[str, bytes | None]:
    keys: dict[str, bytes | None] = {}
    for index, text in enumerate(given):
        if removing and (key_id := gpg_key_id(text)):
            keys[key_id] = None
        else:
            parsed = parse_keys(text, f"'gpg_keys[{index}]'")
            keys.update(dict.fromkeys(parsed) if removing else parsed)
    return keys


def _key_changes(keys: Mapping[str, bytes | None], data: Data) -> dict[str, str | None]:
    changes: dict[str, str | None] = {}
    for key_id, packets in keys.items():
        if packets is None and key_id in data:
            changes[key_id] = None
        elif packets and not _holds_key(data.get(key_id, ""), key_id, packets):
            changes[key_id] = armour(packets)
    return changes


def _holds_key(stored: str, key_id: str, packets: bytes) -> bool:
    with suppress(InvalidInput):
        return parse_keys(stored, key_id) == {key_id: packets}
    return False
