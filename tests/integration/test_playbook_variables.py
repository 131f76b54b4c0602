"""A slip in a playbook's variables never ends on the wrong cluster, or in a success that did nothing."""

import pytest
import yaml

from support.calls import ROOT
from support.catalog import REPO

ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
PROJECT = {"name": "shop", "source_repos": ["*"]}
# Any request that goes by the current context fails with this.
NO_DEFAULT = {"KUBECONFIG": "/nonexistent"}


def role(name, **variables):
    return {"ansible.builtin.include_role": {"name": f"gitops.argocd.{name}"}, "vars": variables}


def refused(tasks, expected, **keywords):
    """A block that passes only if `tasks` fail with that text."""
    wrong = {"ansible.builtin.fail": {"msg": "It succeeded."}}
    check = {
        "ansible.builtin.assert": {"that": "expected in ansible_failed_result.msg"},
        "vars": {"expected": expected},
    }
    return {"block": [*tasks, wrong], "rescue": [check], **keywords}


def test_uninstall_with_a_misspelt_connection_sends_nothing(play, hub, namespace):
    variables = {
        "argocd_conection": {"context": "pro"},
        "argocd_namespace": namespace,
        "argocd_uninstall": {"confirm": namespace},
    }
    with hub.audit() as log:
        played = play.playbook("gitops.argocd.uninstall", variables=variables, fails=True)
    assert "Did you mean 'argocd_connection'?" in played.output
    assert log.requests == []


def test_every_role_checks_names_and_the_connection(play):
    tasks = [refused([role(name, argocd_conection={})], "'argocd_connection'?") for name in ROLES]
    tasks += [
        refused([role("clusters", argocd_connection={"context": None})], "'context' is empty"),
        refused([role("clusters", argocd_connection=None)], "must be a map"),
        refused([role("clusters", argocd_kubeconfig="/pro")], "argocd_connection: {kubeconfig:"),
        refused([role("configure", argocd_repos=[{"url": REPO}])], "'argocd_repositories'"),
        refused([{"gitops.argocd.cluster_info": {}, "vars": {"argocd_conection": {}}}], "'argocd_connection'?"),
        refused(
            [role("clusters", argocd_connection={"context": "pro"})],
            "disagree on 'context'",
            module_defaults={"group/gitops.argocd.all": {"context": "pre"}},
        ),
    ]
    assert play(tasks, variables={"argocd_chart_version": "7.1.0"}).count("rescued") == len(tasks)


def test_roles_tasks_and_the_lookup_use_the_connection_in_any_play(play, hub, pre, namespace):
    secret = {"metadata": {"name": "argocd-initial-admin-secret", "namespace": namespace}}
    hub.create({"apiVersion": "v1", "kind": "Secret", **secret, "stringData": {"password": "first-password"}})
    tasks = [
        role("applications", argocd_projects=[PROJECT]),
        {"ansible.builtin.assert": {"that": "lookup('gitops.argocd.admin_password') == 'first-password'"}},
        refused([{"gitops.argocd.project": {**PROJECT, "context": pre.name}}], pre.server),
    ]
    connection = {"kubeconfig": str(hub.kubeconfig), "context": hub.name, "host": "{{ omit }}"}
    play(tasks, variables={"argocd_connection": connection, "argocd_namespace": namespace}, environment=NO_DEFAULT)
    assert hub.get("AppProject", "shop", namespace)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-e", "argocd_hosts=east,wset"], "'wset' matches no host of the inventory. Did you mean 'west'?"),
        (["--limit", "east"], "--limit leaves none"),
        (["-e", "argocd_hosts=hbus"], "'hbus' matches no host"),
    ],
)
def test_a_playbook_without_hosts_fails(play, arguments, expected):
    variables = {"argocd_backup": {"dest": "backup.yml", "plaintext": True}}
    played = play.playbook("gitops.argocd.backup", "-i", "east,west,", *arguments, variables=variables, fails=True)
    assert expected in played.output


def test_hosts_that_only_the_inventory_chooses_fail(play):
    inventory = {"all": {"hosts": {"east": None}, "vars": {"argocd_hosts": "east"}}}
    (play.folder / "hosts.yml").write_text(yaml.safe_dump(inventory))
    assert "only with -e" in play.playbook("gitops.argocd.clusters", "-i", "hosts.yml", fails=True).output


def test_uninstall_and_restore_name_the_cluster(run, play, hub, namespace, tmp_path):
    run("application", namespace=namespace, name="a", repo=REPO, path=".", dest_name="in-cluster", dest_namespace="a")
    run("backup", namespace=namespace, dest=str(tmp_path / "backup.yml"), plaintext=True)
    tasks = [
        role("restore", argocd_restore={"src": "backup.yml", "plaintext": True}),
        role("uninstall", argocd_uninstall={"confirm": namespace, "cascade": False}),
    ]
    played = play(tasks, "--check", variables={"argocd_namespace": namespace})
    assert played.output.count(f"The cluster is {hub.server}") == 2


@pytest.mark.parametrize("playbook", ["site", "applications"])
def test_an_exclusive_owner_that_is_a_rollouts_name_fails_before_any_request(play, hub, namespace, playbook):
    application = {"name": "${cluster.name}-shop", "repo": REPO, "path": ".", "dest_namespace": "shop"}
    project = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "shop"}, "spec": {}}
    if playbook == "applications":
        application["revision"] = "{{ a_release_that_only_rollouts_set }}"
    variables = {
        "argocd_namespace": namespace,
        "argocd_apply": {"definitions": [project], "owner": "shop", "exclusive": True},
        "argocd_rollout": {"name": "shop", "applications": [application], "waves": [{"name": "a", "selector": "a"}]},
    }
    with hub.audit() as log:
        played = play.playbook(f"gitops.argocd.{playbook}", variables=variables, fails=True)
    assert "argocd_apply is exclusive for the owner 'shop', and argocd_rollout" in played.output
    assert log.requests == []


def test_a_flag_wins_over_the_file(play, rollout_fleet):
    fleet = rollout_fleet
    fleet.add("a", "pre")
    fleet.add("b", "pro")
    fleet.commit("1")
    variables = {"argocd_rollout": {**fleet.rollout(), "restart": False, "only_wave": "production"}}
    rounds = []
    for _run in range(2):
        flags = ["-e", "argocd_rollout_restart=true", "-e", "argocd_rollout_wave=canary"]
        play.playbook("gitops.argocd.rollout", *flags, variables=variables)
        rounds.append(fleet.round()["id"])
    assert fleet.versions("a", "b") == ["1", None]
    assert rounds[0] != rounds[1]
