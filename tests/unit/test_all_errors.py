"""One run names every mistake of an item, and none that only follows from another."""

import importlib
import random
import re

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._base.problems import problems_of
from ansible_collections.gitops.argocd.plugins.module_utils._task.validation import Unknown, validate_task
from ansible_collections.gitops.argocd.plugins.plugin_utils import _variables

from support.mutations import WRONG, places, replaced

MODULES = [
    *(*_variables.MAPS.values(), *_variables.LISTS.values(), *_variables.MAPS_OR_LISTS.values()),
    *filter(None, _variables.INSTALL_METHODS.values()),
]
REPO = "https://git.example.com/a.git"
TEMPLATE = {"name": "a-${cluster.name}", "repo": REPO, "path": "a", "revision": "v1.0.0"}


def errors_of(module, options):
    try:
        validate_task(_variables.load_module(module), {"each": [options]})
    except InvalidInput as error:
        return problems_of(error)
    return []


def examples_of(module):
    """The items in its documentation that are valid without Ansible's templating."""
    source = importlib.import_module(f"ansible_collections.gitops.argocd.plugins.modules.{module}")
    tasks = yaml.safe_load(re.sub(r"!unsafe|{{ (vault_\w+) }}", r"\1", source.EXAMPLES))
    calls = [call for task in tasks if (call := task.get(f"gitops.argocd.{module}"))]
    items = [item for call in calls for item in (call["each"] if isinstance(call.get("each"), list) else [call])]
    return [item for item in items if not errors_of(module, item)]


@pytest.mark.parametrize(
    ("module", "options", "expected"),
    [
        (
            "application",
            {"name": "A_b", "revison": "x", "sync_options": ["Prune=no", "Forc"], "labels": {"a": "x y", "b": "y z"}},
            ["'revison'", "'A_b'", "'Prune=no'", "'Forc'", "labels.a", "labels.b"],
        ),
        (
            "repository",
            {"url": "git.example.com/a", "project": "A", "depth": -1, "credentials": {"username": "bot"}},
            ["'A'", "'depth'", "no scheme", "'credentials.password'"],
        ),
        (
            "cluster",
            {"name": "a ", "server": "ftp://a", "shard": -2, "namespaces": ["a*", "B"], "namespace": "C"},
            ["'C'", "stray space", "no patterns", "'B'", "'shard'", "'server'"],
        ),
        ("application", {"name": "a", "repo": Unknown("a"), "wait_timeout": -1}, ["'wait_timeout'"]),
        ("application", {"name": "a", "wait_timeout": "soon"}, ["'wait_timeout'"]),
        ("account", {"name": "a.b", "instance": "B", "account_password": ""}, ["'a.b'", "'B'", "password"]),
        ("token", {"name": "a.b", "account": "ci", "token_ttl": 1}, ["'a.b'", "Nobody", "'token_ttl'"]),
        ("project", {"name": "A", "description": "a", "spec": {"description": "b"}}, ["'A'", "contradicts"]),
        ("subscription", {"version": "1", "catalog_image": "a"}, ["whole version", "needs 'source'"]),
        ("cmd_params", {"params": {"a b": "1", "c d": "1"}}, ["'a b'", "'c d'"]),
        (
            "rollout_plan",
            {
                "name": "web",
                "applications": [{**TEMPLATE, "project": "", "sync_options": ["x"]}, {**TEMPLATE, "name": ""}],
                "waves": [{"name": "one", "soak": -1}, {"name": "one", "clusters": []}],
            },
            [
                *("'waves[0].soak'", "either 'selector'", "Two waves", "empty list"),
                *("applications[0]: 'project'", "applications[0]: Argo CD would silently", "applications[1]: It has"),
            ],
        ),
    ],
)
def test_an_item_with_several_mistakes_gets_a_message_for_each(module, options, expected):
    errors = errors_of(module, options)
    assert len(errors) == len(expected), errors
    for part, error in zip(expected, errors, strict=True):
        assert part in error


@pytest.mark.parametrize("module", MODULES)
def test_a_misspelt_option_is_the_only_error(module):
    tried = 0
    for call in examples_of(module):
        for *parents, key in dict(places(call)):
            if not isinstance(key, str):
                continue
            holder = dict(dict(places(call)).get(tuple(parents), call))
            holder[key + key[-1]] = holder.pop(key)
            errors = errors_of(module, replaced(call, parents, holder) if parents else holder)
            if any("Unknown option" in error for error in errors):
                tried += 1
                assert len(errors) == 1, (call, errors)
    assert tried


@pytest.mark.parametrize("module", MODULES)
def test_a_check_that_goes_on_after_an_error_meets_nothing_unforeseen(module):
    chance, refused = random.Random(module), 0
    for call in examples_of(module):
        for _attempt in range(30):
            changed = call
            for _change in range(3):
                path = chance.choice([path for path, value in places(changed)])
                changed = replaced(changed, path, chance.choice([*WRONG, "A b", "A b", "", None]))
            refused += bool(errors_of(module, changed))
    assert refused
