"""What a controller deletes because of a write needs the same consent as a DELETE."""

import json
import secrets

import pytest
import yaml

from lab import manifests, wait_until
from lab.argocd import ArgoCD
from support.clusters import new_namespace, secrets_of
from support.definitions import (
    FINALIZER,
    application,
    application_spec,
    definition,
    generated,
    names,
    project,
    set_spec,
)
from support.sets import by_labels, cluster_secret, folders, listed, matrix, server_of, spec_of

HOOKS = ["post-delete-finalizer.argocd.argoproj.io", "post-delete-finalizer.argocd.argoproj.io/cleanup"]
BY_NAME = "{{ .name }}"


def register(hub, namespace, name, **keywords):
    secret = cluster_secret(name, **keywords)
    secret["metadata"]["namespace"] = namespace
    hub.create(secret)


@pytest.fixture
def store(hub, namespace):
    """A set and the Applications that its controller would have made."""

    def store(spec, *app_names, name="fleet", finalizers=(FINALIZER,), **metadata):
        stored = hub.create(definition("ApplicationSet", name, spec, namespace=namespace, **metadata))
        for app in app_names:
            hub.create(generated(app, stored, finalizers=list(finalizers)))

    return store


@pytest.fixture(params=["applicationset", "apply"])
def edit(request, namespace):
    """The module and options that give the set `fleet` a spec."""

    def edit(spec):
        if request.param == "apply":
            return "apply", {"namespace": namespace, "definitions": [definition("ApplicationSet", "fleet", spec)]}
        return "applicationset", {"namespace": namespace, "name": "fleet", "spec": spec}

    return edit


def test_a_typo_in_a_selector_fails_and_lists_the_applications(run, hub, namespace, store, edit):
    for name, env in (("pro-a", "pro"), ("pro-b", "pro"), ("pre", "pre")):
        register(hub, namespace, name, env=env)
    store(spec_of(BY_NAME, by_labels(env="pro")), "pro-a", "pro-b")
    module, typo = edit(spec_of(BY_NAME, by_labels(evn="pro")))
    with hub.audit() as log:
        for options in ({"check": True}, {}, {"cascade": False}):
            refused = run.fails(module, "would make the ApplicationSet fleet", "pro-a, pro-b", **typo, **options)
            assert refused["would_delete"] == ["pro-a", "pro-b"]
        run.fails(module, "'max_deletions' is 1", **typo, cascade=True, max_deletions=1)
        predicted = run(module, **typo, cascade=True, check=True)
    assert (log.writes, predicted["deleted"]) == ([], ["pro-a", "pro-b"])
    assert [one["before_header"] for one in predicted["diff"] if not one["after"]] == [
        f"Application {namespace}/{name}" for name in ("pro-a", "pro-b")
    ]

    wider = {"clusters": {"selector": {"matchExpressions": [{"key": "env", "operator": "Exists"}]}}}
    module, harmless = edit(spec_of("{{ .nameNormalized }}", wider, template=application_spec(path="other")))
    assert run.converges(hub, module, **harmless)["deleted"] == []


def test_what_only_argo_cd_knows_counts_as_at_risk(run, hub, store, edit):
    name = "{{ .path.basename }}"
    store(spec_of(name, folders("apps/*")), "web")
    module, typo = edit(spec_of(name, folders("aps/*")))
    assert run.fails(module, "might make", "Only Argo CD can tell", **typo)["would_delete"] == ["web"]
    module, more = edit(spec_of(name, folders("apps/*", "tools/*"), template=application_spec(path="other")))
    run.converges(hub, module, **more)
    assert "web" in run(module, **typo, cascade=True)["warnings"][0]


def test_without_workloads_only_the_limit_applies(run, store, edit):
    store(set_spec(*"abcdefg"), *"abcdefg", finalizers=())
    module, few = edit(set_spec("a"))
    run.fails(module, "6 objects", **few)
    module, most = edit(set_spec(*"abcde"))
    assert run(module, **most)["deleted"] == ["f", "g"]


def test_delete_hooks_count_as_workloads(run, store, edit):
    store(set_spec("a", "b"), "a", "b", finalizers=HOOKS)
    module, options = edit(set_spec("a"))
    run.fails(module, "cascade: true", **options)


def test_a_set_that_may_not_delete_needs_no_consent_until_it_may(run, hub, namespace, store, edit):
    keeping = {"syncPolicy": {"applicationsSync": "create-update"}}
    store(set_spec("a", "b"), "a", "b")
    module, fewer = edit(set_spec("a") | keeping)
    policy = {"data": {"applicationsetcontroller.policy": "sync"}}
    hub.patch("ConfigMap", "argocd-cmd-params-cm", namespace, policy)
    run.fails(module, "cascade: true", **fewer)
    hub.patch("ConfigMap", "argocd-cmd-params-cm", namespace, {"data": None})
    run(module, **fewer)
    module, deleting = edit(set_spec("a") | {"syncPolicy": {"applicationsSync": "sync"}})
    assert run.fails(module, **deleting)["would_delete"] == ["b"]


@pytest.mark.parametrize(
    "generator",
    [
        {"clusters": {}, "selector": {"matchLabels": {"metadata.labels.env": "pro"}}},
        matrix(listed("pro", key="wanted"), by_labels(env="{{wanted}}")),
        matrix({"clusters": {}}, folders("envs/{{metadata.labels.env}}/*")),
    ],
    ids=["own selector", "templated selector", "path"],
)
def test_a_label_that_a_set_uses_indirectly(run, hub, namespace, store, generator):
    register(hub, namespace, "pro", env="pro")
    store(spec_of("{{name}}-shop", generator, go=False), "pro-shop")
    task = {"namespace": namespace, "name": "pro"}
    with hub.audit() as log:
        refused = run.fails("cluster", "cluster 'pro'", "ApplicationSet fleet", **task, labels={"env": "dev"})
    assert (refused["would_delete"], log.writes) == (["pro-shop"], [])
    run.converges(hub, "cluster", **task, labels={"zone": "eu"})


def test_the_limit_counts_all_clusters_of_a_task(run, hub, namespace, store):
    edges = [f"edge-{number}" for number in range(6)]
    for name in edges:
        register(hub, namespace, name, env="pro")
    store(spec_of(BY_NAME, by_labels(env="pro")), *edges)
    task = {"namespace": namespace, "labels": {"env": "old"}, "cascade": True, "each": [{"name": one} for one in edges]}
    with hub.audit() as log:
        run.fails("cluster", "6 objects", **task)
    assert log.writes == []
    assert [one["deleted"] for one in run("cluster", **task, max_deletions=6)["each"]] == [[one] for one in edges]


def test_the_stale_one_of_two_secrets_with_one_name_can_go(run, hub, namespace, store):
    register(hub, namespace, "pro", env="pro")
    register(hub, namespace, "pro", server=server_of("old"), secret_name="stale", env="pro")
    store(spec_of(BY_NAME, by_labels(env="pro")), "pro")
    hub.create(application("shop", spec={"destination": {"name": "pro"}}, namespace=namespace))
    task = {"namespace": namespace, "name": "pro", "state": "absent"}
    run("cluster", **task, server=server_of("old"))
    assert [secret["metadata"]["name"] for secret in secrets_of(hub, namespace)] == ["pro"]
    run.fails("cluster", "shop", **task)


def test_exclusive_counts_a_sets_applications(run, hub, namespace):
    task = {"namespace": namespace, "owner": "mine", "exclusive": True, "cascade": True}
    run("apply", **task, definitions=[project("team"), definition("ApplicationSet", "fleet", set_spec(*"abcdefgh"))])
    for name in "abcdefgh":
        hub.create(generated(name, hub.get("ApplicationSet", "fleet", namespace)))
    task["definitions"] = [project("team")]
    assert run.fails("apply", "8 objects", **task)["would_delete"] == [*"abcdefgh"]
    assert sorted(run("apply", **task, max_deletions=8, check=True)["deleted"]) == [*"abcdef", "fleet", "g", "h"]


def test_exclusive_counts_the_children_of_an_app_of_apps(run, hub, namespace, store):
    task = {"namespace": namespace, "owner": "mine", "exclusive": True, "cascade": True, "max_deletions": 3}
    run("apply", **task, definitions=[project("team"), application("root")])
    store(set_spec("a", "b"), "a", "b")
    hub.create(application("child", namespace=namespace))
    hub.create(
        application("kept", namespace=namespace, annotations={"argocd.argoproj.io/sync-options": "Delete=false"})
    )
    children = {"child": "Application", "kept": "Application", "fleet": "ApplicationSet"}
    resources = [{"group": "argoproj.io", "kind": k, "name": n, "namespace": namespace} for n, k in children.items()]
    hub.patch("Application", "root", namespace, {"status": {"resources": resources}})
    assert run.fails("apply", **task, definitions=[project("team")])["would_delete"] == ["a", "b", "child", "root"]


def test_exclusive_spares_a_rollout_of_the_owners_name(run, hub, namespace):
    labels = {"gitops.argocd/owner": "shop", "gitops.argocd/owner-instance": namespace}
    hub.create(application("pro-shop", namespace=namespace, labels=labels))
    metadata = {
        "name": "gitops-argocd-rollout-shop",
        "namespace": namespace,
        "labels": {"gitops.argocd/rollout": "shop"},
    }
    hub.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
    task = {"namespace": namespace, "owner": "shop", "exclusive": True, "definitions": [application("other")]}
    run.fails("apply", "name of a rollout", **task)
    assert names(hub, "Application", namespace) == ["pro-shop"]


def test_exclusive_tenants_need_a_stated_owner(run, hub, namespace):
    task = {"namespace": namespace, "application": {"repo": "https://git.example.com/x.git", "path": "."}}
    task["application"] |= {"dest_name": "in-cluster", "dest_namespace": "shop"}
    run("tenant_applications", **task, tenants=[{"name": "a"}])
    run.fails("tenant_applications", "owner: tenants", **task, tenants=[{"name": "b"}], exclusive=True)
    assert names(hub, "Application", namespace) == ["a"]


def test_delete_hooks_need_cascade_stated(run, hub, namespace):
    hub.create(application("shop", namespace=namespace, finalizers=HOOKS))
    task = {"namespace": namespace, "name": "shop", "state": "absent"}
    run.fails("application", "delete hooks", "cascade: false", **task)
    run.fails("uninstall", "delete hooks", namespace=namespace, confirm=namespace)
    run.converges(hub, "application", **task, cascade=False)
    assert hub.get("Application", "shop", namespace) is None


def test_the_controller_deletes_what_was_predicted(run, hub, argocd, git):
    git.commit({**manifests("a", name="a"), **manifests("b", name="b")})
    namespace = argocd.namespace
    template = {**application_spec(repo=git.url, path="{{ .app }}", target=namespace), "syncPolicy": {"automated": {}}}
    task = {"namespace": namespace, "name": "fleet", "wait": True, "wait_timeout": 120}
    run("applicationset", **task, spec=spec_of("{{ .app }}", listed("a", "b"), template=template))
    wait_until(lambda: names(hub, "Deployment", namespace) == ["a", "b"], "the syncs")
    task["spec"] = spec_of("{{ .app }}", listed("a"), template=template)
    run.fails("applicationset", "cascade: true", **task)
    assert run("applicationset", **task, cascade=True)["deleted"] == ["b"]
    assert names(hub, "Application", namespace) == names(hub, "Deployment", namespace) == ["a"]


def test_a_set_with_a_deletion_order_leaves_its_applications(run, hub, real_argocd, git):
    git.commit({**manifests("a", name="a"), **manifests("b", name="b")})
    namespace = real_argocd.namespace
    template = {**application_spec(repo=git.url, path="{{ .app }}", target=namespace), "syncPolicy": {"automated": {}}}
    steps = [{"matchExpressions": [{"key": "app", "operator": "In", "values": [name]}]} for name in "ab"]
    strategy = {"type": "RollingSync", "deletionOrder": "Reverse", "rollingSync": {"steps": steps}}
    if real_argocd.version.startswith("2."):
        pytest.skip("deletionOrder came with Argo CD 3.2")
    spec = spec_of("{{ .app }}", listed("a", "b"), template=template, strategy=strategy)
    spec["template"]["metadata"]["labels"] = {"app": "{{ .app }}"}
    task = {"namespace": namespace, "name": "fleet", "wait": True, "wait_timeout": 120}
    run("applicationset", **task, spec=spec)
    wait_until(lambda: names(hub, "Deployment", namespace) == ["a", "b"], "the syncs")
    with hub.audit() as log:
        run("applicationset", **task, state="absent", cascade=False)
        # The controller handles one set at a time, so it is done with the first once it has served this one.
        run("applicationset", **{**task, "name": "next"}, spec=set_spec())
    assert [write for write in log.writes if write.verb == "delete" and write.resource == "applications"] == []
    assert names(hub, "Application", namespace) == names(hub, "Deployment", namespace) == ["a", "b"]
    assert not any("ownerReferences" in obj["metadata"] for obj in hub.list("Application", namespace))


def test_the_deletion_order_goes_before_the_set(run, hub, namespace, store):
    if "deletionOrder" not in json.dumps(hub.get("CustomResourceDefinition", "applicationsets.argoproj.io")):
        pytest.skip("these CRDs have no deletionOrder")
    strategy = {"type": "RollingSync", "deletionOrder": "Reverse", "rollingSync": {"steps": [{}]}}
    store(set_spec("a") | {"strategy": strategy}, "a")
    hub.patch("ApplicationSet", "fleet", namespace, {"metadata": {"finalizers": [FINALIZER]}})
    run("applicationset", namespace=namespace, name="fleet", state="absent", cascade=False)
    assert "deletionOrder" not in hub.get("ApplicationSet", "fleet", namespace)["spec"]["strategy"]


@pytest.mark.parametrize("hook", ["PreDelete", "PostDelete"])
def test_no_hook_runs_against_workloads_that_stay(run, hub, real_argocd, git, hook):
    if hook == "PreDelete" and real_argocd.version.startswith("2."):
        pytest.skip("PreDelete came with Argo CD 3.3")
    namespace = real_argocd.namespace
    metadata = {"name": "farewell", "annotations": {"argocd.argoproj.io/hook": hook}}
    farewell = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    git.commit({**manifests("shop"), "shop/hook.yaml": yaml.safe_dump(farewell)})
    spec = {**application_spec(repo=git.url, target=namespace), "syncPolicy": {"automated": {}}}
    hub.create(application("shop", spec=spec, namespace=namespace))
    wait_until(lambda: hub.get("Deployment", "web", namespace), "the sync")
    wait_until(lambda: hub.get("Application", "shop", namespace)["metadata"].get("finalizers"), "the finalizer")
    task = {"namespace": namespace, "name": "shop", "state": "absent", "wait": True, "wait_timeout": 60}
    with hub.audit() as log:
        run("application", **task, cascade=False)
    assert [write for write in log.writes if write.name == "farewell"] == []
    assert hub.get("Deployment", "web", namespace)


def test_uninstall_deletes_last_what_other_applications_need(run, hub, pre, git):
    namespace = ArgoCD(hub, f"leaving-{secrets.token_hex(4)}").namespace
    shop = new_namespace(pre, f"{namespace}-shop")
    run("cluster", namespace=namespace, name="pre", target={"context": "pre"}, system_namespace=shop)
    (secret,) = secrets_of(hub, namespace)
    hub.delete("Secret", secret["metadata"]["name"], namespace)
    secret["metadata"] = {key: secret["metadata"][key] for key in ("name", "labels")}
    base = {"base/cluster.json": json.dumps(secret), "base/project.json": json.dumps(project("team"))}
    git.commit({**manifests("shop"), **base})

    def create(name, **fields):
        spec = {**application_spec(repo=git.url, path=name, target=namespace), "syncPolicy": {"automated": {}}}
        hub.create(application(name, spec=spec | fields, namespace=namespace))

    create("base")
    wait_until(lambda: secrets_of(hub, namespace) and hub.get("AppProject", "team", namespace), "the base", timeout=120)
    create("shop", project="team", destination={"name": "pre", "namespace": shop})
    wait_until(lambda: pre.get("Deployment", "web", shop), "the workloads", timeout=120)
    # Its own project, too.
    hub.patch("Application", "base", namespace, {"spec": {"project": "team"}})
    with hub.audit() as log:
        run("uninstall", namespace=namespace, confirm=namespace, cascade=True, wait_timeout=60)
    assert pre.get("Deployment", "web", shop) is None
    deletions = [write.name for write in log.writes if write.verb == "delete"]
    assert deletions.index("shop") < deletions.index("base") < deletions.index("team")
    protected = next(write for write in log.writes if write.name == "team")
    deleted = next(write for write in log.writes if (write.verb, write.name) == ("delete", "base"))
    # Unlike the stand-in, Argo CD reads the project's protection from a cache.
    assert (deleted.received - protected.received).total_seconds() > 1
    assert secrets_of(hub, namespace) == hub.list("AppProject", namespace) == []
