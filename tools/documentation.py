"""The plugins' own documentation as data, read in the same way under every version of Ansible."""

from __future__ import annotations

import importlib
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
PLUGIN_FOLDERS = {"module": "modules", "inventory": "inventory", "lookup": "lookup", "filter": "filter"}
_COLLECTION = "gitops.argocd."
KEYS_OF = "The keys for"

Json = dict[str, Any]


def plugin_names(kind: str) -> list[str]:
    return sorted(path.stem for path in (ROOT / "plugins" / PLUGIN_FOLDERS[kind]).glob("[!_]*.py"))


def load(folder: str, name: str) -> ModuleType:
    return importlib.import_module(f"ansible_collections.{_COLLECTION}plugins.{folder}.{name}")


def documentation(kind: str, name: str) -> Json:
    """With the options of the collection's own fragments, and the return values under `return`."""
    plugin = load(PLUGIN_FOLDERS[kind], name)
    own: Json = yaml.safe_load(plugin.DOCUMENTATION)
    options: Json = {}
    for fragment in own.get("extends_documentation_fragment", []):
        if fragment.startswith(_COLLECTION):
            options = _merged(options, fragment_options(fragment.removeprefix(_COLLECTION)))
    returned = yaml.safe_load(getattr(plugin, "RETURN", "")) or {}
    return {**own, "options": _merged(options, own.get("options") or {}), "return": returned}


def fragment_options(name: str) -> Json:
    file, section = f"{name}.documentation".split(".")[:2]
    options: Json = yaml.safe_load(getattr(load("doc_fragments", file).ModuleDocFragment, section.upper()))["options"]
    return options


def role_options() -> dict[str, Json]:
    """Without the paragraphs that `make generate` adds."""
    found = {}
    for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml")):
        found[path.parents[1].name] = options = yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"]
        for option in options.values():
            option["description"] = [text for text in option["description"] if not text.startswith(KEYS_OF)]
    return found


def plain_text(description: str | list[str]) -> str:
    """Without Ansible's markup, such as O(name)."""
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:RV|[BCEIMOPUV])\(([^)]*)\)", r"`\1`", text)


def _merged(base: Json, own: Json) -> Json:
    merged = dict(base)
    for key, value in own.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_maps else value
    return merged
