"""The module `notifications`: services, templates, triggers and subscriptions, with their references checked."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._base.errors import Failure, InvalidInput, suggestion, summary
from ..._base.fields import Object, dig, same
from ..._base.problems import Problems
from ..._instance.discovery import instance_namespace
from ..._instance.installation import Data, Installation, find_installation
from ..._instance.notifications import Notifier, find_notifier
from ..._instance.source_namespaces import list_managed
from ..._kube.goals import Resource
from ..._kube.names import as_text, is_data_key
from ..._kube.objects import annotations_of, encoded
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import APPLICATION, PART_OF, PROJECT
from ..._model.notifications import (
    CONTEXT,
    DEFAULT_TRIGGERS,
    SUBSCRIPTIONS,
    Entries,
    Reference,
    clean_entry,
    content_of,
    defined,
    entry_key,
    flaws,
    inline_secrets,
    meaning,
    means_the_same,
    references,
    subscribed,
)
from ..._model.settings import as_yaml
from ..._task.options import Guarded, Namespaced, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class NotificationsOptions(Guarded, Waiting, Stateful, Namespaced):
    services: Object | None = option(
        "Where messages go. A key is a type, such as C(slack), or a type and a name, such as C(webhook.ci).",
        "A value has the service's own fields, in which C($NAME) stands for a key of O(secrets). V(null) removes one.",
    )
    templates: Object | None = option(
        "What messages say, by name. A value has C(message), and fields for each type of service. V(null) removes one.",
        "Mark text that holds Go's double braces with C(!unsafe), or Ansible takes it for Jinja and fails.",
    )
    triggers: Object | None = option(
        "When messages are sent, by name. A value is a list of conditions, each with C(when), C(send), and "
        "optionally C(oncePer) and C(description). V(null) removes one."
    )
    subscriptions: list[Object] | None = option(
        "Who hears of all Applications. An item has C(recipients), as C(SERVICE) or C(SERVICE:RECIPIENT), and "
        "optionally C(triggers) and a label C(selector).",
        "The list replaces the stored one, so V([]) removes all. O(state=absent) removes the listed items.",
    )
    default_triggers: list[str] | None = option(
        "The triggers of a subscription that names none. The list is handled as that of O(subscriptions) is."
    )
    template_context: Object | None = option(
        "Values that templates read as C(.context.NAME), such as C(argocdUrl). V(null) removes one."
    )
    secrets: Object | None = option("Keys of the notifications' Secret. V(null) removes one.", no_log=True)


def check_notifications(options: NotificationsOptions) -> Entries:
    """The keys that the task sets or removes, whatever is stored."""
    with Problems() as problems:
        is_removal = options.state == "absent"
        entries: dict[str, str | None] = {}
        for kind, given in (
            ("service", options.services),
            ("template", options.templates),
            ("trigger", options.triggers),
        ):
            for name, value in (given or {}).items():
                key = entry_key(kind, name)
                if key in entries:
                    problems.add(f"'{kind}s' has '{name}' twice, once with '{kind}.' before it. Keep one.")
                is_set = not is_removal and value is not None
                entries[key] = problems.check(clean_entry, key, value, f"{kind}s '{name}'") if is_set else None
        if is_removal:
            return entries
        for key, name, items in _lists(options):
            entries[key] = problems.check(clean_entry, key, items, f"'{name}'") if items else None
        for name, value in (options.template_context or {}).items():
            if value is not None:
                problems.check(as_text, value, f"template_context.{name}")
        for name, value in (options.secrets or {}).items():
            problems.check(_check_secret, name, value)
        return entries


def _lists(options: NotificationsOptions) -> Iterator[tuple[str, str, list[Any]]]:
    for key, name in ((SUBSCRIPTIONS, "subscriptions"), (DEFAULT_TRIGGERS, "default_triggers")):
        if (items := getattr(options, name)) is not None:
            yield key, name, items


def _check_secret(name: str, value: Any) -> None:
    if not is_data_key(name):
        raise InvalidInput("A key of 'secrets' may hold only letters, digits, '-', '_' and '.'.")
    if value == "" or not isinstance(value, (str, type(None))):
        raise InvalidInput(f"secrets.{name} must be text that is not empty. Quote it, or check its variable.")
    if value and re.fullmatch(r"\{\{.*\}\}", value):
        raise InvalidInput(f"secrets.{name} is a variable that was not filled in. Keep !unsafe to the templates.")


def ensure_notifications(session: Session, options: NotificationsOptions) -> Object:
    entries = check_notifications(options)
    is_removal = options.state == "absent"
    secrets = {name: None if is_removal else value for name, value in (options.secrets or {}).items()}
    context = {name: None if is_removal else value for name, value in (options.template_context or {}).items()}
    is_needed = any(value is not None for part in (entries, secrets, context) for value in part.values())
    _hide_inline_secrets(session, entries)

    installation = find_installation(session, instance_namespace(session, options))
    notifier = find_notifier(session, installation, is_needed=is_needed)
    deadline = Deadline(options.wait_timeout)
    stored = notifier.read()
    secret = session.client.get(notifier.secret)
    old_secrets = dig(secret, "data", default={})
    new_secrets = {name: value for name, value in encoded(secrets).items() if old_secrets.get(name) != value}
    changed: Entries = {}

    def decide(data: Data) -> Entries:
        nonlocal changed
        _hide_inline_secrets(session, data)
        changed = _changes(options, data, entries, context)
        after = (_merged(data, changed), _merged(old_secrets, new_secrets))
        _check_outcome(session, installation, notifier, (data, old_secrets), after)
        return changed

    # Before the first write, and again for the object as it is at its own write.
    notifier.check_owner(decide(stored))
    if new_secrets:
        session.permits(notifier.secret, secret, _with_secrets(notifier, new_secrets, secret))
    notifier.require_controller(deadline, adds=any((*changed.values(), *new_secrets.values())))
    _warn_of_inline_secrets(session, changed)
    # The controller acts on each write, so a secret comes before its use and goes after it.
    _write_secrets(session, notifier, {name: value for name, value in new_secrets.items() if value})
    notifier.write(decide)
    notifier.wait(deadline, list(dict.fromkeys([*entries, *changed, *([CONTEXT] if context else [])])))
    _write_secrets(session, notifier, {name: None for name, value in new_secrets.items() if value is None})
    return {"changed_keys": sorted(changed)}


def _merged(data: Data, changes: Mapping[str, Any]) -> dict[str, str]:
    return {key: value for key, value in {**data, **changes}.items() if value is not None}


def _changes(options: NotificationsOptions, data: Data, entries: Entries, context: Object) -> Entries:
    wanted = dict(entries)
    for key, _name, items in _lists(options):
        old = content_of(data.get(key))
        if options.state == "absent" and isinstance(old, list):
            kept = [one for one in old if not any(same(meaning(one), meaning(item)) for item in items)]
            wanted[key] = data[key] if len(kept) == len(old) else as_yaml(kept) if kept else None
        elif not items and means_the_same(key, data.get(key), "[]"):
            wanted.pop(key, None)
    old = content_of(data.get(CONTEXT))
    old = old if isinstance(old, dict) else {}
    if not same(new := _merged(old, context), _merged(old, {})):
        wanted[CONTEXT] = as_yaml(new) if new else None
    return {key: text for key, text in wanted.items() if not means_the_same(key, data.get(key), text)}


def _check_outcome(
    session: Session,
    installation: Installation,
    notifier: Notifier,
    before: tuple[Data, Collection[str]],
    after: tuple[Data, Collection[str]],
) -> None:
    """Fails for what the task would break, and warns of what was broken before. Each side is entries and secrets."""
    had, has = defined(*before), defined(*after)
    old = {
        *flaws(before[0], notifier.release),
        *(one for one in references(before[0]) if one.name not in had[one.kind]),
    }
    needed = list(references(after[0]))
    if any(had[kind] - has[kind] for kind in ("service", "trigger")):
        needed += [one for one in _subscribers(session, installation) if one.name in had[one.kind]]
    found: dict[Reference | str, str] = {flaw: flaw for flaw in flaws(after[0], notifier.release)}
    for one in needed:
        if one.name not in has[one.kind]:
            found[one] = _dangling(one, after[0], has[one.kind], is_removed=one.name in had[one.kind])
    if errors := [message for problem, message in found.items() if problem not in old]:
        raise Failure(summary(errors), errors=errors)
    for message in found.values():
        session.warn(message)


def _dangling(reference: Reference, data: Data, names: Collection[str], *, is_removed: bool) -> str:
    kind, name = reference.kind, reference.name
    source = f"'{reference.source}'" if reference.source in data else reference.source
    if is_removed:
        return f"The {kind} '{name}' cannot be removed, because {source} refers to it. Change or remove that too."
    if kind == "secret" and re.search(rf"[^\s/=:'\"]\${name}", data[reference.source]):
        # The name may be the end of a password.
        return f"{source} has a '$' inside a value, where it starts a secret's name. Put the value in 'secrets'."
    if kind == "secret" and (dotted := [other for other in names if other.startswith(f"{name}.")]):
        return f"{source} cannot refer to the secret '{dotted[0]}', as a name ends at a dot. Write it with '-'."
    advice = f"Add it to '{kind}s'. {suggestion(name, names)}".rstrip()
    return f"{source} refers to the {kind} '{name}', which does not exist. {advice}"


def _subscribers(session: Session, installation: Installation) -> list[Reference]:
    def of(kind_name: str, obj: Object) -> list[Reference]:
        metadata = obj["metadata"]
        return list(subscribed(f"{kind_name} {metadata['namespace']}/{metadata['name']}", annotations_of(obj)))

    def read() -> list[Reference]:
        found = list_managed(session, APPLICATION, installation, lambda obj: of(APPLICATION.name, obj))
        projects = session.client.list(PROJECT, installation.namespace, metadata_only=True)
        return [one for group in (*found, *(of(PROJECT.name, obj) for obj in projects)) for one in group]

    return session.once((_subscribers, installation.namespace), read)


def _hide_inline_secrets(session: Session, entries: Entries) -> None:
    session.runtime.hide(*(value for key, text in entries.items() for field, value in inline_secrets(key, text)))


def _warn_of_inline_secrets(session: Session, entries: Entries) -> None:
    for key, text in entries.items():
        for field, _value in inline_secrets(key, text):
            session.warn(
                f"'{field}' of '{key}' is a secret that anyone who reads ConfigMaps can see. Put it in 'secrets', "
                "and refer to it as $NAME."
            )


def _write_secrets(session: Session, notifier: Notifier, data: Entries) -> None:
    if data:
        edit(session, notifier.secret, partial(_with_secrets, notifier, data))


def _with_secrets(notifier: Notifier, data: Entries, current: Object | None) -> Object | None:
    if current is None and not any(data.values()):
        return None
    return Resource(notifier.secret, {"data": dict(data)}, labels={} if current else PART_OF).wanted(current)
