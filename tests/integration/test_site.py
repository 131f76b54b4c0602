"""The main job, by a user who has installed the collection and has three blank clusters."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml

from lab import Lab, argocd
from lab.demo import VARIABLES
from lab.fleet import FIRST_RELEASE, NAMESPACE, Fleet
from lab.operator import pods
from support.calls import ROOT, Player
from support.checks import assert_hidden

GIT_PASSWORD = "marked-git-password"
ADMIN_PASSWORD = "marked-admin-password"
GALAXY = Path(sys.executable).with_name("ansible-galaxy")


def call(*command, cwd, **env):
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **env}, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def install(source, folder):
    """Into a folder outside the checkout, which is the only one that the playbook then sees."""
    target = str(folder / "collections")
    call(GALAXY, "collection", "install", source, "-p", target, cwd=folder, ANSIBLE_COLLECTIONS_PATH=target)
    return {"ANSIBLE_COLLECTIONS_PATH": target}


def from_tarball(folder):
    call(GALAXY, "collection", "build", "--output-path", folder, cwd=ROOT)
    tarball = next(folder.glob("gitops-argocd-*.tar.gz"))
    with tarfile.open(tarball) as archive:
        assert not [name for name in archive.getnames() if name.startswith((".cache", "tests")) or ".pyc" in name]
    return install(tarball, folder)


def from_git(folder):
    """A repository made from the work tree, so that the test sees changes that are not committed yet."""
    clone = shutil.copytree(ROOT, folder / "clone", ignore=shutil.ignore_patterns(".cache", ".git", ".ansible"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Everything"]):
        call("git", *arguments, cwd=clone)
    return install(f"git+file://{clone}", folder)


@contextmanager
def writes_to(*clusters):
    writes = []
    with ExitStack() as stack:
        logs = [stack.enter_context(cluster.audit()) for cluster in clusters]
        yield writes
    writes += [write for log in logs for write in log.writes]


@pytest.mark.parametrize(
    ("installed", "in_process"), [(from_tarball, True), pytest.param(from_git, False, marks=pytest.mark.full)]
)
def test_from_blank_clusters_to_a_synced_fleet(tmp_path, installed, in_process):
    variables = {
        **yaml.safe_load(VARIABLES.read_text()),
        "argocd_in_process": in_process,
        "argocd_accounts": [{"name": "admin", "account_password": "{{ vault_admin }}"}],
        "release": FIRST_RELEASE,
        "vault_git": GIT_PASSWORD,
        "vault_admin": ADMIN_PASSWORD,
    }
    with Lab() as lab:
        fleet = Fleet(lab)
        fleet.git.require_auth("bot", GIT_PASSWORD)
        variables["git_url"] = fleet.git.url
        clusters = [fleet.hub, *fleet.spokes]
        player = Player(tmp_path, {"KUBECONFIG": str(lab.kubeconfig), **installed(tmp_path)})

        def site(*arguments):
            return player.playbook("gitops.argocd.site", "-vvvv", "--diff", *arguments, variables=variables)

        with writes_to(*clusters) as writes:
            predicted = site("--check")
        assert writes == []
        assert "pro-builds" in predicted.output

        first = site()
        assert predicted.count("changed") >= 6
        for spoke in fleet.spokes:
            assert spoke.get("ConfigMap", "builds", NAMESPACE)["data"]["overlay"] == spoke.name
            status = fleet.hub.get("Application", f"{spoke.name}-builds", "openshift-gitops")["status"]
            assert (status["sync"]["status"], status["health"]["status"]) == ("Synced", "Healthy")
        assert [one["metadata"]["name"] for one in fleet.hub.list("argoproj.io/v1beta1/ArgoCD")] == ["openshift-gitops"]

        before = fleet.hub.list("Application")
        with writes_to(*clusters) as writes:
            second = site()
        assert second.count("changed") == 0
        # What remains are the rollout's lock, and refresh requests, which leave spec and history as they are.
        assert {(write.resource, write.verb) for write in writes if write.resource != "leases"} <= {
            ("applications", "patch")
        }
        for old, new in zip(before, fleet.hub.list("Application"), strict=True):
            assert (old["spec"], old["status"]["history"]) == (new["spec"], new["status"]["history"])
            assert old["metadata"]["annotations"] == new["metadata"]["annotations"]

        registered = fleet.hub.list("Secret", "openshift-gitops", "env")
        configs = [fleet.hub.secret(one["metadata"]["name"], "openshift-gitops")["config"] for one in registered]
        tokens = [json.loads(config)["bearerToken"] for config in configs] + [cluster.token for cluster in clusters]
        assert len(tokens) == 5
        assert_hidden(predicted.output + first.output + second.output, GIT_PASSWORD, ADMIN_PASSWORD, *tokens)


@pytest.mark.full
def test_an_upstream_install_in_another_namespace(play, blank, shared):
    pods.start(blank)
    argocd.serve(blank)
    variables = {
        "argocd_connection": {"context": blank.name},
        "argocd_namespace": "platform",
        "argocd_install": {"method": "upstream", "src": str(shared / "manifests/argo-cd-v3.5.1/install.yaml")},
        "argocd_extra_config": {"statusbadge.enabled": True},
        "argocd_user_rbac": {"admin_groups": ["platform"]},
        "argocd_accounts": [{"name": "admin", "account_password": ADMIN_PASSWORD}],
        "argocd_trust": {"tls_certs": {"git.example.com": blank.ca_pem}},
        "argocd_projects": [{"name": "shop", "source_repos": ["*"]}, {"name": "old", "state": "absent"}],
    }
    play.playbook("gitops.argocd.site", variables=variables)
    assert blank.get("ConfigMap", "argocd-cm", "platform")["data"]["statusbadge.enabled"] == "true"
    assert blank.get("AppProject", "shop", "platform")["spec"]["sourceRepos"] == ["*"]
    with writes_to(blank) as writes:
        assert play.playbook("gitops.argocd.site", variables=variables).count("changed") == 0
    assert writes == []


def test_every_typo_is_reported_before_any_request(play, hub):
    variables = {
        "argocd_install": {"methd": "olm"},
        "argocd_instance": {"strategy": "replace", "spec": {}},
        "argocd_extra_config": {"exec.enabled": True},
        "argocd_repositories": [{"url": "https://git.example.com/a.git", "credentials": {"pasword": GIT_PASSWORD}}],
        "argocd_clusters": [
            {"name": "pre", "target": {"context": "pre"}},
            {"name": "pro", "target": {"contxt": "pro"}},
        ],
        "argocd_rollout": {"name": "a", "applications": [], "waves": [{"name": "a", "selector": "a=b", "saok": 1}]},
    }
    with hub.audit() as log:
        played = play.playbook("gitops.argocd.site", "-vvvv", variables=variables, fails=True)
    assert log.requests == []
    for meant in ("method", "password", "context", "soak"):
        assert f"Did you mean '{meant}'?" in played.output
    assert "would undo argocd_extra_config" in played.output
    assert "argocd_clusters: Item 2 (pro): Unknown option 'target.contxt'" in played.output
    assert_hidden(played.output, GIT_PASSWORD)


@pytest.mark.parametrize(
    ("playbook", "variables", "expected"),
    [
        ("site", {"argocd_clustres": []}, "Did you mean 'argocd_clusters'?"),
        ("configure", {"argocd_user_rbac": {"polcy": ""}}, "Did you mean 'policy'?"),
        ("clusters", {"argocd_clusters": [{"name": "{{ forgotten }}"}]}, "'forgotten' is undefined"),
        ("clusters", {"argocd_connection": {"context": "{{ lost }}"}, "argocd_clusters": [{}]}, "'lost' is undefined"),
    ],
)
def test_a_mistake_never_turns_a_role_into_a_no_op(play, playbook, variables, expected):
    assert expected in play.playbook(f"gitops.argocd.{playbook}", variables=variables, fails=True).output


@pytest.mark.parametrize("playbook", ["site", "rollout", "doctor"])
def test_a_file_without_its_at_sign_is_no_success(play, playbook):
    assert "-e @fleet.yml" in play.playbook(f"gitops.argocd.{playbook}", "-e", "fleet.yml", fails=True).output


def test_without_variables_site_needs_no_cluster(play):
    played = play.playbook("gitops.argocd.site", environment={"KUBECONFIG": "/nonexistent"})
    assert played.count("changed") == 0
