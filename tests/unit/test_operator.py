import random

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.documents import load_one
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import Failure
from ansible_collections.gitops.argocd.plugins.module_utils._instance.olm.environment import (
    EnvEdit,
    cluster_config_namespaces,
)
from ansible_collections.gitops.argocd.plugins.module_utils._instance.olm.install_plans import Aim, OlmState
from ansible_collections.gitops.argocd.plugins.module_utils._instance.operator.flavors import order
from ansible_collections.gitops.argocd.plugins.module_utils._model.argocd_resource import clean_spec, normal_spec
from ansible_collections.gitops.argocd.plugins.module_utils._model.settings import clean_settings, doubts

NAMESPACES = "ARGOCD_CLUSTER_CONFIG_NAMESPACES"


def subscription(package, value=None):
    config = {} if value is None else {"config": {"env": [{"name": NAMESPACES, "value": value}]}}
    return {"metadata": {"name": "a", "namespace": "b"}, "spec": {"name": package, **config}}


@pytest.mark.parametrize(
    ("package", "start"), [("argocd-operator", set()), ("openshift-gitops-operator", {"openshift-gitops"})]
)
def test_the_namespace_list_behaves_as_a_set(package, start):
    chance, stored, expected = random.Random(7), subscription(package), set(start)
    for _step in range(300):
        names = chance.sample(["a", "b", "c", "openshift-gitops"], chance.randint(1, 3))
        if chance.random() < 0.5:
            EnvEdit(add_namespaces=names).apply(stored)
            expected |= set(names)
        else:
            EnvEdit(remove_namespaces=names).apply(stored)
            expected -= set(names)
        assert sorted(cluster_config_namespaces(stored)) == sorted(expected)


def test_a_list_that_needs_no_edit_keeps_its_spelling():
    for value in ("a , b,", "*"):
        stored = subscription("argocd-operator", value)
        EnvEdit(add_namespaces=["b"]).apply(stored)
        assert stored == subscription("argocd-operator", value)


def test_the_wildcard_goes_first_and_has_no_exceptions():
    stored = subscription("argocd-operator", "a")
    EnvEdit(add_namespaces=["*"]).apply(stored)
    assert cluster_config_namespaces(stored) == ["*", "a"]
    with pytest.raises(Failure, match="cannot be taken out"):
        EnvEdit(remove_namespaces=["a"]).apply(stored)


def test_versions_sort_by_number():
    versions = ["1.9.4", "1.14.3", "1.14.3-0.1734.p", "1.14.10"]
    assert sorted(random.Random(1).sample(versions, 4), key=order) == versions


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("example.com:5000/argocd", {"image": "example.com:5000/argocd"}),
        ("example.com:5000/argocd:v3", {"image": "example.com:5000/argocd", "version": "v3"}),
        ("example.com/argocd:v3@sha256:ab", {"image": "example.com/argocd", "version": "sha256:ab"}),
    ],
)
def test_an_image_is_split(image, expected):
    assert clean_spec({"image": image, "repo": {"image": image}})[0] == {**expected, "repo": expected}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"grafana": {"enabled": True}}, "Run Grafana on its own"),
        ({"initialRepositories": "- url: a"}, "gitops.argocd.repository"),
        ({"repositoryCredentials": "- url: a"}, "template: true"),
        ({"sso": {"provider": "keycloak"}}, "spec.oidcConfig"),
        ({"sso": {"provider": "keycloak", "keycloak": {}}}, "spec.oidcConfig"),
        ({"dex": {"openShiftOAuth": True}}, "spec.sso.dex"),
        ({"resourceCustomizations": "a: {}"}, "spec.resourceHealthChecks"),
        ({"resourceTrackingMethod": "anotation"}, "Did you mean 'annotation'"),
        ({"resourceExclusions": "- kinds: Job"}, "spec.resourceExclusions, line 1"),
        ({"resourceHealthChecks": [{"group": "*.example.com", "kind": "A"}]}, "wildcards"),
        ({"resourceHealthChecks": "text"}, "list of maps"),
        ({"image": "argocd:v3", "version": "v2"}, "Keep one"),
        ({"version": 3.1}, "Quote it"),
        ({"sso": {"provider": "dex"}, "oidcConfig": "name: a"}, "cannot both be set"),
        ({"apiVersion": "argoproj.io/v1beta1", "spec": {}}, "not the whole manifest"),
    ],
)
def test_a_spec_that_would_not_work_says_what_to_use(offline, spec, expected):
    offline.fails("instance", expected, spec=spec)


def test_a_retired_field_that_is_off_is_left_out():
    spec, warnings = clean_spec({"grafana": {"enabled": False}, "dex": {"openShiftOAuth": False}, "sso": None})
    assert spec == {"sso": None}
    assert "spec.grafana, spec.dex" in warnings[0]


@pytest.mark.parametrize(
    "spec",
    [
        {"applicationSet": {}},
        {"server": {"enabled": False}},
        {"repo": {"replicas": 0}},
        {"rbac": {"defaultPolicy": ""}},
        {"extraConfig": {"key": ""}},
        {"repo": {"volumes": [{"emptyDir": {}}]}},
    ],
)
def test_an_empty_value_with_a_meaning_is_a_difference(spec):
    assert normal_spec(spec) == spec


def test_maps_become_yaml_that_reads_back_the_same():
    for title in ("plain", "y", "1e3", "0o7", "a: b", "two\nlines", "é {{ x }}"):
        links = [{"title": title, "url": "https://example.com"}]
        assert load_one(clean_settings({"application.links": links})["application.links"], "test") == links


def test_a_near_miss_of_a_key_is_a_warning():
    assert "Did you mean 'timeout.reconciliation'" in next(doubts({"timeout.reconcilation": "1s"}))
    assert list(doubts({"accounts.ci": "login", "my.own.key": "a"})) == []


@pytest.mark.parametrize("installed", [None, "1.1.0", "1.2.0"])
@pytest.mark.parametrize("pin", [None, "1.2.0"])
def test_no_plan_past_the_pin_is_approved(installed, pin):
    def approves(proposed):
        csv = installed and {"metadata": {"name": f"argocd-operator.v{installed}"}}
        plan = {"spec": {"clusterServiceVersionNames": [f"argocd-operator.v{proposed}"]}}
        return Aim(pin).approves(OlmState(subscription("argocd-operator"), csv, plan))

    assert approves("1.10.0") == (installed is None and pin is None)
    assert approves("1.2.0") == (installed is None or (pin is not None and installed == "1.1.0"))
