"""A sync fails under a controller. Its message has the fix, the doctor's tasks mend it, and the sync succeeds."""

import secrets
import time

import pytest

from lab import wait_until
from support.applications import Shop
from support.clusters import LOCAL, status_with, token_of
from support.doctor import EVERYTHING, RBAC, READING, Patient, grant, ids_in, may, new_namespace, only

# Other tests leave Applications in namespaces of the hub.
IGNORED = ["application-namespace-ignored"]


@pytest.fixture
def live(run, hub, argocd):
    return Patient(run, hub, argocd.namespace)


@pytest.fixture
def shop(hub, argocd, git):
    shop = Shop(hub, argocd.namespace, git)
    shop.commit("1")
    return shop


@pytest.fixture
def target(target):
    """The lab does not empty this cluster, and Argo CD would count leftovers as the next Application's."""
    yield target
    for kind in ("ConfigMap", "Deployment"):
        for obj in target.api.list(kind):
            if obj["metadata"]["name"] == "shop":
                target.api.delete(kind, "shop", obj["metadata"]["namespace"])


def cluster_role():
    return {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": f"shop-{secrets.token_hex(4)}"}}


def sync(live):
    return live.run.raw("application_sync", **live.options, name="shop", wait_timeout=180)


def cure(live, finding_id, said=None):
    """Returns the finding."""
    failed = sync(live)
    assert failed.get("failed"), "the sync did not fail"
    assert f"Fix ({said or finding_id}): " in failed["msg"]
    finding = only(live.diagnose(ignore=IGNORED), finding_id)
    assert finding["applications"] == ["shop"]
    assert finding["message"]
    live.mend(finding["tasks"])
    live.clears(finding_id)
    return finding


def recovers(live):
    # The controller learns of a changed Secret or role a moment later.
    deadline = time.monotonic() + 120
    while (synced := sync(live)).get("failed"):
        assert time.monotonic() < deadline, synced["msg"]
    result = live.diagnose(ignore=IGNORED)
    assert result["findings"] == [], "\n".join(result["summary"])


def account_on(live, cluster, *grants, **data):
    """Registers the cluster as `pre`, with a ServiceAccount that has only these rules."""
    name = f"deployer-{secrets.token_hex(4)}"
    cluster.api.create(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}}
    )
    for rule, namespace in grants:
        grant(cluster, "default", name, [rule], namespace)
    path = f"{cluster.api.path('ServiceAccount', name, 'default')}/token"
    live.register(cluster, cluster.api.request("POST", path, {"spec": {}})["status"]["token"], **data)
    live.variables["cluster_contexts"] = {"pre": cluster.name}
    return name


def test_forbidden_gets_only_what_it_lacks(live, shop, pre):
    target = new_namespace(pre)
    account = account_on(live, pre, (READING, None))
    shop.create(destination={"name": "pre", "namespace": target})

    cure(live, "controller-forbidden")

    recovers(live)
    assert pre.get("ConfigMap", "shop", target)["data"] == {"version": "1"}
    assert not may(pre, "default", account, "create", "", "secrets", target)
    assert not may(pre, "default", account, "delete", "apps", "deployments", target)
    assert not may(pre, "default", account, "create", "apps", "deployments", "default")


def test_a_grant_creates_the_namespace_that_it_needs(live, shop, pre):
    target = f"new-{secrets.token_hex(4)}"
    configmaps = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"]}
    account_on(live, pre, (READING, None), (configmaps, None))
    shop.create(destination={"name": "pre", "namespace": target})
    assert sync(live).get("failed")

    live.mend(only(live.diagnose(ignore=IGNORED), "controller-forbidden")["tasks"])

    recovers(live)
    assert pre.get("Deployment", "shop", target)


def test_cannot_list(live, shop, pre):
    target = new_namespace(pre)
    rule = {"apiGroups": ["", "apps"], "resources": ["configmaps", "deployments"], "verbs": ["create", "patch", "get"]}
    account_on(live, pre, (rule, target), namespaces=target)
    shop.create(destination={"name": "pre", "namespace": target})
    cure(live, "controller-cannot-list")
    recovers(live)


def test_namespace_not_managed_on_a_registered_cluster(live, shop, target):
    first, second = new_namespace(target), new_namespace(target)
    live.run("cluster", **live.options, name="pre", target={"context": target.name}, namespaces=[first])
    live.variables["cluster_contexts"] = {"pre": target.name}
    shop.create(destination={"name": "pre", "namespace": second})

    cure(live, "namespace-not-managed")

    recovers(live)
    assert live.run("cluster_info", **live.options, name="pre")["clusters"][0]["namespaces"] == [first, second]


def test_cluster_resources_and_then_their_rights(live, shop, pre):
    target = new_namespace(pre)
    account = account_on(live, pre, (EVERYTHING, target), namespaces=target)
    shop.commit_object(cluster_role())
    shop.create(destination={"name": "pre", "namespace": target})

    cure(live, "cluster-resources-not-managed")
    wait_until(lambda: "controller-forbidden" in sync(live)["msg"], "the next fault", timeout=180)
    cure(live, "controller-forbidden")

    recovers(live)
    assert not may(pre, "default", account, "list", "", "secrets")


def test_wildcard(live, shop, pre):
    account_on(live, pre, (EVERYTHING, None), namespaces="*")
    shop.create(destination={"name": "pre", "namespace": new_namespace(pre)})
    cure(live, "cluster-namespace-wildcard", said="namespace-not-managed")
    recovers(live)


@pytest.mark.full
def test_revoked_token(live, shop, target):
    live.run("cluster", **live.options, name="pre", target={"context": target.name})
    live.variables["cluster_contexts"] = {"pre": target.name}
    target.api.delete("ServiceAccount", "argocd-manager", "kube-system")
    revoked = token_of(live.hub, live.namespace)
    # The API server remembers a good token for ten seconds.
    wait_until(lambda: status_with(target, revoked, "/api") == 401, "the refusal")
    shop.create(destination={"name": "pre", "namespace": new_namespace(target)})

    cure(live, "cluster-credentials-refused")

    recovers(live)


def test_project_faults_one_behind_the_other(live, shop):
    live.project(sourceRepos=["https://other.example.com/*"], destinations=[{"server": LOCAL, "namespace": "other"}])
    shop.commit_object(cluster_role())
    shop.create(project="shop")
    both = live.diagnose(ignore=IGNORED)
    assert ids_in(both) == {"project-source-denied", "project-destination-denied"}
    assert "Fix (project-source-denied)" in sync(live)["msg"]

    live.mend(both["tasks"])
    wait_until(lambda: "project-resource-denied" in sync(live)["msg"], "the next fault", timeout=180)
    cure(live, "project-resource-denied")

    recovers(live)
    spec = live.hub.get("AppProject", "shop", live.namespace)["spec"]
    assert spec["sourceRepos"] == ["https://other.example.com/*", shop.git.url]
    assert [entry["namespace"] for entry in spec["destinations"]] == ["other", shop.target]


def test_missing_namespace_and_the_sync_that_is_not_retried(live, shop):
    shop.create(destination={"name": "in-cluster", "namespace": f"new-{secrets.token_hex(4)}"})
    cure(live, "namespace-missing")

    live.mend(only(live.diagnose(), "sync-not-retried")["tasks"])

    assert shop.operation()["phase"] == "Succeeded"
    assert live.diagnose(ignore=IGNORED)["findings"] == []


def test_repository_without_credentials(live, shop, git):
    git.require_auth("bot", "correct-horse")
    live.variables["repository_credentials"] = {git.url: {"username": "bot", "password": "correct-horse"}}
    shop.create()
    cure(live, "repository-credentials-missing")
    recovers(live)


def test_a_sync_suspects_a_wrong_password(live, shop, git):
    git.require_auth("bot", "correct-horse")
    live.run("repository", **live.options, url=git.url, credentials={"username": "bot", "password": "battery-staple"})
    shop.create()
    assert "the password may be wrong" in sync(live)["msg"]
    assert only(live.diagnose(), "repository-credentials-refused")["applications"] == ["shop"]


@pytest.mark.parametrize(
    ("finding_id", "source"), [("revision-missing", {"targetRevision": "v9"}), ("path-missing", {"path": "nowhere"})]
)
def test_faults_that_only_a_person_can_mend(live, shop, finding_id, source):
    shop.create(source={**shop.source(), **source})
    assert f"Fix ({finding_id}): " in sync(live)["msg"]
    assert "tasks" not in only(live.diagnose(), finding_id)


def test_a_failed_rollout_carries_the_fix(live, shop):
    application = {"name": "shop", "repo": shop.git.url, "path": "nowhere", "dest_namespace": shop.target}
    options = {"rollout": "shop", "clusters": ["in-cluster"], "applications": [application]}
    live.run.fails("rollout_wave", "Fix (path-missing): ", **live.options, **options)


def test_a_namespace_that_the_project_may_not_create(real_argocd, live, shop, target):
    live.run("cluster", **live.options, name="pre", target={"context": target.name})
    live.project(destinations=[{"server": LOCAL, "namespace": "other"}])
    destination = {"name": "pre", "namespace": f"shop-{secrets.token_hex(4)}"}
    shop.create(project="shop", destination=destination, syncPolicy={"syncOptions": ["CreateNamespace=true"]})
    cure(live, "project-destination-denied")
    wait_until(lambda: "project-resource-denied" in sync(live)["msg"], "the next fault", timeout=180)

    finding = cure(live, "project-resource-denied")

    recovers(live)
    assert target.get("ConfigMap", "shop", destination["namespace"])
    spec = live.hub.get("AppProject", "shop", live.namespace)["spec"]
    assert spec["destinations"][-1] == destination
    is_whole_kind = "every namespace" in finding["fix"]
    assert spec["clusterResourceWhitelist"][0].get("name") == (None if is_whole_kind else destination["namespace"])


def test_tracking_label_clash(real_argocd, live, shop):
    live.run("extra_config", **live.options, settings={"application.resourceTrackingMethod": "label"})
    metadata = {"name": "shop", "namespace": shop.target, "labels": {"app.kubernetes.io/instance": "release"}}
    live.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    shop.create(syncPolicy={"syncOptions": ["FailOnSharedResource=true"]})
    cure(live, "tracking-label-clash", said="resource-shared")
    recovers(live)


def test_a_healthy_fleet(live, shop, target):
    options = live.options
    live.run("cluster", **options, name="pre", target={"context": target.name}, token_ttl=3600)
    live.run("repository", **options, url=shop.git.url, credentials={"username": "bot", "password": "correct-horse"})
    spec = {"destinations": [{"name": "*", "namespace": "*"}], "clusterResourceWhitelist": [{"group": "", "kind": "*"}]}
    live.run("project", **options, name="shop", source_repos=[shop.git.url], spec=spec)
    live.run("account", **options, name="ci", account_password="correct-horse")
    live.run("user_rbac", **options, admin_groups=["platform"], policy="p, role:ci, applications, *, */*, allow")
    live.run("trust", **options, tls_certs={"git.example.com": target.ca_pem})
    common = {"project": "shop", "repo": shop.git.url, "path": "shop", "dest_namespace": shop.target, "wait": True}
    each = [{"name": f"{cluster}-shop", "dest_name": cluster} for cluster in ("pre", "in-cluster")]
    live.run(
        "application",
        **options,
        **common,
        auto_sync=True,
        sync_options=["CreateNamespace=true"],
        each=each,
        wait_timeout=120,
    )

    result = live.diagnose(ignore=IGNORED)

    assert result["findings"] == [], "\n".join(result["summary"])
    assert result["application_count"] == 2
