"""The code in a page of the docs."""

import re

import yaml

from .calls import ROOT


def sections(page):
    """Each heading's blocks of code, as their language and their text."""
    parts = re.split(r"^## ", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)[1:]
    return {part.partition("\n")[0]: re.findall(r"```(\w+)\n(.*?)```", part, flags=re.DOTALL) for part in parts}


def recipes(page):
    """Each heading's tasks."""
    found = {
        heading: [task for language, text in blocks if language == "yaml" for task in yaml.safe_load(text)]
        for heading, blocks in sections(page).items()
    }
    return {heading: tasks for heading, tasks in found.items() if tasks}


def documented_roles(role):
    """The Roles that the page of rights lists for one of the collection's roles."""
    return [grant for _, text in sections("reference/rights.md")[role] for grant in yaml.safe_load_all(text)]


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
