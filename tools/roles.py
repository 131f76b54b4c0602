"""Writes the table in each role's README, from its argument specs and the options of the modules that they name."""

from __future__ import annotations

import re
from pathlib import Path

from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import load_module

from .documentation import ROOT, Json, plain_text, role_options

_TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def files() -> dict[Path, str]:
    """The text that each file should have."""
    texts = {}
    for role, options in role_options().items():
        rows = [_row(name, option) for name, option in options.items()]
        table = "| Role variable | Meaning | Options |\n|---|---|---|\n" + "".join(rows)
        path = ROOT / "roles" / role / "README.md"
        before, after = _TABLE.split(path.read_text())
        texts[path] = before + table + after
    return texts


def _row(name: str, option: Json) -> str:
    modules = re.findall(r"M\(gitops\.argocd\.(\w+)\)", " ".join(option["description"]))
    lists = [", ".join(f"`{key}`" for key in sorted(load_module(module).spec)) for module in modules]
    if len(lists) > 1:
        lists = [f"{module}: {keys}" for module, keys in zip(modules, lists, strict=True)]
    return f"| `{name}` | {plain_text(option['description'])} | {'; '.join(lists)} |\n"
