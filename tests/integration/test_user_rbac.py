import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.policies import LINES, LOADED, ODD_GROUPS, REFUSED, policy_of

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
    run.converges(hub, "user_rbac", **task, admin_groups=["ops"], scopes="[groups,email]", match_mode="glob")
    assert rules(stored()["policy.csv"]) == [*rules(POLICY), ["g", "ops", "role:admin"]]
    assert (stored()["scopes"], stored()["policy.matchMode"]) == ("[groups, email]", "glob")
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
    policy = "p, role:x, application, synk, */*, Allow\ng, a , role:x"
    warnings = run("user_rbac", namespace=namespace, policy=policy, default_policy="role:read-only")["warnings"]
    for warning, expected in zip(warnings, ["'applications'", "'sync'", "'Allow'", "'a '", "readonly"], strict=True):
        assert expected in warning


@pytest.mark.parametrize("mode", LINES)
def test_exactly_the_lines_without_effect_draw_a_warning(run, namespace, mode):
    result = run("user_rbac", namespace=namespace, policy=policy_of(mode, namespace), match_mode=mode)
    warned = {int(warning.split()[1]) for warning in result.get("warnings", ()) if warning.startswith("Line ")}
    assert [line for number, (line, works) in enumerate(LINES[mode].items(), 1) if works == (number in warned)] == []


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("p, role:a, applications, sync, shop/*, allow", "Allow 'get'"),
        ("p, role:dev, projects, get, *, allow\ng, team, role:devs", "Did you mean 'role:dev'"),
        ("g, team-*, role:readonly", "not as a pattern"),
    ],
)
def test_lines_that_need_another_draw_a_warning(run, namespace, policy, expected):
    (warning,) = run("user_rbac", namespace=namespace, policy=policy)["warnings"]
    assert expected in warning


def test_rights_from_other_roles_count(run, hub, namespace):
    other = {"policy.other.csv": "p, role:viewer, applications, get, */*, allow"}
    hub.patch("ConfigMap", "argocd-rbac-cm", namespace, {"data": other})
    policy = f"{POLICY}g, developers, role:viewer\ng, ci, proj:shop:ci"
    assert "warnings" not in run("user_rbac", namespace=namespace, policy=policy)


def test_a_denial_without_effect_is_refused(run, namespace, stored):
    for line in ("clusters, delete, pro, deny", "applications, delete, shop, deny", "exec, create, */*, Deny"):
        run.fails("user_rbac", "Line 1", "stay allowed", namespace=namespace, policy=f"p, role:dev, {line}")
    assert not stored()
    run("user_rbac", namespace=namespace, policy="p, role:dev, logs, get, pay/*, deny")
    run.fails("user_rbac", "no 'deny' takes that back", namespace=namespace, default_policy="role:readonly")
    assert "policy.default" not in stored()


def test_the_regex_mode_shuts_out_no_admin(run, namespace, stored):
    run("user_rbac", namespace=namespace, admin_groups=["ops"])
    run.fails("user_rbac", "ops would get nothing", namespace=namespace, match_mode="regex")
    assert "policy.matchMode" not in stored()
    run("user_rbac", namespace=namespace, match_mode="regex", admin_groups=[])
    assert stored()["policy.matchMode"] == "regex"


def test_an_edited_block_still_holds_only_the_admin_groups(run, hub, namespace, stored):
    text = run("user_rbac", namespace=namespace, admin_groups=["former"])["policy"]
    lone = text.splitlines()[0]
    edited = f"{lone}\ng, kept, role:readonly\n{text}".replace("\n", "\r\n")
    hub.patch("ConfigMap", "argocd-rbac-cm", namespace, {"data": {"policy.csv": edited}})
    run.converges(hub, "user_rbac", namespace=namespace, admin_groups=["ops"])
    assert rules(stored()["policy.csv"]) == [["g", "kept", "role:readonly"], ["g", "ops", "role:admin"]]


def test_long_lines_are_read_in_one_pass(offline, run, namespace):
    offline.fails("user_rbac", "stray quote", policy=f'g,{" " * 1_000_000}a"b, role:admin')
    policy = f"p, role:a, projects, get, {'*a' * 10_000}/, allow"
    assert "matches none" in run("user_rbac", namespace=namespace, policy=policy, check=True)["warnings"][0]


def test_without_an_instance(run, pre):
    task = {"context": pre.name, "namespace": "nowhere", "admin_groups": ["ops"]}
    assert run("user_rbac", **task, check=True)["changed"]
    run.fails("user_rbac", "no Argo CD instance", **task)


@pytest.mark.full
def test_under_an_operator_it_lasts(run, operated):
    cluster, namespace = operated.cluster, operated.namespace
    cluster.patch("ConfigMap", "argocd-rbac-cm", namespace, {"data": {"policy.csv": POLICY}})
    task = {**operated.options, "admin_groups": ["ops"], "default_policy": "", "scopes": "email", "match_mode": "glob"}
    run.converges(cluster, "user_rbac", **task)
    data = cluster.get("ConfigMap", "argocd-rbac-cm", namespace)["data"]
    assert rules(data["policy.csv"]) == [*rules(POLICY), ["g", "ops", "role:admin"]]
    assert (data["policy.default"], data["scopes"], data["policy.matchMode"]) == ("", "[email]", "glob")
    assert operated.resource()["spec"]["rbac"]["policy"] == data["policy.csv"]
    operated.settle()
    assert cluster.get("ConfigMap", "argocd-rbac-cm", namespace)["data"] == data
