"""The instance's ConfigMaps, Secrets and workloads, and what later releases would change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from ...._base.errors import InvalidInput, listing, suggestion
from ...._base.fields import Object, dig
from ...._base.keys import certificate_lifetimes
from ...._base.times import parse_time
from ...._instance.accounts import HAS_BCRYPT, matches
from ...._instance.installation import ADMIN_PASSWORD
from ...._kube.kinds import CONFIG_MAP, SECRET
from ...._kube.objects import Ref, decoded, labels_of, last_applied
from ...._model.findings import WARNING
from ...._model.kinds import ARGOCD_SECRET, PARAMETERS_MAP, PROJECT, RBAC_MAP, SECRET_TYPE, SETTINGS_MAP
from ...._model.ownership import field_names
from ...._model.policy import SHUT_OUT, Policy, is_policy_key
from ...._model.releases import release_name
from ...._model.repository import REPOSITORY, TEMPLATE
from ...._model.settings import LEGACY_REPOSITORIES, check_setting_key, clean_setting, doubts, is_misread
from ...._model.tokens import account_tokens
from ...._model.trust import parse_entries, parse_keys
from ...._model.upgrade_notes import Installed, impacts
from ..findings import Findings
from ..fixes import task
from ..live_state import LiveState

_PART_OF = "app.kubernetes.io/part-of"
# The others are mounted, or read by a controller that needs no label.
_LABELLED = (SETTINGS_MAP, RBAC_MAP, "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm", "argocd-gpg-keys-cm")
_REFERENCE = re.compile(r"""(?:clientID|clientSecret|bindPW)["']?:\s*["']?\$([-\w.]+)(?::([-\w.]+))?""")
_GONE_IN_3 = {
    **{key: f"Move each one to {successor}." for key, successor in LEGACY_REPOSITORIES.items()},
    "server.rbac.log.enforce.enable": "Version 3 always enforces it. Grant 'logs, get' to those who need logs.",
}
_SOURCE_INTEGRITY = (3, 5)

_TYPES = ("cluster", "repository", "repo-creds", "repository-write", "repo-write-creds", "scm-creds")
_SERVING = (ARGOCD_SECRET, "argocd-server-tls", "argocd-repo-server-tls", "argocd-dex-server-tls")


def check_settings(live: LiveState, found: Findings) -> None:
    _check_workloads(live, found)
    if live.config_maps is None:
        return
    ref = CONFIG_MAP.ref(SETTINGS_MAP, live.namespace)
    if SETTINGS_MAP not in live.config_maps and not live.installation.reverts_edits:
        found.add("instance-missing", f"Namespace {live.namespace}", f"It has no {SETTINGS_MAP} and no ArgoCD")
    holders = [*map(live.config_maps.get, _LABELLED), dig(live.secrets, ARGOCD_SECRET)]
    for holder in filter(None, holders):
        if labels_of(holder).get(_PART_OF) != "argocd":
            kind = SECRET if holder["kind"] == SECRET.name else CONFIG_MAP
            found.add("settings-unlabelled", kind.ref_of(holder), f"Without the label {_PART_OF}, Argo CD misses it")
    for key, value in live.settings.items():
        with found.examining(ref):
            _check_setting(live, found, ref, key, value)
    _check_dropped(live, found, ref)
    _check_policy(live, found)
    _check_contested(live, found)
    for name in (SETTINGS_MAP, PARAMETERS_MAP) if live.installation.reverts_edits else ():
        with found.examining(CONFIG_MAP.ref(name, live.namespace)):
            _check_reverted(live, found, name)


def _check_setting(live: LiveState, found: Findings, ref: Ref, key: str, value: str) -> None:
    is_account = key.startswith("accounts.")
    if not value or key in _GONE_IN_3:
        return
    try:
        check_setting_key(key, f"'{key}'")
    except InvalidInput as error:
        found.add_advice("setting-ignored", ref, error)
        return
    try:
        if is_misread(key, value, readable := clean_setting(key, value, f"'{key}'")):
            cause = f"Argo CD does not read '{key}' as {readable!r}, since it is written {value!r}"
            title, settings = f"Write {key} as Argo CD reads it", {key: readable}
            rewrite = task(title, "extra_config", namespace=live.namespace, settings=settings)
            found.add("account-invalid" if is_account else "setting-invalid", ref, cause, tasks=[rewrite])
    except InvalidInput as error:
        # Argo CD skips an unknown field or capability, and reads the rest.
        is_skipped = "would ignore" in str(error) or "cannot hold" in str(error)
        finding_id = "account-invalid" if is_account else "setting-invalid"
        found.add_advice("setting-ignored" if is_skipped else finding_id, ref, error)
    for doubt in doubts({key: value}):
        found.add_advice("setting-ignored", ref, doubt)
    if is_account and not re.fullmatch(r"accounts\.[^.]+(\.enabled)?", key):
        found.add("setting-ignored", ref, f"'{key}' makes no account, since a name cannot hold a dot")
    if successor := live.installation.unread_keys().get(key):
        found.add("setting-ignored", ref, f"The operator's controller does not read '{key}'", fix=f"Use {successor}.")
    if key == "dex.config" and not live.installation.runs_dex():
        cause = "The operator runs no Dex for 'dex.config', so nobody can log in through it"
        fix = "With gitops.argocd.instance, set spec.sso to 'provider: dex', with this configuration as 'dex.config'."
        found.add("setting-invalid", ref, cause, fix=fix)
    if key in ("oidc.config", "dex.config") and live.secrets is not None:
        for reference in _broken_references(live.secrets, value):
            found.add("setting-reference-broken", ref, f"'{key}' refers to {reference}, so logins fail")


def _broken_references(secrets: dict[str, Object], text: str) -> Iterator[str]:
    lines = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("#"))
    for name, key in _REFERENCE.findall(lines):
        # Without a Secret's name it may be a variable of Dex, or a secret that starts with a dollar.
        if not key:
            continue
        if key not in dig(secrets, name, "data", default={}):
            yield f"the key '{key}' of the Secret {name}, which does not exist"
        elif labels_of(secrets[name]).get(_PART_OF) != "argocd":
            yield f"the Secret {name}, which lacks the label {_PART_OF}=argocd"


def _check_dropped(live: LiveState, found: Findings, ref: Ref) -> None:
    for key, fix in _GONE_IN_3.items():
        if live.settings.get(key, "").strip() in ("", "[]", "true"):
            continue
        if live.major_version == 3:
            found.add("setting-ignored", ref, f"Argo CD 3 ignores '{key}'", fix=fix)
        elif live.release is None:
            found.add("setting-deprecated", ref, f"Argo CD 3 drops '{key}'", fix=fix)


def _check_policy(live: LiveState, found: Findings) -> None:
    ref = CONFIG_MAP.ref(RBAC_MAP, live.namespace)
    policy = Policy(live.data(RBAC_MAP))
    if shut_out := policy.shut_out():
        found.add_advice("rbac-rule-ignored", ref, SHUT_OUT.format(listing(sorted(shut_out))))
    for key, text in live.data(RBAC_MAP).items():
        if is_policy_key(key):
            try:
                for fault in policy.faults(text, live.namespace):
                    found.add_advice("rbac-rule-ignored", ref, str(fault).replace("the policy", key, 1))
            except InvalidInput as error:
                found.add("rbac-policy-invalid", ref, str(error).replace("the policy", key, 1))
        elif key.endswith(".csv"):
            found.add("rbac-rule-ignored", ref, f"Argo CD does not read '{key}'", fix="Name it policy.NAME.csv.")


def _check_reverted(live: LiveState, found: Findings, name: str) -> None:
    asked = dig(last_applied(dig(live.config_maps, name, default={})), "data", default={})
    if lost := [key for key, value in asked.items() if live.data(name).get(key) != value]:
        cause = f"Someone applied {listing(lost)} to it, and the operator undid that"
        found.add("setting-reverted", CONFIG_MAP.ref(name, live.namespace), cause)


def _check_contested(live: LiveState, found: Findings) -> None:
    for ref, (obj, owner) in live.owned_settings.items():
        for base in (("data",), ("spec", "extraConfig"), ("spec", "rbac")):
            for first, second, paths in owner.contested(obj, *base):
                names = field_names(paths)
                if second:
                    cause = f"{names} gets one value from {first.owner}, and another from {second.owner}"
                    fix = f"State the same value in {first.place} and in {second.place}, or keep it in only one."
                else:
                    cause = f"{names} is not as {first.owner} states it, which will put it back or fail on it"
                    fix = f"If the live value is the right one, state it in {first.place}."
                found.add("setting-contested", ref, cause, fix=fix)


def _check_workloads(live: LiveState, found: Findings) -> None:
    for workload in live.workloads or ():
        subject = f"{workload['kind']} {live.namespace}/{workload['metadata']['name']}"
        wanted, ready = dig(workload, "spec", "replicas", default=1), dig(workload, "status", "readyReplicas")
        if wanted and not ready:
            found.add("component-unavailable", subject, f"None of its {wanted} pods is ready")
        elif not wanted and workload is live.controller:
            cause, fix = "It is scaled to zero, so nothing syncs", "Scale it up."
            found.add("component-unavailable", subject, cause, fix=fix, severity=WARNING)
    pods = [pod for pod in live.pods if "argocd" in labels_of(pod).get("app.kubernetes.io/name", "")]
    started = max(filter(None, (parse_time(pod["metadata"]["creationTimestamp"]) for pod in pods)), default=None)
    if started and live.parameters_changed and live.parameters_changed > started:
        cause = f"It changed on {live.parameters_changed:%Y-%m-%d at %H:%M} UTC, and no pod has started since"
        found.add("restart-needed", CONFIG_MAP.ref(PARAMETERS_MAP, live.namespace), cause)


def check_secrets(live: LiveState, found: Findings) -> None:
    for name, secret in (live.secrets or {}).items():
        ref = SECRET.ref_of(secret)
        with found.examining(ref):
            _check_label(found, secret)
            data = decoded(secret) if name in _SERVING or SECRET_TYPE in labels_of(secret) else {}
            found.check_certificates(ref, "Its certificate", data.get("tls.crt", ""))
            project = data.get("project") if labels_of(secret).get(SECRET_TYPE) in _TYPES[:2] else None
            if project and live.projects is not None and project not in live.projects:
                found.add("project-missing", ref, f"It belongs to the project {project!r}, which does not exist")
    homes = {app.ref.namespace for app in live.all_applications} - live.instance_homes
    for secret in live.other_secrets:
        if secret["metadata"]["namespace"] in homes and labels_of(secret)[SECRET_TYPE] in _TYPES[:3]:
            found.add("secret-ignored", SECRET.ref_of(secret), "It is beside the Applications, not with the instance")
    if live.secrets and ARGOCD_SECRET in live.secrets:
        with found.examining(SECRET.ref(ARGOCD_SECRET, live.namespace)):
            _check_accounts(live, found, live.secrets)
    _check_trust(live, found)


def _check_label(found: Findings, secret: Object) -> None:
    label, keys = labels_of(secret).get(SECRET_TYPE), set(secret.get("data") or ())
    if label is not None and label not in _TYPES:
        cause = f"Argo CD knows no Secrets of the type '{label}'"
        found.add("secret-ignored", SECRET.ref_of(secret), cause, fix=suggestion(label, _TYPES))
    elif label is None and ({"server", "config"} <= keys or ("url" in keys and keys & {"sshPrivateKey", "type"})):
        kind = "cluster" if "server" in keys else "repository"
        found.add("secret-ignored", SECRET.ref_of(secret), f"It looks like a {kind}, but lacks the label {SECRET_TYPE}")


def _check_accounts(live: LiveState, found: Findings, secrets: dict[str, Object]) -> None:
    stored = decoded(secrets[ARGOCD_SECRET])
    for key, value in stored.items():
        if key.startswith("accounts.") and key.endswith(".passwordMtime") and not parse_time(value):
            cause = f"'{key}' is not a time like 2030-01-31T12:00:00Z, which breaks every local account"
            found.add("account-invalid", SECRET.ref(ARGOCD_SECRET, live.namespace), cause)
    for account in [key.removesuffix(".tokens").removeprefix("accounts.") for key in stored if key.endswith(".tokens")]:
        if f"accounts.{account}" in live.settings:
            with suppress(ValueError):
                entries = account_tokens(stored, account)
                found.check_api_tokens(SECRET.ref(ARGOCD_SECRET, live.namespace), f"the account {account}", entries)
    place, key = next(iter(live.installation.admin_password_places.items()))
    text, hashed = decoded(secrets.get(place.name)).get(key, "").rstrip("\n"), stored.get(ADMIN_PASSWORD)
    if text and hashed and not HAS_BCRYPT:
        found.skip("The admin password", "The Python library 'bcrypt' is not installed.")
    elif text and hashed and not matches(text, hashed):
        found.add("admin-password-stale", place)


def _check_trust(live: LiveState, found: Findings) -> None:
    checks = {
        "argocd-ssh-known-hosts-cm": _host_problems,
        "argocd-tls-certs-cm": _certificate_problems,
        "argocd-gpg-keys-cm": _key_problems,
    }
    for name, problems in checks.items():
        ref = CONFIG_MAP.ref(name, live.namespace)
        with found.examining(ref):
            for cause in problems(live.data(name)):
                found.add("trust-entry-ignored", ref, cause)
    ref = CONFIG_MAP.ref("argocd-tls-certs-cm", live.namespace)
    for host, pem in dig(live.config_maps, ref.name, "data", default={}).items():
        found.check_certificates(ref, f"The certificate for {host}", pem, are_alternatives=True)


def _host_problems(data: dict[str, str]) -> Iterator[str]:
    for key in data.keys() - {"ssh_known_hosts"}:
        yield f"Argo CD reads only the key 'ssh_known_hosts', not '{key}'"
    try:
        parse_entries([data.get("ssh_known_hosts", "")])
    except InvalidInput as error:
        yield str(error).partition(". ")[0]


def _certificate_problems(data: dict[str, str]) -> Iterator[str]:
    for host, pem in data.items():
        if host.endswith((".pem", ".crt")):
            yield f"'{host}' is a file's name, but the key must be the repository's host name"
        elif not certificate_lifetimes(pem):
            yield f"'{host}' does not hold whole PEM certificates"


def _key_problems(data: dict[str, str]) -> Iterator[str]:
    for name, text in data.items():
        try:
            key_ids = list(parse_keys(text, f"'{name}'"))
        except InvalidInput as error:
            yield str(error).partition(". ")[0]
            continue
        if key_ids != [name.upper()]:
            yield f"'{name}' must hold exactly the key with that ID, but holds {', '.join(key_ids)}"


def check_upgrades(live: LiveState, found: Findings) -> None:
    release = live.release
    if release is None or release >= _SOURCE_INTEGRITY:
        for project in (live.projects or {}).values():
            if dig(project, "spec", "signatureKeys"):
                cause, fix = "Argo CD 4 drops 'signatureKeys'", "Move them to 'sourceIntegrity', which 3.5 has."
                found.add("setting-deprecated", PROJECT.ref_of(project), cause, fix=fix)
    if release is None or live.config_maps is None:
        return
    installed = Installed(
        live.config_maps,
        [app.use for app in live.applications if app.use],
        live.applicationsets,
        list((live.projects or {}).values()),
        live.secrets_of_type(REPOSITORY, TEMPLATE),
        live.workloads or (),
    )
    for impact in impacts(installed, release):
        finding_id = "upgrade-breaks" if impact.note.breaks else "setting-deprecated"
        subject = f"Upgrade from {release_name(release)} ({impact.note.id})"
        found.add(finding_id, subject, impact.cause, fix=impact.note.fix)
