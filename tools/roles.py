"""Lists the options of the modules that a role's variables name: in its README, and for `ansible-doc -t role`."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import load_module

from .documentation import KEYS_OF, ROOT, Json, plain_text, role_options

_TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
_DESCRIPTION = re.compile(r"^ {8}description:\n(?: {10}.*\n)+", re.MULTILINE)
_MODULE = re.compile(r"M\(gitops\.argocd\.(\w+)\)")


def files() -> dict[Path, str]:
    """The text that each file should have."""
    texts = {}
    for role, options in role_options().items():
        rows = [_row(name, option) for name, option in options.items()]
        table = "| Role variable | Meaning | Options |\n|---|---|---|\n" + "".join(rows)
        path = ROOT / "roles" / role / "README.md"
        before, after = _TABLE.split(path.read_text())
        texts[path] = before + table + after
        specs = ROOT / "roles" / role / "meta" / "argument_specs.yml"
        texts[specs] = _DESCRIPTION.sub(_with_keys, specs.read_text())
    return texts


def _with_keys(description: re.Match[str]) -> str:
    """Not as suboptions: Ansible would check those itself, and quote secrets in its errors."""
    text = re.sub(rf"^ +- {KEYS_OF} .*\n(?: {{12}}.*\n)*", "", description[0], flags=re.MULTILINE)
    for module in _MODULE.findall(text):
        keys = ", ".join(f"C({key})" for key in load_module(module).spec)
        paragraph = f"{KEYS_OF} {module} are {keys}. C(ansible-doc gitops.argocd.{module}) describes them."
        text += (
            textwrap.fill(
                paragraph, 120, initial_indent=" " * 10 + "- ", subsequent_indent=" " * 12, break_on_hyphens=False
            )
            + "\n"
        )
    return text


def _row(name: str, option: Json) -> str:
    modules = _MODULE.findall(" ".join(option["description"]))
    lists = [", ".join(f"`{key}`" for key in sorted(load_module(module).spec)) for module in modules]
    if len(lists) > 1:
        lists = [f"{module}: {keys}" for module, keys in zip(modules, lists, strict=True)]
    return f"| `{name}` | {plain_text(option['description'])} | {'; '.join(lists)} |\n"
