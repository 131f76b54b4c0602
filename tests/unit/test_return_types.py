"""A playbook can treat a return value alike, whichever module it comes from."""

from collections import defaultdict

from ansible_collections.gitops.argocd.tools.documentation import documentation, plugin_names


def test_one_return_name_has_one_type():
    modules = defaultdict(lambda: defaultdict(list))
    for module in plugin_names("module"):
        for name, value in documentation("module", module)["return"].items():
            modules[name][value["type"], value.get("elements")].append(module)
    clashes = {name: dict(by_type) for name, by_type in modules.items() if len(by_type) > 1}
    assert modules and not clashes, "Give the new value another name, or the type that the other modules give it."
