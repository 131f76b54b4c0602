"""Follows the guides step by step: their YAML goes into fleet.yml, and their commands run in a shell."""

import re
from urllib.error import HTTPError

import pytest

from lab import kubeconfig, manifests, wait_until
from lab.operator.objects import new
from lab.programs import real_program
from support.examples import state_of
from support.recipes import documented_roles, sections
from support.snippets import Snippet
from support.stage import NAMESPACE

pytestmark = pytest.mark.full

SITE = "ansible-playbook gitops.argocd.site -e @fleet.yml"


def changes(output):
    """For each run, whether it changed something."""
    return [count != "0" for count in re.findall(r": ok=\d+ +changed=(\d+)", output)]


def shop(stage, **options):
    place = {"dest_name": "in-cluster", "dest_namespace": "default"}
    return {"name": "shop", "repo": stage.git.url, "path": "shop", **place, **options}


def pipeline_kubeconfig(stage):
    """Only the hub, with the documented rights."""
    rules = [rule for role in documented_roles("preview") for rule in role["rules"]]
    hub = stage.hub
    entry = kubeconfig.entry("hub", hub.server, hub.ca_pem, hub.token_for(rules, NAMESPACE))
    return kubeconfig.write(stage.folder / "pipeline", [entry], "hub")


@pytest.fixture
def fleet(stage):
    """That of Getting started, on the hub that runs already."""
    ((_, text),) = sections("getting-started-openshift.md")["1. Describe the fleet"]
    (stage.fleet,) = stage.for_the_lab(Snippet("fleet.yml", 1, text)).documents
    del stage.fleet["argocd_install"]
    stage.shell(SITE)
    return stage.fleet


def test_start_with_an_existing_argo_cd(stage):
    page = "getting-started-existing.md"
    stage.run("application", **shop(stage))
    with stage.hub.audit() as log:
        stage.follow(page, "1. Export it")
        assert stage.git.url in (stage.folder / "fleet.yml").read_text()
        assert changes(stage.follow(page, "3. Check it")) == [False]
    assert log.writes == []


def second_version():
    return {**manifests("builds/overlays/pre", version="2"), **manifests("builds/overlays/pro", version="2")}


def propose_a_change(stage):
    stage.fleet["argocd_api"] = stage.theatre.argocd.publish()
    stage.git.commit(second_version(), branch="my-branch")


def test_preview_on_your_machine(stage, fleet):
    propose_a_change(stage)
    fleet["argocd_rollout"]["applications"][0]["revision"] = "my-branch"
    assert "+  version: '2'" in stage.follow("guides/preview-a-pull-request.md", "1. Preview on your machine")
    assert stage.hub.get("Application", "pre-builds", NAMESPACE)["spec"]["source"]["targetRevision"] == "v1.4.0"


@pytest.mark.skipif(not real_program("LAB_ARGOCD"), reason="the stand-in has no RBAC beyond admin")
def test_preview_in_a_pipeline(stage, fleet):
    page, report = "guides/preview-a-pull-request.md", stage.folder / "preview.md"
    propose_a_change(stage)
    stage.follow(page, "2. Give the pipeline a token")
    assert "2 Applications: 2 unchanged." in report.read_text()

    stage.environment = {
        "ARGOCD_AUTH_TOKEN": stage.hub.secret("preview-token", NAMESPACE)["token"],
        "KUBECONFIG": str(pipeline_kubeconfig(stage)),
    }
    del stage.variables["vault_git_token"]
    stage.follow(page, "3. Comment on each pull request")
    assert "+  version: '2'" in report.read_text()


def test_add_and_retire_a_cluster(stage, fleet):
    page = "guides/add-or-retire-a-cluster.md"
    edge = stage.clusters["edge"] = stage.theatre.lab.cluster("own")
    edge.create(new("v1/Namespace", "openshift-config"))

    assert changes(stage.follow(page, "Add a cluster")) == [True, True]
    assert state_of(stage.hub, "edge-builds", NAMESPACE) == ("Synced", "Healthy")
    assert edge.list("Deployment", "openshift-config")

    assert changes(stage.follow(page, "Retire a cluster")) == [True, True]
    assert edge.list("Deployment", "openshift-config") == []
    assert edge.get("ServiceAccount", "argocd-manager", "kube-system") is None
    assert [one["metadata"]["name"] for one in stage.hub.list("Application", NAMESPACE)] == ["pre-builds", "pro-builds"]
    assert len(stage.hub.list("Secret", NAMESPACE, "argocd.argoproj.io/secret-type=cluster")) == 2


def test_offboard_a_person(stage, fleet):
    page, hub, argocd = "guides/offboard-a-person.md", stage.hub, stage.theatre.argocd
    if not argocd.real:
        hub.patch("Secret", "argocd-secret", NAMESPACE, {"stringData": {"server.secretkey": "k3y"}})
    alice = {"name": "alice", "account_password": "marked-alice"}
    stage.run("account", each=[alice, {"name": "ci", "capabilities": ["apiKey"]}])
    stage.run("user_rbac", admin_groups=["platform-admins", "alice"], policy="g, alice, role:readonly")
    stage.run("token", name="pipeline", account="ci", secret={"name": "argocd-ci-token"})

    def shared_secrets():
        clusters = hub.list("Secret", NAMESPACE, "argocd.argoproj.io/secret-type=cluster")
        token = hub.secret("argocd-ci-token", NAMESPACE)["token"]
        return {token, *(secret["data"]["config"] for secret in clusters)}

    known = shared_secrets()
    assert not argocd.real or argocd.api_server().login(*alice.values())

    stage.follow(page, "1. Remove her account and her roles")
    for kind, name in [("ConfigMap", "argocd-cm"), ("ConfigMap", "argocd-rbac-cm"), ("Secret", "argocd-secret")]:
        assert "alice" not in str(hub.get(kind, name, NAMESPACE)["data"])
    if argocd.real:
        with pytest.raises(HTTPError, match="401"):
            argocd.api_server().login(*alice.values())

    stage.follow(page, "2. Replace the shared secrets")
    assert len(shared_secrets() - known) == 3
    assert re.findall(r'"(pipeline.*?)\.', hub.secret("argocd-secret", NAMESPACE)["accounts.ci.tokens"]) == [
        "pipeline-2"
    ]
    assert not argocd.real or argocd.api_server().login("admin", stage.variables["vault_argocd_admin"])


def test_upgrade_argo_cd(stage):
    page, mirror = "guides/upgrade-argo-cd.md", stage.theatre.mirror
    stage.own_hub()
    mirror.publish("v2.14.21")
    stage.fleet = {
        "argocd_namespace": "argocd",
        "argocd_install": {"method": "upstream", "version": "v2.14.21", "base_url": mirror.url},
        "argocd_user_rbac": {"policy": "p, role:developer, applications, get, */*, allow"},
        "argocd_backup": {"dest": "argocd.age", "recipients": stage.variables["backup_public_keys"]},
    }
    stage.shell(SITE)

    assert "role:developer" in stage.follow(page, "1. See what would break")
    stage.follow(page, "2. Fix it")
    assert (stage.folder / "argocd.age").exists()
    assert "upgrade-breaks" not in stage.follow(page, "3. Raise the version")
    pod = stage.hub.get("Deployment", "argocd-server", "argocd")["spec"]["template"]["spec"]
    assert pod["containers"][0]["image"].endswith(":v3.5.1")
    assert "logs, get" in stage.hub.get("ConfigMap", "argocd-rbac-cm", "argocd")["data"]["policy.csv"]


def test_recover_a_hub(stage):
    page, pre = "guides/recover-a-hub.md", stage.clusters["pre"]
    stage.own_hub()
    (stage.folder / "backups").mkdir()
    stage.run("upstream_install", namespace="gitops", src=str(stage.folder / "files/install.yaml"))
    stage.run("cluster", name="pre", target={"context": "pre"})
    stage.run("application", **shop(stage, dest_name="pre", auto_sync=True, self_heal=True, wait=True))
    stage.follow(page, "1. Back up every night")

    stage.theatre.lab.remove("own")
    (workload,) = pre.list("Deployment", "default")
    pre.delete("Deployment", workload["metadata"]["name"], "default")
    stage.own_hub()

    assert changes(stage.follow(page, "2. Restore after a loss")) == [True, True]
    wait_until(lambda: pre.list("Deployment", "default"), "the new hub to deploy to the cluster")
    stage.follow(page, "3. Check the fleet")
    stage.run("application", name="shop", state="absent", cascade=True, wait=True)


def test_release_and_roll_back(stage):
    def versions():
        return [
            stage.clusters[name].get("ConfigMap", "web", "openshift-config")["data"]["version"]
            for name in ("pre", "pro")
        ]

    stage.run(
        "cluster", each=[{"name": env, "target": {"context": env}, "labels": {"env": env}} for env in ("pre", "pro")]
    )
    stage.follow("guides/release.md", "Release")
    stage.git.commit(second_version())
    stage.shell(SITE)
    assert versions() == ["2", "2"]
    assert changes(stage.follow("guides/roll-back.md", "Roll a rollout back")) == [True, True, False]
    assert versions() == ["1", "1"]
