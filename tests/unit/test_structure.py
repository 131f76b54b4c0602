"""The rules of docs/architecture.md."""

import ast
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from typing import get_type_hints

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._task.module import Each
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import CONNECTION
from ansible_collections.gitops.argocd.tools import generate
from ansible_collections.gitops.argocd.tools.documentation import documentation, plugin_names

from support.calls import ROOT, load_module

COLLECTION = "ansible_collections.gitops.argocd"
UTILITIES = f"{COLLECTION}.plugins.module_utils"
# Each imports only those before it.
LAYERS = ["_base", "_kube", "_task", "_model", "_instance", "_apps", "_features"]
FEATURES = sorted(path.name for path in (ROOT / "plugins/module_utils/_features").glob("[!_]*"))
MODULES = plugin_names("module")
# preflight is an action plugin alone.
WITH_LOGIC = [name for name in MODULES if name != "preflight"]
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
    allowed = [f"{UTILITIES}.{lower}" for lower in LAYERS[: LAYERS.index(layer) + 1]]
    ours = [(file, name) for file, name in imports(f"plugins/module_utils/{layer}") if within(name, COLLECTION)]
    assert ours
    assert [(file, name) for file, name in ours if not within(name, *allowed)] == []


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_imports_no_other(feature):
    features = f"{UTILITIES}._features"
    ours = [found for found in imports(f"plugins/module_utils/_features/{feature}") if within(found[1], features)]
    assert [(file, name) for file, name in ours if not within(name, f"{features}.{feature}")] == []


def test_the_model_does_no_io():
    pure = [f"{UTILITIES}._kube.{name}" for name in ("objects", "kinds", "names", "goals", "merge", "endpoint")]
    used = list(imports("plugins/module_utils/_model"))
    assert [found for found in used if within(found[1], f"{UTILITIES}._kube") and not within(found[1], *pure)] == []
    banned = (f"{UTILITIES}._base.runtime", "os", "socket", "subprocess", "pathlib")
    assert [found for found in used if within(found[1], *banned)] == []


def test_only_the_instance_layer_asks_how_argo_cd_was_installed():
    telling = ("find_argocd", "OperatorInstallation", "ManifestInstallation", "HelmInstallation")
    used = [found for layer in ("_apps", "_features") for found in imports(f"plugins/module_utils/{layer}")]
    asking = {file.rpartition("/")[2] for file, name in used if name.endswith(telling)}
    # The ArgoCD resource is that module's own subject.
    assert asking == {"instance.py"}


def test_no_utilities_import_each_other():
    graph = defaultdict(set)
    for file, name in imports("plugins/module_utils"):
        graph[f"{COLLECTION}.{file.removesuffix('.py').replace('/', '.')}"] |= {name, name.rpartition(".")[0]}
    assert list(TopologicalSorter(graph).static_order())


@pytest.mark.parametrize("name", WITH_LOGIC)
def test_a_modules_logic_starts_in_its_own_file_and_takes_typed_options(name):
    module = load_module(name)
    assert re.fullmatch(rf"{UTILITIES}\._features\.\w+\.{name}", module.logic.__module__)
    taken = list(get_type_hints(module.logic).values())[1]
    assert taken == (list[module.options] if module.each is Each.TOGETHER else module.options)
    assert not hasattr(module.options, "__getitem__")


@pytest.mark.parametrize("name", WITH_LOGIC)
def test_a_module_that_takes_ignore_owner_has_the_guard(name):
    module = load_module(name)
    assert ("ignore_owner" in module.spec) == (module.guard is not None)


def test_a_class_name_means_one_thing():
    texts = [path.read_text() for path in (ROOT / "plugins/module_utils").rglob("*.py")]
    names = Counter(name for text in texts for name in re.findall(r"^class ([A-Z]\w*)", text, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("generator", generate.GENERATORS, ids=lambda generator: generator.__name__.rpartition(".")[2])
def test_generated_files_are_current(generator):
    stale = [path.name for path, text in generator.files().items() if path.read_text() != text]
    assert stale == [], "Run `make generate`."


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer != "_task"])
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


@pytest.mark.parametrize("name", WITH_LOGIC)
def test_no_option_reuses_a_connection_options_name(name):
    def spellings(spec):
        return {spelling for key, option in spec.items() for spelling in (key, *option.get("aliases", ()))}

    assert spellings(load_module(name).spec) & spellings(CONNECTION) == set()
