"""Options checked by Ansible's own validator, after stricter checks whose messages help more and quote no secret."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._base.documents import MAX_DEPTH, depth_of
from .._base.errors import InvalidInput, suggestion, summary
from .._base.fields import Object
from .._kube.connection import check_connection
from .._kube.endpoint import server_url
from .._kube.names import check_namespace
from .._kube.transport import MAX_CONNECTIONS
from .module import Module
from .options import CONNECTION, EACH, Options, Spec, build

_SHAPES = {"dict": (dict, "a map"), "str": (str, "text")}


def validate(spec: Spec, given: Object, constraints: Mapping[str, Any] | None = None, where: str = "") -> Object:
    """`given` with defaults filled in and types converted. `where` goes before each option's name in a message."""
    outcome = ArgumentSpecValidator(spec, **(constraints or {})).validate(_strict(spec, given, where))
    if outcome.error_messages:
        prefix = f"{where.rstrip('.')}: " if where else ""
        raise InvalidInput(f"{prefix}{outcome.error_messages[0].rstrip('.')}.")
    return dict(outcome.validated_parameters)


def validate_task(module: Module, given: Object) -> tuple[Object, list[Options]]:
    """The connection options, and the module's own for each item. A task without `each` is one item."""
    if depth_of(given) > MAX_DEPTH:
        raise InvalidInput(f"The options are nested deeper than the limit of {MAX_DEPTH} levels.")
    given = _strict(module.argument_spec, given, "")
    _check_encoding(given)
    connection = validate(CONNECTION, {key: value for key, value in given.items() if key in CONNECTION})
    check_connection(connection)
    shared = {key: value for key, value in given.items() if key not in CONNECTION and key not in EACH}
    if "each" not in given:
        return connection, [_item(module, shared)]
    return connection, _items(module, shared, given["each"])


def _check_encoding(given: Object) -> None:
    """Ansible's lookups turn bytes that are not UTF-8 into characters that cannot be sent."""
    for key, value in given.items():
        try:
            json.dumps(value, ensure_ascii=False, default=str).encode()
        except UnicodeEncodeError:
            raise InvalidInput(f"'{key}' holds text that is not UTF-8. Save its source as UTF-8.") from None


def _items(module: Module, shared: Object, each: list[Object]) -> list[Options]:
    items, problems = [], []
    positions: dict[tuple[object, ...], int] = {}
    for position, own in enumerate(each, start=1):
        try:
            if misplaced := sorted(own.keys() & CONNECTION.keys()):
                raise InvalidInput(_misplaced(module, misplaced[0]))
            stated = _strict(module.spec, own, "")
            options = _item(module, {**_defaults_for(module, shared, stated), **stated})
            name = module.name_of(options)
            first = positions.setdefault((name, *(getattr(options, key, None) for key in module.scope)), position)
            if name and first != position:
                raise InvalidInput(f"Item {first} names the same object. Keep one of them.")
            items.append(options)
        except InvalidInput as error:
            label = f" ({own['name']})" if isinstance(own.get("name"), str) else ""
            problems.append(f"Item {position}{label}: {error}" if len(each) > 1 else str(error))
    if problems:
        raise InvalidInput(summary(problems), errors=problems)
    return items


def _misplaced(module: Module, key: str) -> str:
    homes = [f"'{name}'" for name, option in module.spec.items() if key in option.get("options", {})]
    return f"'{key}' is a connection option of the whole task. Move it {f'under {homes[0]}' if homes else 'there'}."


def _defaults_for(module: Module, shared: Object, own: Object) -> Object:
    """An item that states one of two alternatives does not inherit the other."""
    groups = [group for group in module.options.constraints.get("mutually_exclusive", ()) if own.keys() & set(group)]
    return {key: value for key, value in shared.items() if not any(key in group for group in groups)}


def _item(module: Module, given: Object) -> Options:
    params = validate(module.spec, given, module.options.constraints)
    for key in module.required:
        if params[key] is None:
            raise InvalidInput(f"The option '{key}' is missing. Add it.")
    if params.get("namespace") is not None:
        check_namespace(params["namespace"])
    if (params.get("wait_timeout") or 0) < 0:
        raise InvalidInput("'wait_timeout' cannot be negative.")
    check_api(params.get("api") or {})
    options = build(module.options, params)
    if module.check:
        module.check(options)
    return options


def check_api(api: Object) -> None:
    if api.get("url") is not None:
        server_url(api["url"], "'api.url'")
    if not 1 <= api.get("max_parallel", 1) <= MAX_CONNECTIONS:
        raise InvalidInput(f"'api.max_parallel' must be between 1 and {MAX_CONNECTIONS}.")
    if any(character.isspace() or character == ";" for character in (api.get("token") or "").strip()):
        raise InvalidInput("'api.token' holds a space or a ';'. Give the token alone, without 'Bearer'.")


def _strict(spec: Spec, given: Object, where: str) -> Object:
    """Options under their main names and without nulls, or an error for what Ansible would let through."""
    names = {alias: name for name, option in spec.items() for alias in (name, *option.get("aliases", ()))}
    checked = {}
    for key, value in given.items():
        if key not in names:
            # A forgotten space in {password:abc} makes the secret part of the key.
            shown = f"{key.partition(':')[0]}:…" if ":" in key else key
            raise InvalidInput(f"Unknown option '{where}{shown}'. {suggestion(key.partition(':')[0], spec)}")
        if value is None:
            continue
        strict = _strict_value(spec[names[key]], value, f"{where}{key}")
        # A login of which every part is omitted is an omitted login, and not the wish for none.
        if not (key == "credentials" and value and not strict):
            checked[names[key]] = strict
    return checked


def _strict_value(option: Mapping[str, Any], value: Any, name: str) -> Any:
    kind = option.get("type", "str")
    if kind == "list":
        element = {**option, "type": option.get("elements", "raw")}
        if not isinstance(value, list):
            # Ansible would split text at its commas.
            if element["type"] == "dict":
                raise InvalidInput(f"'{name}' must be a list. Start each item with '- '.")
            value = [value]
        return [_strict_value(element, item, f"{name}[{index}]") for index, item in enumerate(value)]
    if kind == "str" and isinstance(value, (bool, int, float)):
        read_as = "a boolean" if isinstance(value, bool) else "a number"
        raise InvalidInput(f"'{name}' must be text, but YAML read it as {read_as}, which can change it. Quote it.")
    if kind == "float" and isinstance(value, bool):
        raise InvalidInput(f"'{name}' must be a number, but YAML read it as a boolean.")
    if kind in _SHAPES and not isinstance(value, _SHAPES[kind][0]):
        raise InvalidInput(f"'{name}' must be {_SHAPES[kind][1]}.")
    if kind == "str" and "choices" in option and value not in option["choices"]:
        raise InvalidInput(f"'{name}' cannot be '{value}'. {suggestion(value, option['choices'])}")
    if kind == "dict" and "options" in option:
        return _strict(option["options"], value, f"{name}.")
    return value
