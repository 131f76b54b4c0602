"""Writes the JSON Schema of fleet.yml, from the argument specs and docs of the modules behind its variables."""

from __future__ import annotations

import json
from pathlib import Path

from ansible_collections.gitops.argocd.plugins.module_utils._features.ownership.fleet import OwnerOptions
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import (
    CONNECTION,
    ApiOptions,
    Connection,
    Merged,
    spec_of,
)
from ansible_collections.gitops.argocd.plugins.plugin_utils import _variables as variables

from .documentation import ROOT, Json, documentation, plain_text, role_options
from .options import described

FILE = ROOT / "schemas" / "fleet.json"

_TYPES = {
    "str": "string",
    "path": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
}
# Jinja can stand for a value of any type, and Ansible reads null as an omitted option.
_DEFERRED = {"$ref": "#/definitions/deferred"}
# The variables that are plain values, with the variable of the role rollout that each one feeds.
_ROLLOUT = {
    "argocd_rollout_name": "rollout_only_name",
    "argocd_rollout_wave": "rollout_only_wave",
    "argocd_rollout_restart": "rollout_restart",
    "argocd_rollout_rounds": "rollout_rounds",
}


def files() -> dict[Path, str]:
    return {FILE: json.dumps(build(), indent=1) + "\n"}


def build() -> Json:
    properties = {**_module_variables(), **_other_variables()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Variables of the gitops.argocd playbooks",
        "description": "Generated from the modules. Variables that do not start with argocd_ are your own.",
        "type": "object",
        "properties": {name: properties[name] for name in sorted(variables.VARIABLES)},
        "patternProperties": {"^(?!argocd_)": {}},
        "additionalProperties": False,
        "definitions": {"deferred": {"type": ["string", "null"], "pattern": r"\{[{%]"}},
    }


def _module_variables() -> Json:
    found = {}
    for name, module in {**variables.MAPS, **variables.OTHER_MAPS}.items():
        bare = [{"type": "object", "not": {"required": [variables.BARE[name]]}}] if name in variables.BARE else []
        found[name] = _either(_about(module, "Options"), _module(module), *bare, {"const": {}})
    for name, module in variables.LISTS.items():
        found[name] = _either(_about(module, "A list of options"), _list_of(_module(module)))
    for name, module in variables.MAPS_OR_LISTS.items():
        options = _module(module)
        found[name] = _either(_about(module, "Options, or a list of them,"), options, _list_of(options), {"const": {}})
    return found


def _other_variables() -> Json:
    rollout = role_options()["rollout"]
    return {
        "argocd_connection": _either("How to reach the hub.", _object(CONNECTION, described(Connection))),
        "argocd_api": _either("How to reach Argo CD's server.", _object(spec_of(ApiOptions), described(ApiOptions))),
        "argocd_namespace": _either("The Argo CD instance's namespace. If unset, it is looked up.", {"type": "string"}),
        "argocd_strategy": _option(spec_of(Merged)["strategy"], described(Merged)["strategy"]),
        "argocd_hosts": _either("The hosts that the playbooks run on.", {"type": ["string", "array"]}),
        "argocd_sliced": _either("True in a sliced AWX job, whose slice may lack the hosts.", {"type": "boolean"}),
        "argocd_in_process": _either("False runs each task as an ordinary module.", {"type": "boolean"}),
        "argocd_install": _either("How Argo CD is installed.", *map(_install, variables.INSTALL_METHODS)),
        **{
            name: _option(spec_of(OwnerOptions)[option], described(OwnerOptions)[option])
            for name, option in variables.OWNER_VARIABLES.items()
        },
        **{
            name: _option(rollout[own], {"description": rollout[own]["description"][0]})
            for name, own in _ROLLOUT.items()
        },
    }


def _install(method: str) -> Json:
    module = variables.INSTALL_METHODS[method]
    schema = _module(module) if module else _object({}, {})
    meaning = _about(module, "The other keys are options") if module else "Argo CD is there already."
    schema["properties"]["method"] = _either(meaning, {"const": method})
    return schema if method == "olm" else {**schema, "required": ["method"]}


def _about(module: str, what: str) -> str:
    return f"{documentation('module', module)['short_description']}. {what} of gitops.argocd.{module}."


def _module(name: str) -> Json:
    module = variables.load_module(name)
    return _object(module.spec, described(module.options), module.required)


def _object(spec: Json, docs: Json, also_required: tuple[str, ...] = ()) -> Json:
    properties = {}
    for name, option in spec.items():
        for spelling in (name, *option.get("aliases", ())):
            properties[spelling] = _option(option, docs[name])
    schema: Json = {"type": "object", "properties": properties, "additionalProperties": False}
    required = [name for name, option in spec.items() if option.get("required") or name in also_required]
    return {**schema, "required": required} if required else schema


def _option(option: Json, docs: Json) -> Json:
    kind = option.get("type", "str")
    if kind == "list":
        element = _value(option.get("elements", "raw"), option, docs)
        # One plain value counts as a list of one.
        forms = [_list_of(element)] if option.get("elements") == "dict" else [_list_of(element), element]
    else:
        forms = [_value(kind, option, docs)]
    schema = _either(plain_text(docs["description"]), *forms)
    return {**schema, "default": option["default"]} if "default" in option else schema


def _value(kind: str, option: Json, docs: Json) -> Json:
    if "options" in option:
        return _object(option["options"], docs["suboptions"])
    if "choices" in option:
        return {"enum": list(option["choices"])}
    return {} if kind == "raw" else {"type": _TYPES[kind]}


def _list_of(element: Json) -> Json:
    return {"type": "array", "items": element if element.get("type") == "string" else {"anyOf": [element, _DEFERRED]}}


def _either(description: str, *forms: Json) -> Json:
    return {"description": description, "anyOf": [*forms, _DEFERRED]}
