"""The keys of argocd-cm, as the text that Argo CD reads."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from .._base.documents import as_block, load_one
from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, dig, same
from .._base.problems import Problems
from .._base.times import parse_duration
from .._kube.names import as_text, is_data_key
from .kinds import ARGOCD_SECRET, PARAMETERS_MAP, RBAC_MAP
from .operator_settings import TEXT_FIELDS, TRACKING_METHODS

try:
    import yaml

    HAS_YAML = True
except ImportError:
    HAS_YAML = False

TRACKING_METHOD = "application.resourceTrackingMethod"
LABEL_KEY = "application.instanceLabelKey"

_COMMA_LISTS = (
    "application.allowedNodeLabels",
    "exec.shells",
    "helm.valuesFileSchemes",
    "resource.customLabels",
    "resource.excludeEventLabelKeys",
    "resource.includeEventLabelKeys",
    "resource.sensitive.mask.annotations",
)
_TEXTS = ("passwordPattern", "ui.bannercontent", "ui.bannerurl", "ui.cssurl")

# Argo CD compares these with one exact word, and takes any other text for the opposite.
_EXACT_FLAGS = {
    "application.sync.impersonation.enabled": "true",
    "application.sync.impersonation.enforced": "false",
    "cluster.inClusterEnabled": "false",
    "exec.enabled": "true",
    "ga.anonymizeusers": "false",
    "helm.enable": "true",
    "jsonnet.enable": "true",
    "kustomize.enable": "true",
    "oidc.tls.insecure.skip.verify": "true",
    "server.rbac.log.enforce.enable": "true",
    "statusbadge.enabled": "true",
    "ui.bannerpermanent": "true",
    "users.anonymous.enabled": "true",
}
# Go's ParseBool reads these.
_PARSED_FLAGS = (
    "admin.enabled",
    "application.sync.requireOverridePrivilegeForRevisionSync",
    "resource.ignoreResourceUpdatesEnabled",
    "server.rbac.disableApplicationFineGrainedRBACInheritance",
)

# These take only one whole number with one unit. The others also take Go's durations, which have no days.
_SIMPLE_DURATIONS = ("users.session.duration", "webhook.refresh.jitter")
DURATIONS = (
    "timeout.reconciliation",
    "timeout.reconciliation.jitter",
    "timeout.hard.reconciliation",
    *_SIMPLE_DURATIONS,
)

_NUMBERS = ("server.maxPodLogsToRender", "webhook.maxPayloadSizeMB", "webhook.refresh.jitter.threshold")
_CHOICES = {
    "application.resourceTrackingMethod": TRACKING_METHODS,
    "resource.respectRBAC": ("normal", "strict"),
    "ui.bannerposition": ("top", "bottom", "both"),
}
# Argo CD keeps the spaces around the commas of these.
_UNTRIMMED_LISTS = ("exec.shells", "resource.customLabels")

SCALARS = (*_EXACT_FLAGS, *_PARSED_FLAGS, *DURATIONS, *_NUMBERS, *_CHOICES, *_UNTRIMMED_LISTS, "url")

# A shape is `str`, `bool`, `int`, `object` for anything, a list of one shape, or a map of fields. "*" is any other.
_FILTERS = [{"apiGroups": [str], "kinds": [str], "clusters": [str]}]
_OPEN = {"*": object}
_OVERRIDE = {"health.lua": str, "actions": str, "ignoreDifferences": str, "ignoreResourceUpdates": str, **_OPEN}
_LINKS = [{"url": str, "title": str, "description": str, "icon.class": str, "if": str}]
SHAPES: dict[str, Any] = {
    "resource.exclusions": _FILTERS,
    "resource.inclusions": _FILTERS,
    "resource.compareoptions": {"ignoreAggregatedRoles": bool, "ignoreDifferencesOnResourceUpdates": bool, **_OPEN},
    "resource.customizations": {"*": _OVERRIDE},
    "resource.links": _LINKS,
    "application.links": _LINKS,
    "project.links": _LINKS,
    "additionalUrls": [str],
    "globalProjects": [{"projectName": str, "labelSelector": _OPEN}],
    "oidc.config": {"issuer": str, "clientID": str, "clientSecret": str, "requestedScopes": [str], **_OPEN},
    "dex.config": {"connectors": [_OPEN], **_OPEN},
    "extension.config": {"extensions": [_OPEN]},
    "repositories": [_OPEN],
    "repository.credentials": [_OPEN],
}
_KNOWN = (*SCALARS, *_COMMA_LISTS, *_TEXTS, *SHAPES, *TEXT_FIELDS.values())
_IGNORED = {"jsonPointers": [str], "jqPathExpressions": [str], "managedFieldsManagers": [str]}
CUSTOMIZATION_SHAPES: dict[str, Any] = {
    "ignoreDifferences": _IGNORED,
    "ignoreResourceUpdates": _IGNORED,
    "knownTypeFields": [{"field": str, "type": str}],
    "actions": {"discovery.lua": str, "definitions": [_OPEN], **_OPEN},
}
_CUSTOMIZATIONS = ("health", "useOpenLibs", *CUSTOMIZATION_SHAPES)
# What Argo CD 3 does not read, and its successor.
LEGACY_REPOSITORIES = {
    "repositories": "gitops.argocd.repository",
    "helm.repositories": "gitops.argocd.repository",
    "repository.credentials": "gitops.argocd.repository with 'template: true'",
}
_OTHER_PARSED_FLAG = re.compile(r"accounts\.[^.]+\.enabled|resource\.customizations\.useOpenLibs\..+")
_FLAG_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE", "t", "T", "1"), "true"),
    **dict.fromkeys(("false", "False", "FALSE", "f", "F", "0"), "false"),
}
_SIMPLE_DURATION = re.compile(r"[0-9]+[smhd]")
_DAYS = re.compile(r"(?:([0-9]+(?:\.[0-9]+)?)d)?(.*)", re.DOTALL)
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_MOST_SECONDS = 2**63 // 10**9
_LONGEST_DURATION = 40
# In fleet.yml, keys may stand alone, where an option beside them would be taken for one.
_OPTIONS = ("ignore_owner", "state", "restart", "wait", "wait_timeout", "namespace", "instance", "sso_secrets")
_CAPABILITIES = ("apiKey", "login")
ACCOUNT = re.compile(r"accounts\.[^.]+")

# By prefix, so that a later release's parameters are known too. argocd-cm has a few keys under `server.` of its own.
_PARAMETER = (
    r"application\.namespaces|(?:repo|commit)\.server|log\.format\.timestamp"
    r"|(?:(?:applicationset|notifications)?controller|(?:repo|commit|dex)server|hydrator|otlp|redis)\..+"
    r"|server\.(?:api|app|basehref|connection|content|default|dex|disable|enable|glob|grpc|http|insecure|k8s|k8sclient"
    r"|listen|log|login|metrics|oidc|profile|repo|rootpath|staticassets|sync|tls|webhook|x)(?:\..+)?"
)
_OPERATOR_FIELDS = {
    "application.namespaces": "spec.sourceNamespaces",
    "applicationsetcontroller.namespaces": "spec.applicationSet.sourceNamespaces",
}
_HOMES = (
    (r"policy\.(?:.*csv|default|matchMode)|scopes", RBAC_MAP, "Use gitops.argocd.user_rbac."),
    (r"(?:admin|accounts\.[^.]+)\.(?:password|passwordMtime|tokens)", ARGOCD_SECRET, "Use gitops.argocd.account."),
    (
        r"server\.secretkey|tls\.(?:crt|key)|webhook\.\w+\.(?:secret|uuid|username|password)",
        ARGOCD_SECRET,
        "Put it in that Secret, since anyone who reads ConfigMaps would see it here.",
    ),
    (r"(?:oidc|dex)\..*clientSecret", "a Secret", "Put it in 'sso_secrets', and refer to it as $argocd-sso:KEY."),
    (r"ssh_known_hosts", "argocd-ssh-known-hosts-cm", "Use gitops.argocd.trust."),
    (
        r"(?:service|template|trigger)\..+|subscriptions|defaultTriggers",
        "argocd-notifications-cm",
        "Use gitops.argocd.notifications.",
    ),
)

_Path: TypeAlias = "tuple[str | int, ...]"


def clean_settings(given: Mapping[str, Any], what: str = "settings") -> dict[str, str | None]:
    """Null stays, to remove its key. Text stays as it is, unless Argo CD would misread it."""
    with Problems() as problems:
        return {
            key: None if value is None else problems.check(clean_setting, key, value, f"{what} '{key}'")
            for key, value in given.items()
        }


def clean_setting(key: str, value: Any, what: str) -> str:
    check_setting_key(key, what)
    text = _text(key, value, what)
    if shape := shape_of(key):
        check_yaml(text, shape, what)
    return readable_form(key, text, what)


def check_no_option(key: str, what: str, holder: str) -> None:
    if key in _OPTIONS:
        raise InvalidInput(f"{what} is an option, and no key. Put the keys under '{holder}:', and '{key}' beside that.")


def check_setting_key(key: str, what: str) -> None:
    check_no_option(key, what, "settings")
    if not is_data_key(key):
        raise InvalidInput(
            f"{what} cannot be a key of argocd-cm. Use letters, digits, '-', '_' and '.'; "
            "wildcards work only inside the setting 'resource.customizations'."
        )
    if place := right_place(key):
        raise InvalidInput(f"{what} belongs in {place[0]}, and has no effect in argocd-cm. {place[1]}")
    if spelt := next((known for known in _KNOWN if known.lower() == key.lower() and known != key), None):
        raise InvalidInput(f"{what} is not a key that Argo CD reads. Did you mean '{spelt}'?")
    parts = key.split(".", 3)
    if len(parts) == 4 and key.startswith("resource.customizations."):
        if parts[2] not in _CUSTOMIZATIONS:
            raise InvalidInput(f"{what}: '{parts[2]}' is no customization. {suggestion(parts[2], _CUSTOMIZATIONS)}")
        if parts[3].count("_") > 1:
            raise InvalidInput(f"{what} must end in GROUP_KIND, KIND or 'all', with at most one '_'.")


def is_setting(key: str) -> bool:
    return key in _KNOWN or key.startswith(("resource.customizations.", "accounts.", "kustomize.", "ui.", "oidc."))


def doubts(settings: Mapping[str, str | None]) -> Iterator[str]:
    """Warnings. Each release adds keys, so an unknown one cannot be an error."""
    for key, value in settings.items():
        if value is None:
            continue
        if key in LEGACY_REPOSITORIES:
            yield f"Argo CD 3 ignores the setting '{key}'. Use {LEGACY_REPOSITORIES[key]}."
        elif key not in _KNOWN and not key.startswith(("resource.customizations.", "kustomize.buildOptions.")):
            for near in difflib.get_close_matches(key, _KNOWN, n=1, cutoff=0.9):
                yield f"Argo CD may not know the setting '{key}'. Did you mean '{near}'?"


def moot_label_key(method: str | None) -> Iterator[str]:
    if method == "annotation":
        yield (
            f"{LABEL_KEY} has no effect, because Argo CD tracks resources by annotation. "
            "For the label to be set, make the tracking method 'annotation+label'."
        )


def runs_dex(spec: Object) -> bool:
    """An operator starts Dex for spec.sso alone, whatever `dex.config` says."""
    return str(dig(spec, "sso", "provider")).lower() == "dex"


def _text(key: str, value: Any, what: str) -> str:
    if key in DURATIONS and isinstance(value, int) and not isinstance(value, bool):
        return f"{value}s"
    if isinstance(value, list) and (key in _COMMA_LISTS or ACCOUNT.fullmatch(key)):
        return ",".join(as_text(item, what) for item in value)
    is_plain = key in _KNOWN or key.startswith(("resource.customizations.", "accounts."))
    if isinstance(value, (list, dict)) and (shape_of(key) or not is_plain):
        return as_yaml(value)
    return as_text(value, what)


def readable_form(key: str, text: str, what: str) -> str:
    """The text that Argo CD reads as `text` was meant. Raises if there is none."""
    word = text.strip()
    if key in _EXACT_FLAGS or _is_parsed_flag(key):
        if word not in _FLAG_WORDS:
            raise InvalidInput(f"{what} must be true or false.")
        return _FLAG_WORDS[word]
    if key in DURATIONS:
        return duration_text(key, word, what)
    if key in _UNTRIMMED_LISTS:
        return ",".join(item.strip() for item in word.split(","))
    if ACCOUNT.fullmatch(key):
        for item in map(str.strip, text.split(",")):
            if item and item not in _CAPABILITIES:
                raise InvalidInput(f"{what} cannot hold '{item[:40]}'. {suggestion(item, _CAPABILITIES)}")
    elif word and key in _CHOICES and word not in _CHOICES[key]:
        raise InvalidInput(f"{what} cannot be '{word[:40]}'. {suggestion(word, _CHOICES[key])}")
    elif word and key in _NUMBERS and not re.fullmatch(r"[0-9]{1,9}", word):
        raise InvalidInput(f"{what} is not a whole number. Write it with digits alone.")
    elif word and key == "url" and not word.lower().startswith(("https://", "http://")):
        raise InvalidInput(f"{what} is not a web address, so logins through SSO would fail. Start it with https://.")
    return word if key in SCALARS else text


def is_misread(key: str, stored: str, readable: str) -> bool:
    """Whether Argo CD takes a stored text for something else than its readable form."""
    if key in _EXACT_FLAGS:
        return (stored == _EXACT_FLAGS[key]) != (readable == _EXACT_FLAGS[key])
    return stored not in _FLAG_WORDS if _is_parsed_flag(key) else stored != readable


def _is_parsed_flag(key: str) -> bool:
    return key in _PARSED_FLAGS or _OTHER_PARSED_FLAG.fullmatch(key) is not None


def duration_text(key: str, text: str, what: str) -> str:
    seconds = _seconds(text)
    if seconds is None or seconds > _MOST_SECONDS:
        raise InvalidInput(f"{what} is not a duration. Write it like '90s' or '5m', or as a number of seconds.")
    if _SIMPLE_DURATION.fullmatch(text) or (key not in _SIMPLE_DURATIONS and "d" not in text):
        return text
    if seconds % 1:
        raise InvalidInput(f"{what} has a fraction of a second, which Argo CD does not read. Round it.")
    unit, size = next((unit, size) for unit, size in _UNITS if seconds % size == 0)
    return f"{int(seconds // size)}{unit}"


def _seconds(text: str) -> float | None:
    match = _DAYS.fullmatch(text)
    if not (match and 0 < len(text) <= _LONGEST_DURATION and text.isascii()):
        return None
    try:
        return round(float(match[1] or 0) * 86400 + parse_duration(match[2] or "0").total_seconds(), 6)
    except (ValueError, OverflowError):
        return None


def right_place(key: str) -> tuple[str, str] | None:
    """Where a key belongs and how to set it there. None if it may be a key of argocd-cm."""
    if re.fullmatch(_PARAMETER, key):
        field = _OPERATOR_FIELDS.get(key)
        other = f" Under an operator, set {field} with gitops.argocd.instance." if field else ""
        return PARAMETERS_MAP, f"Use gitops.argocd.cmd_params.{other}"
    return next(((home, advice) for pattern, home, advice in _HOMES if re.fullmatch(pattern, key)), None)


def shape_of(key: str) -> Any:
    """None for a key that is plain text."""
    parts = key.split(".", 3)
    if len(parts) == 4 and key.startswith("resource.customizations."):
        return CUSTOMIZATION_SHAPES.get(parts[2])
    return SHAPES.get(key)


def as_yaml(value: Any, *, blocks: bool = False) -> str:
    """With `blocks`, text of several lines keeps them, so that a diff can be read."""

    class Dumper(yaml.SafeDumper):
        pass

    if blocks:
        Dumper.add_representer(str, as_block)
    text = str(yaml.dump(value, Dumper=Dumper, allow_unicode=True, width=2**20))
    # Go reads a few plain words, such as `y` and `1e3`, as other types. JSON is YAML that leaves no doubt.
    return text if same(load_one(text, "a setting"), value) else json.dumps(value, indent=2, sort_keys=True)


def check_yaml(text: str, shape: Any, what: str) -> None:
    if misfit := _misfit(load_one(text, what), shape, ()):
        path, problem = misfit
        raise InvalidInput(f"{what}, line {_line(text, path)}: {problem}")


def _misfit(value: Any, shape: Any, path: _Path) -> tuple[_Path, str] | None:
    if value is None or shape is object:
        return None
    name = "the value" if not path else f"'{path[-1]}'" if isinstance(path[-1], str) else "each item"
    if isinstance(shape, list):
        if not isinstance(value, list):
            return path, f"{name} must be a list. Start each item with '- '."
        misfits = (_misfit(item, shape[0], (*path, index)) for index, item in enumerate(value))
        return next(filter(None, misfits), None)
    if isinstance(shape, dict):
        return _misfit_in_map(value, shape, path) if isinstance(value, dict) else (path, f"{name} must be a map.")
    if shape is bool and not isinstance(value, bool):
        return path, f"{name} must be true or false."
    if shape is int and (isinstance(value, bool) or not isinstance(value, int)):
        return path, f"{name} must be a whole number, without quotes."
    return (path, f"{name} must be text.") if isinstance(value, (list, dict)) else None


def _misfit_in_map(value: dict[str, Any], shape: dict[str, Any], path: _Path) -> tuple[_Path, str] | None:
    # Go matches field names in any case.
    fields = {name.lower(): inner for name, inner in shape.items()}
    for name, item in value.items():
        inner = fields.get(name.lower(), fields.get("*"))
        if inner is None:
            return (*path, name), f"Argo CD would ignore the field '{name}'. {suggestion(name, shape)}"
        if misfit := _misfit(item, inner, (*path, name)):
            return misfit
    return None


def _line(text: str, path: _Path) -> int:
    try:
        node = mark = next(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except yaml.YAMLError:
        return 1
    for step in path:
        if isinstance(step, int):
            node = mark = node.value[step]
        elif pairs := [pair for pair in node.value if pair[0].value == step]:
            mark, node = pairs[-1]
        else:
            break
    return int(mark.start_mark.line) + 1
