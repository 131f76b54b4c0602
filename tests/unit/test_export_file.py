"""What `export` writes is read back by Ansible as the same data, and makes the same Application."""

import random

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.gitops.argocd.plugins.module_utils._base.documents import load_one
from ansible_collections.gitops.argocd.plugins.module_utils._base.fields import same
from ansible_collections.gitops.argocd.plugins.module_utils._features.export.fleet_file import (
    FleetVariable,
    is_unedited,
    render,
)
from ansible_collections.gitops.argocd.plugins.module_utils._kube.goals import differs
from ansible_collections.gitops.argocd.plugins.module_utils._model.application_spec import (
    ApplicationFields,
    desired_application,
    in_short_form,
)
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import build
from ansible_collections.gitops.argocd.plugins.plugin_utils._plain import plain

from support.snippets import Loader, Unsafe

PIECES = (
    *("1.10", "007", "1e3", "0o7", "0x1F", "1_000", "12:30", "2024-01-31", "no", "y", "null", "~", "=", "<<", ".inf"),
    *("{{ a }}", "{% b %}", "{# c", "# d", ": ", "- ", "*", "&", "!", "|", "'", '"', "\\", "[1]", "...", "---", "a"),
    *("\n", "\n", "\n", " ", " ", "\t", "\r", "\x85", "\u2028", "\ufeff", "\xa0", "\x1b", "é", "😀"),
)


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.choice((0, 1, 1, 2, 3, 6))))


def data(rng, depth=3):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return [data(rng, depth - 1) for _item in range(rng.randrange(3))]
    if kind == 5:
        return {text(rng): data(rng, depth - 1) for _item in range(rng.randrange(4))}
    return text(rng) if kind else rng.choice((None, True, False, 0, -7, 1.5, 1e30))


def some(rng, **fields):
    return {key: value for key, value in fields.items() if rng.random() < 0.5}


def spec(rng):
    def flag():
        return rng.random() < 0.5

    def source():
        form = rng.choice(({"path": f"a{text(rng)}"}, {"chart": "a", "targetRevision": "1.10", **some(rng, path="")}))
        helm = some(rng, values=text(rng), valuesObject={"a": data(rng)}, skipCrds=flag())
        optional = some(rng, targetRevision=rng.choice(("", "1.10", "1234567", "1e3")), helm=helm, kustomize={})
        return {"repoURL": "https://git.example.com/a", **optional, **form}

    automated = some(rng, prune=flag(), selfHeal=flag(), allowEmpty=flag(), enabled=flag())
    policy = some(rng, automated=automated, syncOptions=rng.choice(([], ["CreateNamespace=true"])), retry={})
    return {
        "project": rng.choice(("", "default", "007")),
        "destination": {rng.choice(("name", "server")): "no", **some(rng, namespace=rng.choice(("", "123")))},
        **rng.choice(({"source": source()}, {"sources": [source(), source()]})),
        **some(rng, syncPolicy=policy, revisionHistoryLimit=0, info=[{"name": "a", "value": text(rng)}]),
    }


def texts(value):
    if isinstance(value, (dict, list)):
        return [one for item in (value.values() if isinstance(value, dict) else value) for one in texts(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("seed", range(4))
def test_any_data_is_read_back_as_it_was(seed):
    rng = random.Random(seed)
    for _round in range(100):
        items, mapping = [{"a": data(rng)} for _item in range(3)], {"b": data(rng)}
        variables = [
            FleetVariable("items", items, [text(rng)], {1: [text(rng)]}),
            FleetVariable("map", mapping, [text(rng)]),
        ]
        written = render("here", [*variables, FleetVariable("last", "x")])
        expected = {"items": items, "map": mapping, "last": "x"}
        assert same(plain(DataLoader().load(written), set()), expected), written
        assert same(load_one(written, "the file"), expected), written
        for one in texts(yaml.load(written, Loader)):
            assert isinstance(one, Unsafe) == any(mark in one for mark in ("{{", "{%", "{#")), written


@pytest.mark.parametrize("seed", range(4))
def test_short_options_make_the_same_application(seed):
    rng = random.Random(seed)
    for _round in range(100):
        stored = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": spec(rng)}
        stored["metadata"] = {"name": "a", "namespace": "argocd"}
        written = render("here", [FleetVariable("items", [{"name": "a", **in_short_form(stored["spec"])}])])
        (item,) = plain(DataLoader().load(written), set())["items"]
        goal = desired_application(build(ApplicationFields, {**item, "strategy": "merge"}), "argocd")
        assert not differs(stored, goal.wanted(stored), goal.rules), written
        assert not differs(stored, goal.wanted(None), goal.rules), written


def test_the_layout():
    item = {"name": "a", "revision": "main", "helm": {"values": "a: 1 \n\tb\n", "url": "{{ url }}"}, "list": ["y"]}
    written = render("here", [FleetVariable("items", [item], ["Above."], {0: ["Beside."]})])
    assert written.partition("here.\n")[2] == (
        '\n# Above.\nitems:\n  # Beside.\n  - name: a\n    revision: "main"\n    helm:\n      values: |\n'
        '        a: 1 \n        \tb\n      url: !unsafe "{{ url }}"\n    list:\n      - "y"\n'
    )
    assert is_unedited(written)
    assert not is_unedited(f"{written}# Mine\n")
    assert not is_unedited(f"# Mine\n{written}")
