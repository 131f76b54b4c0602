"""Who owns this? A change that Helm, Git or a set would undo is refused, with the place where it belongs."""

import json
import secrets

import pytest

from lab import wait_until
from lab.operator.objects import new
from support import helm
from support.applications import Shop
from support.checks import assert_hidden
from support.operators import refused

PART_OF = {"app.kubernetes.io/part-of": "argocd"}
REPO = "https://git.example.com/a.git"
POLICY = "g, alice, role:admin\ng, bob, role:admin\n"
RULES = [{"apiGroups": ["", "argoproj.io"], "resources": ["configmaps", "argocds"], "verbs": ["*"]}]


def data(hub, name, namespace):
    return hub.get("ConfigMap", name, namespace)["data"]


def contested(run, namespace):
    found = run("diagnosis_info", namespace=namespace, contact_clusters=False, fail_on="never")["findings"]
    return [finding for finding in found if finding["id"] == "setting-contested"]


@pytest.fixture
def shop(hub, argocd, git):
    return Shop(hub, argocd.namespace, git)


def deploy(shop, *objects, options=(), **spec):
    """From Git, through the Application root."""
    for obj in objects:
        commit = shop.commit_object(obj, "root")
    shop.create("root", syncPolicy={"automated": {}, "syncOptions": list(options)}, **spec)
    wait_until(lambda: shop.operation("root").get("syncResult", {}).get("revision") == commit, "the sync")
    wait_until(lambda: shop.stored("root")["status"]["sync"]["status"] == "Synced", "the comparison")


def config_map(name, namespace, **keys):
    return new("v1/ConfigMap", name, namespace, metadata={"labels": PART_OF}, data=keys)


@pytest.mark.parametrize("options", [(), ("ServerSideApply=true",)], ids=["client", "server"])
def test_git_owns_the_keys_that_it_states(run, hub, shop, argocd, namespace, options):
    """One Argo CD deploys the settings of another."""
    if options and not argocd.real:
        pytest.skip("needs LAB_ARGOCD")
    deploy(shop, config_map("argocd-rbac-cm", namespace, **{"policy.csv": POLICY}), options=options)
    pointer = (f"Application {shop.namespace}/root", "'policy.csv'", shop.git.url, "path root", "ignore_owner")
    without_bob = {"namespace": namespace, "policy": "g, alice, role:admin\n"}
    refused(run, hub, "user_rbac", *pointer, **without_bob)
    run.converges(hub, "user_rbac", namespace=namespace, default_policy="role:readonly")
    assert contested(run, namespace) == []

    hub.patch("Application", "root", shop.namespace, {"spec": {"syncPolicy": {"automated": None}}})
    run("user_rbac", **without_bob, ignore_owner=True)
    assert "bob" not in data(hub, "argocd-rbac-cm", namespace)["policy.csv"]
    if not options:
        (finding,) = contested(run, namespace)
        assert "'policy.csv'" in finding["cause"] and shop.git.url in finding["fix"]
        # Back to what Git says, which nothing undoes.
        assert run("user_rbac", namespace=namespace, policy=POLICY)["changed"]


def test_objects_of_every_kind_from_git(run, hub, shop, namespace, request):
    # The next test's root would take it for its own.
    request.addfinalizer(lambda: hub.delete("Application", "child", namespace))

    def secret(name, kind, /, **keys):
        labels = {"argocd.argoproj.io/secret-type": kind}
        return new("v1/Secret", name, namespace, metadata={"labels": labels}, stringData=keys)

    child = shop.definition("child", namespace=namespace)
    template = {"metadata": {"name": "{{name}}"}, "spec": child["spec"]}
    sets = {"generators": [{"list": {"elements": []}}], "template": template}
    deploy(
        shop,
        child,
        new("argoproj.io/v1alpha1/AppProject", "team", namespace, spec={"description": "one"}),
        new("argoproj.io/v1alpha1/ApplicationSet", "many", namespace, spec=sets),
        secret("repo", "repository", url=REPO, username="bot", password="g1t-s3cret"),
        secret("edge", "cluster", name="edge", server="https://127.0.0.1:9", config='{"bearerToken":"t0ken-s3cret"}'),
    )
    merge = {"strategy": "merge"}
    for module, identity, change in (
        ("application", {"name": "child"}, {**merge, "revision": "next"}),
        ("project", {"name": "team"}, {**merge, "description": "two"}),
        ("applicationset", {"name": "many"}, {**merge, "spec": {"generators": [{"clusters": {}}]}}),
        ("repository", {"url": REPO}, {"credentials": {"username": "bot", "password": "n3w-s3cret"}}),
        ("cluster", {"name": "edge"}, {"credentials": {"bearer_token": "n3w-s3cret"}}),
    ):
        task = {"namespace": namespace, **identity}
        refused(run, hub, module, "/root, which would create it again", "path root", **task, state="absent")
        with hub.audit() as log:
            assert_hidden(run.fails(module, "/root, which undoes", **task, **change), "g1t-s3cret", "n3w-s3cret")
        assert log.writes == []
    refused(run, hub, "apply", "/root, which would create", namespace=namespace, definitions=[child], state="absent")

    items = [
        {"name": "child", "revision": "next", "ignore_owner": True},
        {**shop.options("own"), "namespace": namespace},
    ]
    assert run("application", namespace=namespace, **merge, each=items)["changed_names"] == ["child", "own"]


def test_a_root_that_deploys_itself_gets_no_write_and_costs_no_request(run, hub, shop):
    root = shop.definition("root", syncPolicy={"automated": {}})
    deploy(shop, root)
    with hub.audit() as log:
        assert not run("application", namespace=shop.namespace, name="root", spec=root["spec"])["changed"]
    assert [(one.verb, one.resource) for one in log.requests] == [("get", "applications")]
    with hub.audit() as log:
        assert not run("apply", namespace=shop.namespace, definitions=[root], owner="platform")["changed"]
    assert log.writes == []
    assert run("application", namespace=shop.namespace, name="root", state="absent", cascade=False)["changed"]


def test_ignore_differences_frees_a_field_only_if_syncs_respect_it(run, hub, shop, namespace):
    rule = {"kind": "ConfigMap", "name": "argocd-cm", "jsonPointers": ["/data/exec.enabled"]}
    settings = config_map("argocd-cm", namespace, **{"exec.enabled": "false", "url": "https://a.example.com"})
    deploy(shop, settings, ignoreDifferences=[rule])
    task = {"namespace": namespace, "settings": {"exec.enabled": True}}
    refused(run, hub, "extra_config", "RespectIgnoreDifferences=true", **task)
    shop.patch({"spec": {"syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}}}, "root")
    run.converges(hub, "extra_config", **task)
    refused(run, hub, "extra_config", "'url'", namespace=namespace, settings={"url": None})


def test_a_mark_that_no_application_confirms_is_no_owner(run, hub, namespace):
    mark = f"gone:/ConfigMap:{namespace}/argocd-cm"
    metadata = {
        "annotations": {"argocd.argoproj.io/tracking-id": mark},
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
    }
    hub.patch("ConfigMap", "argocd-cm", namespace, {"metadata": metadata, "data": {"exec.enabled": "false"}})
    task = {"namespace": namespace, "settings": {"exec.enabled": True}}
    # Someone who may not look must believe it.
    refused(run, hub, "extra_config", "the Application gone", **task, api_key=hub.token_for(RULES, namespace))
    run.converges(hub, "extra_config", **task)


def test_a_set_owns_all_but_what_it_preserves(run, hub, namespace):
    spec = {"project": "default", "source": {"repoURL": REPO, "path": "a"}, "destination": {"name": "in-cluster"}}
    generators, template = (
        [{"list": {"elements": [{"name": "shop"}]}}],
        {"metadata": {"name": "{{name}}"}, "spec": spec},
    )
    rules = {
        "preservedFields": {"labels": ["team"]},
        "ignoreApplicationDifferences": [{"jqPathExpressions": [".spec.source.path"]}],
    }
    owner = hub.create(
        new(
            "argoproj.io/v1alpha1/ApplicationSet",
            "many",
            namespace,
            spec={"generators": generators, "template": template, **rules},
        )
    )
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": "many",
        "uid": owner["metadata"]["uid"],
    }
    for name in ("shop", "former"):
        hub.create(
            new(
                "argoproj.io/v1alpha1/Application",
                name,
                namespace,
                metadata={"ownerReferences": [reference]},
                spec=spec,
            )
        )
    task = {"namespace": namespace, "name": "shop", "strategy": "merge"}
    for change in ({"revision": "next"}, {"labels": {"env": "pro"}}, {"cascade": True}, {"state": "absent"}):
        refused(run, hub, "application", f"ApplicationSet {namespace}/many", **task, **change)
    assert not run("application", namespace=namespace, name="shop", spec=spec)["changed"]
    run.converges(hub, "application", **task, labels={"team": "a"}, path="b")
    run.converges(hub, "application", namespace=namespace, name="former", state="absent")


@pytest.fixture
def release(hub):
    namespace = f"helm-{secrets.token_hex(4)}"
    helm.install(hub, namespace, values={"configs": {"rbac": {"policy.csv": POLICY}}})
    return namespace


def test_helm_owns_the_keys_that_it_renders(run, hub, release):
    at = {"namespace": release}
    host_key = data(hub, "argocd-ssh-known-hosts-cm", release)["ssh_known_hosts"].splitlines()[-1].split(" ", 1)[1]
    for module, value, options in (
        ("extra_config", "configs.cm", {"settings": {"exec.enabled": True}}),
        ("extra_config", "configs.cm", {"settings": {"url": None}}),
        ("user_rbac", "configs.rbac", {"admin_groups": ["ops"]}),
        ("account", "configs.cm", {"name": "admin", "enabled": False, "account_password": "n3w-s3cret"}),
        ("trust", "configs.ssh", {"ssh_known_hosts": [f"new.example.com {host_key}"]}),
    ):
        refused(run, hub, module, f"the Helm release {release}/prod", f"the chart's value '{value}'", **at, **options)
    no_secrets = {"api_key": hub.token_for(RULES, release)}
    refused(run, hub, "extra_config", "the Helm release", **at, **no_secrets, settings={"exec.enabled": True})

    run.converges(hub, "extra_config", **at, **no_secrets, settings={"ui.bannercontent": "Hello"})
    run.converges(hub, "account", **at, name="ci", account_password="n3w-s3cret")
    assert contested(run, release) == []
    helm.install(hub, release, values={"configs": {"cm": {"exec.enabled": True}}})
    assert data(hub, "argocd-cm", release).items() >= {"ui.bannercontent": "Hello", "accounts.ci": "login"}.items()

    run("extra_config", **at, settings={"exec.enabled": False}, ignore_owner=True)
    (finding,) = contested(run, release)
    assert "'exec.enabled'" in finding["cause"] and "configs.cm" in finding["fix"]


def test_helm_and_git_on_one_object(run, hub, shop, release):
    deploy(shop, config_map("argocd-cm", release, **{"exec.enabled": "true", "ui.bannercontent": "Hello"}))
    refused(run, hub, "extra_config", "/root", namespace=release, settings={"ui.bannercontent": "Bye"})
    refused(run, hub, "extra_config", "Helm release", namespace=release, settings={"url": "https://b.example.com"})
    (finding,) = contested(run, release)
    assert all(text in finding["cause"] for text in ("'exec.enabled'", "/root", "Helm release"))


def deployed_by(cluster, home, kind, name, namespace):
    """As the Application `platform` in `home` leaves it. No controller runs on that cluster."""
    obj = cluster.get(kind, name, namespace)
    group = obj["apiVersion"].rpartition("/")[0]
    marks = {"argocd.argoproj.io/tracking-id": f"platform:{group}/{kind}:{namespace}/{name}"}
    applied = {"metadata": {"annotations": dict(marks)}, "spec": obj["spec"]}
    marks["kubectl.kubernetes.io/last-applied-configuration"] = json.dumps(applied)
    cluster.patch(kind, name, namespace, {"metadata": {"annotations": marks}})
    spec = {"project": "default", "source": {"repoURL": REPO, "path": "argocd"}, "destination": {"name": "in-cluster"}}
    status = {"resources": [{"group": group, "kind": kind, "namespace": namespace, "name": name}]}
    cluster.create(new("argoproj.io/v1alpha1/Application", "platform", home, spec=spec, status=status))


def test_an_argo_cd_that_another_deploys_is_upgraded_and_removed_in_git(operate, shared_olm, upstream, request):
    cluster, namespace = shared_olm.cluster, upstream["namespace"]
    operate("upstream_install", **upstream)
    request.addfinalizer(lambda: cluster.delete("Application", "platform", "default"))
    deployed_by(cluster, "default", "Deployment", "argocd-server", namespace)
    assert not operate("upstream_install", **upstream)["changed"]
    mirrored = {**upstream, "images": {"registry.example.com": "mirror.example.com"}}
    pointer = ("Application default/platform", REPO, "path argocd", "ignore_owner")
    refused(operate, cluster, "upstream_install", *pointer, **mirrored)
    removal = {"context": cluster.name, "namespace": namespace, "confirm": namespace, "keep_operator": True}
    refused(operate, cluster, "uninstall", *pointer, **removal)
    assert operate("upstream_install", **mirrored, ignore_owner=True)["changed"]
    operate("uninstall", **removal, ignore_owner=True)
    assert cluster.get("Deployment", "argocd-server", namespace) is None


def test_a_release_that_deploys_itself_is_changed_in_git_and_can_be_removed(charted):
    cluster, namespace = charted.cluster, charted.namespace
    charted.helm()
    deployed_by(cluster, namespace, "Deployment", "prod-argocd-server", namespace)
    refused(charted.run, cluster, "helm_install", "/platform", REPO, **charted.options({"server": {"replicas": 2}}))
    charted.run("uninstall", confirm=namespace, keep_operator=True)
    assert cluster.get("Deployment", "prod-argocd-server", namespace) is None
