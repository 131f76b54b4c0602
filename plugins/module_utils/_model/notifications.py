"""The keys of argocd-notifications-cm: their text, what they refer to, and their places under an operator."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._base.documents import load_one
from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, clone, dig, same
from .._kube.names import as_text, is_data_key, parse_selector
from .releases import Release, release_name
from .settings import as_yaml, check_yaml

# Keys with their texts. None removes one.
Entries: TypeAlias = "Mapping[str, str | None]"

NOTIFICATIONS_MAP = "argocd-notifications-cm"
NOTIFICATIONS_SECRET = "argocd-notifications-secret"
CONFIGURATION = "default-notifications-configuration"
SUBSCRIPTIONS, DEFAULT_TRIGGERS, CONTEXT = "subscriptions", "defaultTriggers", "context"

_OPEN = {"*": object}
_NAMED_TEXTS = {"*": str}
_TLS = {"insecureSkipVerify": bool, **_OPEN}
# A value of another type stops all notifications. A field that Argo CD does not know is only ignored.
_SERVICES: dict[str, Any] = {
    **dict.fromkeys(("awssqs", "gcppubsub", "github", "mattermost", "nats", "newrelic", "pagerduty"), _OPEN),
    **dict.fromkeys(("pushover", "rocketchat", "telegram", "webex"), _OPEN),
    "alertmanager": {"targets": [str], **_TLS},
    "email": {"port": int, "html": bool, "insecure_skip_verify": bool, **_OPEN},
    "googlechat": {"webhooks": _NAMED_TEXTS, **_OPEN},
    "grafana": _TLS,
    "opsgenie": {"apiKeys": _NAMED_TEXTS, **_OPEN},
    "pagerdutyv2": {"serviceKeys": _NAMED_TEXTS, **_OPEN},
    "slack": {"token": str, **_TLS},
    "teams": {"recipientUrls": _NAMED_TEXTS, **_OPEN},
    "teams-workflows": {"recipientUrls": _NAMED_TEXTS, **_OPEN},
    "webhook": {"url": str, "headers": [{"name": str, "value": str, **_OPEN}], "basicAuth": _OPEN, **_TLS},
}
# The last release that is known to lack each.
_LACKING = {"teams-workflows": (2, 14), "gcppubsub": (3, 3), "nats": (3, 3)}
_SHAPES: dict[str, Any] = {
    "template": {
        **dict.fromkeys(_SERVICES, _OPEN),
        "message": str,
        "slack": {"attachments": str, "blocks": str, "notifyBroadcast": bool, **_OPEN},
        "teams": {"facts": str, "sections": str, "potentialAction": str, **_OPEN},
        "webhook": {"*": {"method": str, "path": str, "body": str}},
    },
    "trigger": [{"when": str, "send": [str], "oncePer": str, "description": str}],
    SUBSCRIPTIONS: [{"recipients": [str], "triggers": [str], "selector": str}],
    DEFAULT_TRIGGERS: [str],
    CONTEXT: _NAMED_TEXTS,
}
_CREDENTIALS = re.compile(r"(?i)token|password|secret|apikey|privatekey|servicekeys|recipienturls|webhooks|nkey")
_SECRET_NAME = re.compile(r"\$([\w-]+)", re.ASCII)
_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
_ACTION = re.compile(r"\{\{(?:- )?(/\*.*?\*/|(?:" + _QUOTED + r"|[^\"'`{}])*?)(?: -)?\}\}", re.DOTALL)
_JINJA_NAME = re.compile(r"(?!now\b)[a-z][A-Za-z0-9]*[._][\w.]*\s*(?:\||$)")
_SUBSCRIBE = "notifications.argoproj.io/subscri"
_SECTIONS = {"trigger": "triggers", "template": "templates", "service": "services", SUBSCRIPTIONS: "subscriptions"}

# What an operator puts into a new configuration, as far as references go.
_STOCK = "created deleted deployed health-degraded sync-failed sync-running sync-status-unknown sync-succeeded"
STOCK_ENTRIES = {
    **{f"template.app-{name}": "{}" for name in _STOCK.split()},
    **{f"trigger.on-{name}": f"[{{when: 'true', send: [app-{name}]}}]" for name in _STOCK.split()},
}


def entry_key(kind: str, name: str) -> str:
    """A name that was copied with its prefix, as from the chart's values, means the same."""
    return f"{kind}.{name.removeprefix(f'{kind}.')}"


def clean_entry(key: str, value: Any, what: str) -> str:
    """From structured data, or from YAML text. Raises for what would stop all notifications on any release."""
    kind, _dot, name = key.partition(".")
    if not is_data_key(key) or key.endswith("."):
        raise InvalidInput(f"{what} is no valid name. Use letters, digits, '-', '_' and '.'.")
    if kind == "service" and name.count(".") > 1:
        raise InvalidInput(f"{what} must be TYPE or TYPE.NAME, with at most one dot.")
    text = value if isinstance(value, str) else as_yaml(value, blocks=True)
    check_yaml(text, _opened(_shape_of(key)), what)
    if (content := load_one(text, what)) is None:
        raise InvalidInput(f"{what} is empty. Check its variable, or set it to null to remove it.")
    for field, item in _texts(content):
        if kind == "template":
            _check_template(item, f"{what}, '{field}'")
        elif kind == "trigger" and field.lower() in ("when", "onceper"):
            _check_expression(item, f"{what}, '{field}'")
        elif kind == SUBSCRIPTIONS and field.lower() == "selector" and item.strip():
            parse_selector(item)
    return text


def _shape_of(key: str) -> Any:
    kind, _dot, name = key.partition(".")
    return _SERVICES.get(name.partition(".")[0], _OPEN) if kind == "service" else _SHAPES.get(kind, object)


def _opened(shape: Any) -> Any:
    if isinstance(shape, list):
        return [_opened(shape[0])]
    return {**_OPEN, **{name: _opened(inner) for name, inner in shape.items()}} if isinstance(shape, dict) else shape


def _texts(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each text, with the dotted names of the fields above it."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, f"{field}.{name}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)


def _check_template(text: str, what: str) -> None:
    actions = [action.strip() for action in _ACTION.findall(text)]
    if "{{" in _ACTION.sub("", text):
        raise InvalidInput(f"{what} has a '{{{{' or a quote that is not closed, which would stop all notifications.")
    for action in actions:
        if name := _JINJA_NAME.match(action):
            raise InvalidInput(
                f"{what} has '{name[0].rstrip('| ')}' in braces, which would stop all notifications. Go's names start "
                "with a dot, as in .app.metadata.name. Under !unsafe, pass Ansible's variables in 'template_context'."
            )
    opened = sum(bool(re.match(r"(if|range|with|define|block)\b", action)) for action in actions)
    if opened != actions.count("end"):
        raise InvalidInput(
            f"{what} needs one 'end' for each 'if', 'range' and 'with', or all notifications would stop."
        )


def _check_expression(text: str, what: str) -> None:
    bare = re.sub(_QUOTED + r"|//.*|(?s:/\*.*?\*/)", "", text)
    if re.search("[\"'`]", bare) or any(bare.count(left) != bare.count(right) for left, right in ("()", "[]", "{}")):
        raise InvalidInput(f"{what} has a quote or a bracket that is not closed, which would stop all notifications.")
    if re.search(r"(?<![=!<>])=(?!=)", re.sub(r"\blet\s+\w+\s*=", "", bare)):
        raise InvalidInput(f"{what} has a single '=', which would stop all notifications. Compare with '=='.")


def content_of(text: str | None) -> Any:
    """None also for text that is no YAML."""
    try:
        return load_one(text or "", "an entry")
    except InvalidInput:
        return None


def meaning(value: Any) -> Any:
    """Go gives an empty field the value of a missing one."""
    if isinstance(value, dict):
        return {name: meaning(item) for name, item in value.items() if item not in (None, "", [])}
    if isinstance(value, list):
        return [meaning(item) for item in value]
    return value


def means_the_same(key: str, stored: str | None, text: str | None) -> bool:
    if stored is None or text is None:
        return stored == text
    try:
        old = load_one(stored, key)
    except InvalidInput:
        return False
    new = load_one(text, key)
    return same(meaning(old or None), meaning(new or None))


def inline_secrets(key: str, text: str | None) -> Iterator[tuple[str, str]]:
    """The fields of a service that hold a credential, and not a reference to one, with their values."""
    for field, value in _texts(content_of(text)) if key.startswith("service.") else ():
        if _CREDENTIALS.search(field) and value and not re.search(r"(?:^|[\s/=])\$[\w-]", value):
            yield field, value


@dataclass(frozen=True)
class Reference:
    """`source` needs the template, trigger, service or secret that is called `name`."""

    source: str
    kind: str
    name: str


def references(data: Mapping[str, str]) -> Iterator[Reference]:
    for key, text in data.items():
        kind, content = key.partition(".")[0], content_of(text)
        for field, value in _texts(content):
            role = (kind, field.lower())
            if role == ("trigger", "send"):
                yield Reference(key, "template", value)
            elif role in ((SUBSCRIPTIONS, "triggers"), (DEFAULT_TRIGGERS, "")):
                yield Reference(key, "trigger", value)
            elif role == (SUBSCRIPTIONS, "recipients"):
                yield Reference(key, "service", value.partition(":")[0])
            elif kind == "service":
                yield from (Reference(key, "secret", name) for name in _SECRET_NAME.findall(value))
            elif kind == "template":
                actions = " ".join(_ACTION.findall(value))
                yield from (Reference(key, "secret", name) for name in re.findall(r"(?<!\w)\.secrets\.(\w+)", actions))


def subscribed(source: str, annotations: Mapping[str, str]) -> Iterator[Reference]:
    """What an Application or a project needs through its annotations."""
    for key, text in annotations.items():
        if key.startswith(f"{_SUBSCRIBE}be."):
            *triggers, service = key.removeprefix(f"{_SUBSCRIBE}be.").split(".")[:2]
            yield from (Reference(source, "trigger", trigger) for trigger in triggers)
            yield Reference(source, "service", service)
        elif key.startswith(f"{_SUBSCRIBE}ptions"):
            for field, value in _texts(content_of(text)):
                if (kind := field.lower().removeprefix("destinations.")) in ("trigger", "service"):
                    yield Reference(source, kind, value)


def defined(data: Mapping[str, str], secrets: Collection[str]) -> dict[str, set[str]]:
    """The names that a reference of each kind can use."""
    names: dict[str, set[str]] = {"service": set(), "template": set(), "trigger": set()}
    for key in data:
        kind, _dot, name = key.partition(".")
        if kind in names:
            names[kind].add(name.rpartition(".")[2] if kind == "service" else name)
    return {**names, "secret": set(secrets)}


def flaws(data: Mapping[str, str], release: Release | None) -> Iterator[str]:
    """What keeps an entry from working, other than its references."""
    services: dict[str, str] = {}
    for key, text in sorted(data.items()):
        kind, _dot, name = key.partition(".")
        try:
            if kind in ("service", *_SHAPES):
                check_yaml(text, _shape_of(key), f"'{key}'")
        except InvalidInput as error:
            yield str(error)
            continue
        if kind == "service":
            yield from _service_flaws(key, name.partition(".")[0], release)
            if (other := services.setdefault(name.rpartition(".")[2], key)) != key:
                yield f"'{other}' and '{key}' have one name, so only one of them would be used. Rename or remove one."
        elif kind in ("trigger", SUBSCRIPTIONS):
            needed = ["when", "send"] if kind == "trigger" else ["recipients"]
            needed += ["triggers"] if kind == SUBSCRIPTIONS and not content_of(data.get(DEFAULT_TRIGGERS)) else []
            for item in content_of(text) or []:
                stated = {field.lower() for field, value in (item or {}).items() if value}
                for field in (field for field in needed if field not in stated):
                    advice = "Add it, or set 'default_triggers'." if field == "triggers" else "Add it."
                    yield f"An item of '{key}' has no '{field}', so it sends nothing. {advice}"


def _service_flaws(key: str, service_type: str, release: Release | None) -> Iterator[str]:
    if service_type not in _SERVICES:
        yield (
            f"'{key}' has the unknown type '{service_type}', which stops all notifications. A service is called TYPE "
            f"or TYPE.NAME, as in 'webhook.ci'. {suggestion(service_type, _SERVICES)}"
        )
    elif release and release[:2] <= _LACKING.get(service_type, ()):
        yield f"Argo CD {release_name(release)} lacks the type of '{key}', which stops all notifications. Upgrade."


def entries_in(configuration: Object | None) -> dict[str, str]:
    """What the operator makes of a NotificationsConfiguration. It writes the context's values without quotes."""
    spec = dig(configuration, "spec", default={})
    data = {key: text for section in _SECTIONS.values() for key, text in (spec.get(section) or {}).items()}
    context = "".join(f"{name}: {value}\n" for name, value in sorted((spec.get(CONTEXT) or {}).items()))
    return {**data, CONTEXT: context} if context else data


def with_entries(configuration: Object, entries: Entries) -> Object:
    spec = clone(configuration.get("spec") or {})
    for key, text in entries.items():
        homes = [section for section in _SECTIONS.values() if key in (spec.get(section) or {})]
        for section in homes:
            del spec[section][key]
        if key == CONTEXT:
            spec[CONTEXT] = {name: _quoted(value) for name, value in (content_of(text) or {}).items()}
        elif text is not None:
            section = homes[-1] if homes else _SECTIONS.get(key.partition(".")[0], "triggers")
            spec[section] = {**(spec.get(section) or {}), key: text}
    return {**configuration, "spec": {section: content for section, content in spec.items() if content}}


def _quoted(value: Any) -> str:
    text = str(value) if isinstance(value, float) else as_text("" if value is None else value, CONTEXT)
    return text if "\n" not in text and same(content_of(f"a: {text}"), {"a": value}) else json.dumps(text)
