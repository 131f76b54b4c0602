import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.policies import LOADED, ODD_GROUPS, REFUSED

POLICY = "p, role:dev, applications, sync, shop/*, allow\ng, developers, role:dev\n"


def rules(text):
    lines = [line for line in text.split("\n") if line and not line.startswith("#")]
    return list(csv.reader(lines, skipinitialspace=True))


@pytest.fixture
def stored(hub, namespace):
    return lambda: hub.get("ConfigMap", "argocd-rbac-cm", namespace).get("data")


def test_each_option_changes_only_its_part(run, hub, namespace, stored):
    hub.patch("ConfigMap", "argocd-rbac-cm", namespace, {"data": {"policy.other.csv": "g, x, role:readonly"}})
    task = {"namespace": namespace}
    run.converges(hub, "user_rbac", **task, policy=POLICY, default_policy="role:readonly", scopes=["groups", "a:b"])
    assert stored() == {
        "policy.csv": POLICY,
        "policy.default": "role:readonly",
        "scopes": '[groups, "a:b"]',
        "policy.other.csv": "g, x, role:readonly",
    }
    run.converges(hub, "user_rbac", **task, admin_groups=["ops"], scopes="[groups,email]", match_mode="regex")
    assert rules(stored()["policy.csv"]) == [*rules(POLICY), ["g", "ops", "role:admin"]]
    assert (stored()["scopes"], stored()["policy.matchMode"]) == ("[groups, email]", "regex")
    assert not run("user_rbac", **task, policy=POLICY)["changed"]

    run.converges(hub, "user_rbac", **task, policy="g, a, role:readonly", default_policy="")
    assert rules(stored()["policy.csv"]) == [["g", "a", "role:readonly"], ["g", "ops", "role:admin"]]
    result = run.converges(hub, "user_rbac", **task, admin_groups=[])
    assert result["warnings"] == ["This change takes role:admin from ops."]
    assert (rules(result["policy"]), result["default_policy"]) == ([["g", "a", "role:readonly"]], "")


def test_a_group_name_stays_one_field(run, hub, namespace, stored):
    run.converges(hub, "user_rbac", namespace=namespace, admin_groups=ODD_GROUPS)
    assert rules(stored()["policy.csv"]) == [["g", group, "role:admin"] for group in ODD_GROUPS]


def test_jobs_that_set_different_parts_lose_none(run, namespace, stored):
    tasks = [{"policy": POLICY}, {"admin_groups": ["ops"]}, {"default_policy": "role:dev"}, {"scopes": ["email"]}]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda task: run("user_rbac", namespace=namespace, **task), tasks))
    assert len(rules(stored()["policy.csv"])) == len(stored()) == 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        *(({"policy": f"# first\n{policy}"}, "Line 2 of the policy") for policy in REFUSED),
        *(({"admin_groups": [group]}, "admin_groups") for group in ("", " a", "a\ng, b, role:admin", "role:readonly")),
        ({"default_policy": "g, a, role:admin"}, "one role"),
        ({"scopes": "groups, email"}, "Give a list"),
        ({}, "nothing to set"),
    ],
)
def test_bad_input_fails_before_any_request(offline, options, expected):
    offline.fails("user_rbac", expected, **options)


def test_what_argo_cd_loads_is_stored_as_written(run, namespace):
    for policy in LOADED:
        assert run("user_rbac", namespace=namespace, policy=policy)["policy"] == policy


def test_lines_that_never_match_draw_warnings(run, namespace):
    policy = "p, role:x, application, synk, */*, Deny\ng, a , role:x"
    warnings = run("user_rbac", namespace=namespace, policy=policy, default_policy="role:read-only")["warnings"]
    for warning, expected in zip(warnings, ["'applications'", "'sync'", "'Deny'", "'a '", "readonly"], strict=True):
        assert expected in warning


def test_without_an_instance(run, pre):
    task = {"context": pre.name, "namespace": "nowhere", "admin_groups": ["ops"]}
    assert run("user_rbac", **task, check=True)["changed"]
    run.fails("user_rbac", "no Argo CD instance", **task)


def test_under_an_operator_it_lasts(run, operated):
    cluster, namespace = operated.cluster, operated.namespace
    cluster.patch("ConfigMap", "argocd-rbac-cm", namespace, {"data": {"policy.csv": POLICY}})
    task = {**operated.options, "admin_groups": ["ops"], "default_policy": "", "scopes": "email", "match_mode": "regex"}
    run.converges(cluster, "user_rbac", **task)
    data = cluster.get("ConfigMap", "argocd-rbac-cm", namespace)["data"]
    assert rules(data["policy.csv"]) == [*rules(POLICY), ["g", "ops", "role:admin"]]
    assert (data["policy.default"], data["scopes"], data["policy.matchMode"]) == ("", "[email]", "regex")
    assert operated.resource()["spec"]["rbac"]["policy"] == data["policy.csv"]
    operated.settle()
    assert cluster.get("ConfigMap", "argocd-rbac-cm", namespace)["data"] == data
