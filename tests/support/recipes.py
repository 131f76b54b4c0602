"""The task lists in a page of the docs."""

import re

import yaml

from .calls import ROOT


def recipes(page):
    """Each heading's tasks."""
    found = {}
    for section in re.split(r"^## ", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)[1:]:
        blocks = re.findall(r"```yaml\n(.*?)```", section, flags=re.DOTALL)
        if blocks:
            found[section.partition("\n")[0]] = [task for block in blocks for task in yaml.safe_load(block)]
    return found


def call_of(task, variables=None):
    """The module's short name and its options, with each `{{ variable }}` filled in."""

    def filled(value):
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [filled(item) for item in value]
        match = re.fullmatch(r"\{\{ (\w+) \}\}", str(value))
        return variables[match[1]] if match else value

    (module,) = (key for key in task if key.startswith("gitops.argocd."))
    return module.rpartition(".")[2], filled(task[module])
