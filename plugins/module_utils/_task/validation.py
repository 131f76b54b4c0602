"""Options checked by Ansible's own validator, after stricter checks whose messages help more and quote no secret."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.errors import ArgumentTypeError, ArgumentValueError, ElementError, MutuallyExclusiveError

from .._base.documents import MAX_DEPTH, depth_of
from .._base.errors import InvalidInput, nearest, suggestion, summary
from .._base.fields import Object
from .._base.problems import Problems, problems_of
from .._kube.connection import check_connection
from .._kube.endpoint import server_url
from .._kube.names import check_namespace
from .._kube.transport import MAX_CONNECTIONS
from .module import Module
from .options import CONNECTION, EACH, Options, Spec, build

_SHAPES = {"dict": (dict, "a map"), "str": (str, "text")}
# These hold also where an option was left out for an error of its own.
_ABOUT_VALUES = (ArgumentTypeError, ArgumentValueError, ElementError, MutuallyExclusiveError)


class Unknown(str):
    """A value that the check of a file cannot read, as one of a vault. What depends on it is not checked."""


def holds_unknown(value: Any) -> bool:
    if isinstance(value, (dict, list)):
        return any(map(holds_unknown, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Unknown)


class _OptionProblems(Problems):
    def __init__(self) -> None:
        super().__init__()
        # The options that were meant, but are misspelt or wrong.
        self.left_out: list[tuple[str, Mapping[str, Any]]] = []

    def leaves_meaning_open(self) -> bool:
        """A mode such as `state`, a switch or a whole map decides what is right for the other options."""
        return any(
            option.keys() & {"default", "choices"} or {"bool", "dict"} & {option.get("type"), option.get("elements")}
            for name, option in self.left_out
        )

    def follows_from_them(self, message: str) -> bool:
        return any(re.search(rf"\b{name}\b", message) for name, option in self.left_out)


def validate(spec: Spec, given: Object, constraints: Mapping[str, Any] | None = None, where: str = "") -> Object:
    """`given` with defaults filled in and types converted. `where` goes before each option's name in a message."""
    with _OptionProblems() as problems:
        strict = _strict(spec, given, where, problems)
        return _validated(spec, strict, constraints, where, problems, not holds_unknown(given))[0]


def _validated(
    spec: Spec, strict: Object, constraints: Mapping[str, Any] | None, where: str, problems: Problems, is_whole: bool
) -> tuple[Object, bool]:
    """The options, and whether Ansible accepted them."""
    outcome = ArgumentSpecValidator(spec, **(constraints or {})).validate(strict)
    prefix = f"{where.rstrip('.')}: " if where else ""
    errors = outcome.errors.errors
    if problems.messages or not is_whole:
        errors = [error for error in errors if isinstance(error, _ABOUT_VALUES)]
    problems.messages += [f"{prefix}{error.msg.rstrip('.')}." for error in errors]
    return dict(outcome.validated_parameters), not outcome.errors.errors


def validate_task(module: Module, given: Object) -> tuple[Object, list[Options]]:
    """The connection options, and the module's own for each item. A task without `each` is one item."""
    if depth_of(given) > MAX_DEPTH:
        raise InvalidInput(f"The options are nested deeper than the limit of {MAX_DEPTH} levels.")
    with _OptionProblems() as problems:
        given = _strict(module.argument_spec, given, "", problems)
    _check_encoding(given)
    connection = validate(CONNECTION, {key: value for key, value in given.items() if key in CONNECTION})
    check_connection(connection)
    shared = {key: value for key, value in given.items() if key not in CONNECTION and key not in EACH}
    if "each" not in given:
        options = _item(module, shared)
        return connection, [] if options is None else [options]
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
            options = _item(module, own, shared)
            if options is None:
                continue
            name = module.name_of(options)
            first = positions.setdefault((name, *(getattr(options, key, None) for key in module.scope)), position)
            if name and first != position:
                raise InvalidInput(f"Item {first} names the same object. Keep one of them.")
            items.append(options)
        except InvalidInput as error:
            label = f" ({own['name']})" if isinstance(own.get("name"), str) else ""
            problems += [f"Item {position}{label}: {one}" if len(each) > 1 else one for one in problems_of(error)]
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


def _item(module: Module, own: Object, shared: Object | None = None) -> Options | None:
    """Raises with every error that does not follow from another. None for an item with an unknown value."""
    with _OptionProblems() as problems:
        stated = _strict(module.spec, own, "", problems)
        is_whole = not holds_unknown(own)
        given = {**_defaults_for(module, shared or {}, stated), **stated}
        params, is_valid = _validated(module.spec, given, module.options.constraints, "", problems, is_whole)
        missing = [key for key in module.required if params[key] is None]
        for key in missing:
            # It may be there, but wrong or misspelt.
            if own.get(key) is None and not nearest(key, own.keys() - module.spec.keys()):
                problems.add(f"The option '{key}' is missing. Add it.")
        if params.get("namespace") is not None:
            problems.check(check_namespace, params["namespace"])
        if isinstance(timeout := params.get("wait_timeout"), int) and timeout < 0:
            problems.add("'wait_timeout' cannot be negative.")
        if missing or not (is_whole and is_valid) or problems.leaves_meaning_open():
            return None
        problems.check(check_api, params.get("api") or {})
        options = build(module.options, params)
        try:
            if module.check:
                module.check(options)
        except InvalidInput as error:
            problems.messages += [one for one in problems_of(error) if not problems.follows_from_them(one)]
        return options


def check_api(api: Object) -> None:
    if api.get("url") is not None:
        server_url(api["url"], "'api.url'")
    if not 1 <= api.get("max_parallel", 1) <= MAX_CONNECTIONS:
        raise InvalidInput(f"'api.max_parallel' must be between 1 and {MAX_CONNECTIONS}.")
    if any(character.isspace() or character == ";" for character in (api.get("token") or "").strip()):
        raise InvalidInput("'api.token' holds a space or a ';'. Give the token alone, without 'Bearer'.")


def _strict(spec: Spec, given: Object, where: str, problems: _OptionProblems) -> Object:
    """Options under their main names and without nulls. What Ansible would let through is left out, and noted."""
    names = {alias: name for name, option in spec.items() for alias in (name, *option.get("aliases", ()))}
    checked = {}
    for key, value in given.items():
        if key not in names:
            # A forgotten space in {password:abc} makes the secret part of the key.
            shown = f"{key.partition(':')[0]}:…" if ":" in key else key
            problems.add(f"Unknown option '{where}{shown}'. {suggestion(key.partition(':')[0], spec)}")
            if meant := nearest(key.partition(":")[0], spec):
                problems.left_out.append((meant, spec[meant]))
        elif value is not None and not isinstance(value, Unknown):
            strict = problems.check(_strict_value, spec[names[key]], value, f"{where}{key}", problems)
            if strict is None:
                problems.left_out.append((names[key], spec[names[key]]))
            # A login of which every part is omitted is an omitted login, and not the wish for none.
            elif not (key == "credentials" and value and not strict):
                checked[names[key]] = strict
    return checked


def _strict_value(option: Mapping[str, Any], value: Any, name: str, problems: _OptionProblems) -> Any:
    kind = option.get("type", "str")
    if kind == "list":
        element = {**option, "type": option.get("elements", "raw")}
        if not isinstance(value, list):
            # Ansible would split text at its commas.
            if element["type"] == "dict":
                raise InvalidInput(f"'{name}' must be a list. Start each item with '- '.")
            value = [value]
        known = ((index, item) for index, item in enumerate(value) if not isinstance(item, Unknown))
        return [_strict_value(element, item, f"{name}[{index}]", problems) for index, item in known]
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
        return _strict(option["options"], value, f"{name}.", problems)
    return value
