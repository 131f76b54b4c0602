"""Writes the list of findings in docs/reference/troubleshooting.md, from the catalog that the doctor runs on."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._model.findings import CATALOG, TOPICS

from .documentation import ROOT

_MARK = "<!-- `make generate` writes the rest, from _model/findings.py and tools/findings.yml. -->"
# What a message quotes, and the collection's own names.
_CODE = re.compile(r"(?<!\w)'([^']+)'(?!\w)|(gitops\.argocd\.\w+)")


def files() -> dict[Path, str]:
    """The text that each file should have."""
    page = ROOT / "docs/reference/troubleshooting.md"
    text = page.read_text()
    return {page: text[: text.index(_MARK)] + "\n\n".join([_MARK, *_paragraphs()]) + "\n"}


def _paragraphs() -> Iterator[str]:
    additions = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text())
    if unknown := additions.keys() - CATALOG.keys():
        raise LookupError(f"tools/findings.yml names findings that do not exist: {sorted(unknown)}")
    for topic, entries in TOPICS.items():
        yield f"## {topic}"
        for finding_id, entry in entries.items():
            added = additions.get(finding_id, {})
            yield f"### {finding_id}"
            yield _prose(f"**{entry.severity.capitalize()}.** {entry.title}.")
            if "messages" in added:
                yield f"```text\n{added['messages']}```"
            if "note" in added:
                yield _prose(added["note"])
            yield _prose(f"Fix: {entry.fix}")


def _prose(text: str) -> str:
    marked = _CODE.sub(lambda match: f"`{match[1] or match[2]}`", text)
    return textwrap.fill(marked, 120, break_long_words=False, break_on_hyphens=False)
