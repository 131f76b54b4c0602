"""Variables that nothing reads, but that were meant for us. They would skip a role, or leave the current context."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..module_utils._base.errors import InvalidInput
from ..module_utils._task.options import CONNECTION
from ._variables import LISTS, MAPS, MAPS_OR_LISTS, OTHER_MAPS, PUBLISHED, VARIABLES, load_module

_PREFIX = "argocd_"
_CUTOFF = 0.85
_TAKE_COLLECTIONS = {"argocd_connection", "argocd_install", *MAPS, *LISTS, *MAPS_OR_LISTS, *OTHER_MAPS}
# Other words for a variable. With one plain value, such a name is the user's own: argocd_repo may hold a URL.
_SYNONYMS = {
    "argocd_connection": ("conn", "auth", "hub"),
    "argocd_install": ("subscription", "upstream_install", "installation", "operator"),
    "argocd_extra_config": ("config", "cm", "settings", "configure"),
    "argocd_user_rbac": ("rbac", "policy", "rbac_policy"),
    "argocd_accounts": ("users", "local_users"),
    "argocd_trust": ("known_hosts", "tls_certs", "gpg_keys"),
    "argocd_repositories": ("repos", "repository", "repo_creds"),
    "argocd_projects": ("appprojects", "projs"),
    "argocd_applications": ("apps",),
    "argocd_applicationsets": ("appsets", "sets"),
    "argocd_apply": ("manifests",),
    "argocd_tenants": ("tenant_applications", "tenant_apps"),
    "argocd_rollout": ("waves",),
}
# Not username, password or ca_cert: those may as well be for Argo CD's own API.
_CONNECTION_WORDS = {
    **{option: option for option in ("context", "kubeconfig", "api_key", "in_cluster", "impersonate_user")},
    **dict.fromkeys(("kube_context", "k8s_context", "hub_context", "ctx"), "context"),
    **dict.fromkeys(("kubeconfig_path", "kubeconfig_file", "hub_kubeconfig"), "kubeconfig"),
}
# People set these for one run with -e, and so guess at flags such as argocd_rollout_only_wave.
_ACTIONS = (
    "argocd_rollout",
    "argocd_backup",
    "argocd_export",
    "argocd_preview",
    "argocd_restore",
    "argocd_uninstall",
    "argocd_rollback",
    "argocd_freeze",
    "argocd_status",
)
_SHORT_FLAGS = {"argocd_ns": "argocd_namespace", "argocd_wave": "argocd_rollout_wave"}


def check_spelling(defined: Mapping[str, Any], connection_values: Collection[Any] = ()) -> None:
    """`defined` holds raw values. A name is the user's own if another variable or the connection uses it."""
    # Where Ansible puts the text of an -e that is neither key=value nor @file.
    if "_raw_params" in defined:
        raise InvalidInput("An -e option sets no variable. Put @ before a file's name, as in -e @fleet.yml.")
    advice = {name: text for name in defined if (text := _advice(name, defined, connection_values))}
    _refuse_unused(advice, defined)


def check_connection_spelling(defined: Mapping[str, Any]) -> None:
    """The part that matters to a task outside the roles."""
    names = (name for name in defined if _meant(name, ("argocd_connection",)) and not _is_result(defined[name]))
    _refuse_unused(dict.fromkeys(names, "Did you mean 'argocd_connection'?"), defined)


def _refuse_unused(advice: Mapping[str, str], defined: Mapping[str, Any]) -> None:
    if not advice:
        return
    own = [value for name, value in defined.items() if name not in ("hostvars", "vars", "groups")]
    used = {word for template in _templates(own) for word in re.findall(r"\w+", template)}
    if problems := [f"No role reads the variable '{name}'. {advice[name]}" for name in advice if name not in used]:
        raise InvalidInput(f"{' '.join(problems)} If it is your own, rename it.")


def _advice(name: str, defined: Mapping[str, Any], connection_values: Collection[Any]) -> str | None:
    if name in VARIABLES or not name.lower().startswith("a") or _is_result(value := defined[name]):
        return None
    is_collection = isinstance(value, (Mapping, list))
    # No published value is text, so argocd_rollout_waves=canary is still a typo.
    if name in PUBLISHED and not isinstance(value, str):
        return None
    # From the inventory plugin, and for a rollout's gates.
    if isinstance(value, Mapping) and (name == "argocd_wave" or (name == "argocd_cluster" and "facts" in value)):
        return None
    if meant := _SHORT_FLAGS.get(name) or _meant(name, VARIABLES):
        # Beside the real one, argocd_project may name a project and argocd_namespaces list some.
        is_apart = meant in defined and is_collection != (meant in _TAKE_COLLECTIONS)
        return None if is_apart else f"Did you mean '{meant}'?"
    if not name.startswith(_PREFIX):
        return None
    stem = name.removeprefix(_PREFIX)
    if option := _connection_option(stem):
        is_used = value in connection_values or (_is_template(value) and bool(connection_values))
        return None if is_used else f"Write it as argocd_connection: {{{option}: …}}."
    for variable in _ACTIONS:
        option = name.removeprefix(f"{variable}_")
        if option != name and option in load_module({**MAPS_OR_LISTS, **OTHER_MAPS}[variable]).spec:
            return f"Set '{option}' inside {variable}."
    synonyms = {word: variable for variable, words in _SYNONYMS.items() for word in words}
    word = _closest(stem, synonyms)
    # An expression's value is not known here, but a plural suggests a list.
    if word and (is_collection or (_is_template(value) and stem.endswith("s"))):
        return f"Did you mean '{synonyms[word]}'?"
    return None


def _meant(name: str, variables: Collection[str]) -> str | None:
    """The variable that `name` misspells, in its second part or in its first."""
    if name in variables or not name.lower().startswith("a"):
        return None
    by_stem = {variable.removeprefix(_PREFIX): variable for variable in variables}
    if name.startswith(_PREFIX):
        return by_stem.get(_closest(name.removeprefix(_PREFIX).lower(), by_stem) or "")
    folded = _folded(name)
    for stem, variable in by_stem.items():
        prefix = folded.removesuffix(_folded(stem))
        if prefix != folded and difflib.SequenceMatcher(None, prefix, "argocd").ratio() >= 0.8:
            return variable
    return None


def _connection_option(stem: str) -> str | None:
    if stem.startswith("connection_") and stem.removeprefix("connection_") in CONNECTION:
        return stem.removeprefix("connection_")
    return _CONNECTION_WORDS.get(_closest(stem, _CONNECTION_WORDS) or "")


def _closest(word: str, choices: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word, choices, n=1, cutoff=_CUTOFF)), None)


def _folded(name: str) -> str:
    return re.sub(r"[-_]", "", name.lower())


def _is_result(value: Any) -> bool:
    return isinstance(value, Mapping) and "changed" in value


def _is_template(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def _templates(value: Any) -> Iterator[str]:
    if _is_template(value):
        yield value
    elif isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _templates(item)
