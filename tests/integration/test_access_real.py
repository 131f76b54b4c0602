"""Our checks and what we store, judged by the real Argo CD. These run only where LAB_ARGOCD names it."""

import json
from urllib.error import HTTPError

import pytest

from lab import wait_until
from support.definitions import definition, set_spec, write
from support.policies import LOADED, ODD_GROUPS, REFUSED
from support.projects import ACCEPTED_PROJECT, REFUSED_PROJECTS, SYNC, role

PASSWORD, OTHER = "correct horsé battery", "another-long-password"


def succeeds(action, *arguments, **keywords):
    try:
        action(*arguments, **keywords)
    except (RuntimeError, HTTPError):
        return False
    return True


def test_the_server_accepts_the_passwords(run, real_argocd):
    server, task = real_argocd.api_server(), {"namespace": real_argocd.namespace}
    each = [{"name": "admin", "account_password": PASSWORD}, {"name": "ci", "account_password": OTHER}]
    run("account", **task, each=each)
    # Few attempts, since five failures lock an account for minutes.
    token = wait_until(lambda: log_in(real_argocd, "ci", OTHER), "the account", 60)
    assert "ci" in server.cli("account", "get-user-info", token=token)
    assert server.login("admin", PASSWORD)
    assert not succeeds(server.login, "admin", OTHER)

    run("account", **task, name="ci", enabled=False)
    wait_until(lambda: not succeeds(server.login, "ci", OTHER), "the account to be disabled", 60)
    if server.admin_password:
        run("account", **task, name="admin", account_password=server.admin_password)


def log_in(argocd, name, password):
    if name in argocd.cli("account", "list") and succeeds(argocd.api_server().login, name, password):
        return argocd.api_server().login(name, password)
    return None


def test_the_same_policies_are_valid(real_argocd, tmp_path):
    def is_valid(policy):
        path = write(tmp_path / "rbac.yaml", {"kind": "ConfigMap", "data": {"policy.csv": f"# first\n{policy}"}})
        return succeeds(real_argocd.cli, "admin", "settings", "rbac", "validate", "--policy-file", path)

    assert [policy for policy in LOADED if not is_valid(policy)] == []
    assert [policy for policy in REFUSED if is_valid(policy)] == []


def test_admin_groups_and_nobody_else_are_admins(run, real_argocd, tmp_path):
    path = tmp_path / "policy.csv"
    path.write_text(run("user_rbac", namespace=real_argocd.namespace, admin_groups=ODD_GROUPS)["policy"])

    def is_admin(group):
        question = ["can", group, "delete", "clusters", "*", "--policy-file", str(path)]
        return succeeds(real_argocd.cli, "admin", "settings", "rbac", *question)

    assert [group for group in (*ODD_GROUPS, "x", "cn=admins", "système y") if is_admin(group)] == ODD_GROUPS


def test_the_server_refuses_the_same_projects(run, real_argocd, tmp_path):
    def is_accepted(spec):
        path = write(tmp_path / "project.yaml", definition("AppProject", "team", spec))
        return succeeds(real_argocd.cli, "proj", "create", "--upsert", "--file", path)

    assert is_accepted(ACCEPTED_PROJECT)
    assert [expected for spec, expected in REFUSED_PROJECTS if is_accepted(spec)] == []


def test_a_role_token_stays_valid_and_the_servers_edits_are_no_change(run, real_argocd):
    task = {"namespace": real_argocd.namespace, "name": "team"}
    run("project", **task, spec=ACCEPTED_PROJECT)
    token = real_argocd.cli("proj", "role", "create-token", "team", "ci", "--token-only").strip()
    real_argocd.cli("proj", "set", "team", "--description", "")
    assert not run("project", **task, spec=ACCEPTED_PROJECT)["changed"]

    assert run("project", **task, spec={"roles": [role(name="other"), role(SYNC)]})["changed"]
    user = real_argocd.api_server().cli("account", "get-user-info", "--output", "json", token=token)
    assert json.loads(user)["loggedIn"]


@pytest.mark.parametrize("name", ["{{ .name | nosuchfunction }}", "{{ .name }}_"])
def test_a_broken_template_fails_the_wait(run, real_argocd, name):
    spec = set_spec("one")
    spec["template"]["metadata"]["name"] = name
    task = {"namespace": real_argocd.namespace, "name": "fleet", "wait": True, "wait_timeout": 120}
    run.fails("applicationset", "cannot generate", **task, spec=spec)
    assert run("applicationset", **task, spec=set_spec("one"))["application_names"] == ["one"]
