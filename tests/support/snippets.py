"""Every YAML example of the README, the docs and the plugins, and what kind of thing each is."""

import ast
import re
import textwrap
from dataclasses import dataclass

import yaml

from .calls import ROOT

OURS = "gitops.argocd."
# Variables of the roles outside `site`, each with its playbook and its module.
OTHER_ROLES = {
    "argocd_doctor": ("doctor", "diagnosis_info"),
    "argocd_backup": ("backup", "backup"),
    "argocd_export": ("export", "export"),
    "argocd_freeze": ("freeze", "freeze"),
    "argocd_preview": ("preview", "preview_info"),
    "argocd_restore": ("restore", "restore"),
    "argocd_status": ("status", "status_info"),
    "argocd_uninstall": ("uninstall", "uninstall"),
}
BLOCK = re.compile(r"^( *)```ya?ml\b.*?\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


class Unsafe(str):
    """Text tagged !unsafe."""


class Loader(yaml.SafeLoader):
    pass


class Dumper(yaml.SafeDumper):
    pass


Loader.add_constructor("!unsafe", lambda loader, node: Unsafe(loader.construct_scalar(node)))
Dumper.add_representer(Unsafe, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text)))


def dump(data):
    return yaml.dump(data, Dumper=Dumper, sort_keys=False)


@dataclass(frozen=True)
class Snippet:
    # A path in the repository.
    source: str
    line: int
    text: str
    heading: str = ""

    def __str__(self):
        return f"{self.source}:{self.line}"

    @property
    def documents(self):
        return list(yaml.load_all(self.text, Loader))

    @property
    def kind(self):
        """`tasks`, `plays`, `fleet`, `inventory` or `manifests`; None for anything else."""
        documents = self.documents
        if documents and all(_has(document, "apiVersion", "kind") for document in documents):
            return "manifests"
        if len(documents) != 1:
            return None
        (data,) = documents
        if isinstance(data, list) and data:
            if all(_has(item, "hosts") for item in data):
                return "plays"
            return "tasks" if all(_has(item, "name") and len(actions_of(item)) == 1 for item in data) else None
        if _has(data, "plugin"):
            return "inventory"
        return "fleet" if isinstance(data, dict) and any(key.startswith("argocd_") for key in data) else None


def _has(data, *keys):
    return isinstance(data, dict) and set(keys) <= data.keys()


def actions_of(task):
    return [key for key in task if key.count(".") == 2]


def in_page(path):
    text, found = path.read_text(), []
    for match in BLOCK.finditer(text):
        before = text[: match.start()]
        headings = re.findall(r"^## (.*)", before, re.MULTILINE) or [""]
        source = str(path.relative_to(ROOT))
        found.append(Snippet(source, before.count("\n") + 1, textwrap.dedent(match[2]), headings[-1]))
    return found


def in_plugin(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "EXAMPLES":
            return Snippet(str(path.relative_to(ROOT)), node.lineno, node.value.value)
    raise AssertionError(f"{path} has no EXAMPLES")


def all_snippets():
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    folders = ("modules", "lookup", "inventory", "filter")
    plugins = [path for folder in folders for path in sorted(ROOT.glob(f"plugins/{folder}/[a-z]*.py"))]
    return [*(snippet for page in pages for snippet in in_page(page)), *map(in_plugin, plugins)]
