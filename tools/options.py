"""Writes the `options` of each module's documentation, from the declarations that the module runs on."""

from __future__ import annotations

import re
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import (
    Connection,
    ItemList,
    Options,
    forms_of,
    spec_of,
)

from .documentation import ROOT, Json, load, plugin_names

_NOTE = "# Written by `make generate`, from {name}.\n"
# ansible-doc sorts a module's own options in among those of the connection, so these tell them apart.
_SHARED = "B(Connection.)"
_OWN = "B(Its own options:)"


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def described(declared: type[Options], *, per_item: bool = False, is_shared: bool = False) -> Json:
    """With `per_item`, an item of `each` may state what is required, so Ansible must not demand it of the task."""
    docs = {}
    for one in fields(declared):
        form, spec, paragraphs = forms_of(declared)[one.name], spec_of(declared)[one.name], one.metadata["description"]
        if is_shared:
            paragraphs = (f"{_SHARED} {paragraphs[0]}", *paragraphs[1:])
        entry: Json = {"description": paragraphs[0] if len(paragraphs) == 1 else list(paragraphs)}
        entry |= {key: spec[key] for key in ("type", "elements", "choices", "default", "aliases") if key in spec}
        if spec.get("required") and not per_item:
            entry["required"] = True
        if one.metadata["meanings"]:
            entry["choices"] = dict(one.metadata["meanings"])
        if one.metadata["added"]:
            entry["version_added"] = one.metadata["added"]
        if form.options:
            entry["suboptions"] = described(form.options)
        if form.options is Connection:
            for name, suboption in entry["suboptions"].items():
                suboption["description"] = f"As O({name}), for that cluster."
        docs[one.name] = entry
    return docs


def files() -> dict[Path, str]:
    """The text that each file should have."""
    fragments = ROOT / "plugins/doc_fragments/options.py"
    texts = {fragments: _filled(_filled(fragments.read_text(), "DOCUMENTATION", Connection), "EACH", ItemList)}
    for name in plugin_names("module"):
        if module := getattr(load("modules", name), "MODULE", None):
            path = ROOT / f"plugins/modules/{name}.py"
            source = _filled(path.read_text(), "DOCUMENTATION", module.options, per_item=bool(module.each))
            texts[path] = _with_own_options(source, [*module.spec, *(["each"] if module.each else [])])
    return texts


def _with_own_options(source: str, names: list[str]) -> str:
    """As the last paragraph of the description."""
    text = f"{_OWN} {', '.join(f'O({name})' for name in names)}. The others are the connection's."
    paragraph = textwrap.fill(text, 120, initial_indent="  - ", subsequent_indent="    ")
    source = re.sub(rf"^  - {re.escape(_OWN)}.*\n(?:    .*\n)*", "", source, flags=re.MULTILINE)
    description = re.compile(r"^description:\n(?:  .*\n)+", re.MULTILINE)
    return description.sub(lambda match: f"{match[0]}{paragraph}\n", source, count=1)


def _filled(source: str, variable: str, declared: type[Options], *, per_item: bool = False) -> str:
    options = {"options": described(declared, per_item=per_item, is_shared=declared is Connection)}
    text = _NOTE.format(name=declared.__name__) + yaml.dump(options, Dumper=_Dumper, sort_keys=False, width=84)
    block = re.compile(rf'({variable} = r"""\n.*?)^(?:# Written by[^\n]*\n)?options:.*?^"""', re.DOTALL | re.MULTILINE)
    return block.sub(lambda match: f'{match[1]}{text}"""', source, count=1)
