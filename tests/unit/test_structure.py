"""The rules of docs/architecture.md."""

import ast
from importlib.util import resolve_name

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import CONNECTION
from ansible_collections.gitops.argocd.tools.documentation import documentation, plugin_names

from support.calls import ROOT, load_module

COLLECTION = "ansible_collections.gitops.argocd"
UTILITIES = f"{COLLECTION}.plugins.module_utils"
# From the top down.
LAYERS = ["_task", "_argocd", "_operator", "_kube"]
MODULES = plugin_names("module")
GROUPS = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]


def imports(folder):
    """Each file in a folder, with each absolute name that it imports."""
    paths = sorted((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        file = path.relative_to(ROOT)
        in_tests = file.parts[0] == "tests"
        package = ".".join(file.parent.parts[1:] if in_tests else (COLLECTION, *file.parent.parts))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((str(file), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((str(file), f"{source}.{alias.name}") for alias in node.names)


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def test_every_utility_is_in_a_layer():
    assert {path.name for path in (ROOT / "plugins/module_utils").iterdir()} - {"__pycache__"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = [f"{UTILITIES}.{lower}" for lower in LAYERS[LAYERS.index(layer) :]]
    ours = [(file, name) for file, name in imports(f"plugins/module_utils/{layer}") if within(name, COLLECTION)]
    assert ours
    assert [(file, name) for file, name in ours if not within(name, *allowed)] == []


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_only_the_task_layer_knows_ansible(layer):
    assert [found for found in imports(f"plugins/module_utils/{layer}") if within(found[1], "ansible")] == []


def test_the_collection_knows_neither_the_tests_nor_other_collections():
    foreign = [(file, name) for file, name in imports("plugins") if not within(name, f"{COLLECTION}.plugins")]
    banned = ("ansible_collections", "lab", "support", "bench", "tools", "openshift")
    assert [(file, name) for file, name in foreign if within(name, *banned)] == []


def test_the_lab_never_imports_the_collection():
    banned = ("ansible", "ansible_collections", "plugins", "support")
    assert [(file, name) for file, name in imports("tests/lab") if within(name, *banned)] == []


def test_every_module_has_its_action_file():
    assert sorted(path.stem for path in (ROOT / "plugins/action").glob("*.py")) == MODULES


def test_the_action_groups():
    assert GROUPS["all"] == MODULES
    assert GROUPS["namespaced"] == [name for name in MODULES if "namespace" in documentation("module", name)["options"]]


# preflight is an action plugin alone.
@pytest.mark.parametrize("name", [name for name in MODULES if name != "preflight"])
def test_no_option_reuses_a_connection_options_name(name):
    def spellings(spec):
        return {spelling for key, option in spec.items() for spelling in (key, *option.get("aliases", ()))}

    assert spellings(load_module(name).spec) & spellings(CONNECTION) == set()
