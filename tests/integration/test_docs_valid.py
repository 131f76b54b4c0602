"""Every example passes the checks that come before the first request. test_docs_run.py runs them."""

import pytest
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible_collections.gitops.argocd.plugins.filter.chart_settings import chart_settings
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import CONNECTION, Namespaced, spec_of
from ansible_collections.gitops.argocd.plugins.module_utils._task.validation import validate, validate_task
from ansible_collections.gitops.argocd.plugins.plugin_utils._spelling import check_spelling
from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import (
    SITE_VARIABLES,
    check_variables,
)
from jinja2 import Environment, StrictUndefined, UndefinedError

from support.calls import ROOT, load_module
from support.samples import sample_files, sample_variables
from support.snippets import OTHER_ROLES, OURS, Snippet, Unsafe, actions_of, all_snippets

FILES = ("examples/fleet.yml", "examples/openshift/fleet.yml", "examples/app-of-apps/bootstrap.yml")
SNIPPETS = [*all_snippets(), *(Snippet(name, 1, (ROOT / name).read_text()) for name in FILES)]
GROUPS = {f"group/{OURS}all": CONNECTION, f"group/{OURS}namespaced": spec_of(Namespaced)}
INVENTORY_KEYS = {"plugin", "host_prefix", "compose", "groups", "keyed_groups", "strict"}

JINJA = Environment(undefined=StrictUndefined)
JINJA.globals["lookup"] = lambda plugin, name: {"ansible.builtin.file": sample_files()}[plugin][name]
JINJA.filters[f"{OURS}chart_settings"] = chart_settings
# The real filter reads files, which only a run has.
JINJA.filters[f"{OURS}merge_kubeconfigs"] = lambda files: {"contexts": list(files)}


def filled(value, variables):
    if isinstance(value, dict):
        return {key: filled(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, variables) for item in value]
    if isinstance(value, Unsafe):
        return str(value)
    if not isinstance(value, str) or "{{" not in value:
        return value
    known = {**sample_variables(), **variables}
    text = JINJA.from_string(value).render(known)
    is_one_expression = value.startswith("{{") and value.index("}}") == len(value) - 2
    return JINJA.compile_expression(value[2:-2])(known) if is_one_expression else text


def check_tasks(tasks, variables=None):
    for task in tasks:
        (action,) = actions_of(task)
        assert task.keys() - {action} <= Task.fattributes.keys()
        if not action.startswith(OURS):
            assert action.startswith(("ansible.builtin.", "kubernetes.core."))
            continue
        options = filled(task[action] or {}, {**(variables or {}), **task.get("vars", {})})
        if action == f"{OURS}preflight":
            check_variables(options.pop("variables", {}), Runtime({}))
            validate(CONNECTION, options)
        else:
            validate_task(load_module(action.removeprefix(OURS)), options)


def check_plays(plays):
    for play in plays:
        assert play.keys() <= Play.fattributes.keys()
        variables = play.get("vars", {})
        for group, defaults in play.get("module_defaults", {}).items():
            validate(GROUPS[group], filled(defaults, variables))
        for role in play.get("roles", []):
            assert (ROOT / "roles" / role.removeprefix(OURS)).is_dir()
        check_tasks(play.get("tasks", []), variables)


def check_fleet(fleet):
    variables = filled(fleet, fleet)
    check_spelling(variables)
    check_variables({name: value for name, value in variables.items() if name in SITE_VARIABLES}, Runtime({}))
    for name, (_playbook, module) in OTHER_ROLES.items():
        if name in variables:
            validate_task(load_module(module), variables[name])


def check_inventory(inventory):
    assert inventory["plugin"] == f"{OURS}clusters"
    validate_task(load_module("cluster_info"), {key: inventory[key] for key in inventory.keys() - INVENTORY_KEYS})


CHECKS = {"tasks": check_tasks, "plays": check_plays, "fleet": check_fleet, "inventory": check_inventory}


def check(snippet):
    assert snippet.kind in CHECKS, f"{snippet} is not tasks, plays, fleet variables, an inventory or manifests"
    CHECKS[snippet.kind](*snippet.documents)


@pytest.mark.parametrize("snippet", [one for one in SNIPPETS if one.kind != "manifests"], ids=str)
def test_the_example_is_valid(snippet):
    check(snippet)


@pytest.mark.parametrize("snippet", [one for one in SNIPPETS if one.kind == "manifests"], ids=str)
def test_the_api_server_accepts_the_manifests(snippet, hub):
    for manifest in snippet.documents:
        manifest["metadata"].pop("namespace", None)
        path = hub.api.path(f"{manifest['apiVersion']}/{manifest['kind']}", None, "default")
        manifest["metadata"]["name"] += "-dry"
        stored = hub.api.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", manifest)
        assert stored["kind"] == manifest["kind"]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("- {name: a, gitops.argocd.application: {name: a, revison: b}}", InvalidInput, "revision"),
        ("- {name: a, gitops.argocd.repository: {url: 'https://a:b@example.com/c'}}", InvalidInput, "url"),
        ("- {name: a, gitops.argocd.account: {name: '{{ unknown }}'}}", UndefinedError, "unknown"),
        ("- {name: a, gitops.argocd.instance: {}, wait: true}", AssertionError, "wait"),
        ("argocd_clusters: [{name: a, target: {contxt: a}}]", InvalidInput, "context"),
        ("argocd_clustres: []", InvalidInput, "argocd_clusters"),
        ("spec: {replicas: 2}", AssertionError, "is not tasks"),
    ],
)
def test_a_wrong_example_is_caught(text, error, message):
    with pytest.raises(error, match=message):
        check(Snippet("page.md", 1, text))
