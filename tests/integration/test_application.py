import pytest

from support.checks import assert_hidden

FINALIZER = "resources-finalizer.argocd.argoproj.io"
REPO = "https://git.example.com/config.git"
SOURCES = [{"repoURL": REPO, "path": "one"}, {"repoURL": REPO, "path": "two"}]


@pytest.fixture
def app(namespace):
    return {"namespace": namespace, "name": "shop", "repo": REPO, "path": "shop", "dest_name": "in-cluster"}


@pytest.fixture
def only(namespace):
    return {"namespace": namespace, "name": "shop"}


@pytest.fixture
def stored(hub, namespace):
    return lambda name="shop": hub.get("Application", name, namespace)


def test_create_update_delete(run, hub, app, only, stored):
    run.converges(hub, "application", **app, revision="1.10", auto_sync=True, self_heal=True, labels={"tier": 1})
    assert stored()["spec"] == {
        "project": "default",
        "source": {"repoURL": REPO, "path": "shop", "targetRevision": "1.10"},
        "destination": {"name": "in-cluster"},
        "syncPolicy": {"automated": {"selfHeal": True}},
    }
    assert stored()["metadata"]["labels"] == {"tier": "1"}

    diff = run.converges(hub, "application", **app, revision="v2")["diff"][0]
    assert (diff["before"]["spec"]["source"]["targetRevision"], diff["after"]["spec"]["source"]["targetRevision"]) == (
        "1.10",
        "v2",
    )
    assert "syncPolicy" not in stored()["spec"]
    assert not stored()["metadata"].get("labels")

    run.converges(hub, "application", **only, state="absent")
    assert stored() is None


def test_an_unchanged_task_is_one_request(run, hub, app):
    run("application", **app)
    with hub.audit() as log:
        run("application", **app)
    assert [request.verb for request in log.requests] == ["get"]


def test_update_keeps_status_and_operation(run, hub, app, namespace, stored):
    run("application", **app)
    others = {"status": {"health": {"status": "Healthy"}}, "operation": {"sync": {"prune": True}}}
    hub.patch("Application", "shop", namespace, others)
    run("application", **app, revision="v2")
    assert {key: stored()[key] for key in others} == others


def test_a_second_writer_keeps_its_fields(run, hub, app, namespace, stored):
    parameters = [{"name": "image.tag", "value": "7"}]
    run("application", **app, helm={"releaseName": "shop"})
    updater = {
        "metadata": {"annotations": {"updater": "yes"}},
        "spec": {"source": {"helm": {"parameters": parameters}}},
    }
    hub.patch("Application", "shop", namespace, updater)
    assert not run("application", **app, helm={"releaseName": "shop"})["changed"]

    run("application", **app)
    assert stored()["spec"]["source"]["helm"] == {"parameters": parameters}

    diff = run.converges(hub, "application", **app, strategy="replace")["diff"][0]
    assert diff["before"]["spec"]["source"]["helm"] == {"parameters": parameters}
    assert "helm" not in diff["after"]["spec"]["source"]
    assert stored()["metadata"]["annotations"]["updater"] == "yes"


def test_what_argo_cd_normalises_is_no_change(run, hub, app, namespace):
    spec = {"source": {"directory": {"recurse": False}, "kustomize": {}}, "syncPolicy": {}, "ignoreDifferences": []}
    run("application", **app, spec=spec)
    normalised = {"directory": {"recurse": None, "jsonnet": {}}, "kustomize": None}
    hub.patch(
        "Application",
        "shop",
        namespace,
        {"spec": {"source": normalised, "syncPolicy": None, "ignoreDifferences": None}},
    )
    assert not run("application", **app, spec=spec)["changed"]


@pytest.mark.parametrize("spec", [{"syncPolicy": {"automated": {}}}, {"revisionHistoryLimit": 0}])
def test_empty_values_that_mean_something_are_a_change(run, hub, app, only, stored, spec):
    run("application", **app)
    run.converges(hub, "application", **only, spec=spec, strategy="merge")
    assert {key: stored()["spec"][key] for key in spec} == spec


@pytest.mark.parametrize("strategy", ["apply", "merge", "replace"])
def test_null_is_a_helm_value(run, hub, app, stored, strategy):
    values = {"limits": {"cpu": None}, "probe": {}, "debug": False}
    run.converges(hub, "application", **app, helm={"valuesObject": values}, strategy=strategy)
    assert stored()["spec"]["source"]["helm"]["valuesObject"] == values
    for more in ({"extra": None}, {"extra": None, "debug": 0}):
        run.converges(hub, "application", **app, helm={"valuesObject": {**values, **more}}, strategy=strategy)
        assert stored()["spec"]["source"]["helm"]["valuesObject"] == {**values, **more}


def test_source_beside_sources(run, app, only, stored):
    run("application", **only, dest_name="in-cluster", spec={"sources": SOURCES})
    run.fails("application", f"{REPO} one; {REPO} two", "spec.sources", **only, revision="v2", strategy="merge")
    run("application", **app, strategy="merge")
    assert "sources" not in stored()["spec"]
    run("application", **only, spec={"sources": SOURCES}, strategy="merge")
    assert "source" not in stored()["spec"]


def test_one_alternative_clears_the_other(run, app, only, stored):
    run("application", **app)
    run("application", **only, dest_server="https://pre.example.com", chart="shop", revision="1.0.0", strategy="merge")
    assert stored()["spec"]["destination"] == {"server": "https://pre.example.com"}
    assert stored()["spec"]["source"] == {"repoURL": REPO, "chart": "shop", "targetRevision": "1.0.0"}


def test_prune_alone_never_switches_auto_sync_on(run, app, only, stored):
    run("application", **app, auto_prune=False)
    run("application", **only, spec={"syncPolicy": {"automated": {"prune": None}}}, strategy="merge")
    run.fails("application", "auto_sync: true", **only, auto_prune=True, strategy="merge")
    assert "syncPolicy" not in stored()["spec"]
    run("application", **only, auto_sync=True, strategy="merge")
    run("application", **only, auto_prune=True, strategy="merge")
    assert stored()["spec"]["syncPolicy"] == {"automated": {"prune": True}}
    run("application", **only, auto_sync=False, strategy="merge")
    assert stored()["spec"].get("syncPolicy", {}).get("automated") in (None, {"enabled": False, "prune": True})


def test_cascade(run, hub, app, only, stored):
    run.converges(hub, "application", **app, cascade=True)
    assert not run("application", **app)["changed"]
    run.fails("application", "cascade: true", "cascade: false", **only, state="absent")
    run.converges(hub, "application", **only, state="absent", cascade=True)
    assert stored()["metadata"]["finalizers"] == [FINALIZER]
    run.fails("application", "is being deleted", FINALIZER, **app)
    assert run("application", **only, state="absent", cascade=False)["changed"]
    assert stored() is None


def test_delete_without_cascade_drops_the_finalizer_first(run, hub, app, only, stored):
    run("application", **app, cascade=True)
    run.converges(hub, "application", **only, state="absent", cascade=False)
    assert stored() is None


@pytest.mark.parametrize("check", [False, True])
def test_a_misspelt_field_names_the_nearest(run, app, stored, check):
    typo = {"spec": {"source": {"helm": {"valueFile": ["a.yaml"]}}}}
    run.fails("application", "spec.source.helm.valueFile", "Did you mean 'valueFiles'?", **app, **typo, check=check)
    assert stored() is None
    run("application", **app)
    result = run.fails("application", "Did you mean 'valueFiles'?", **app, **typo, check=check)
    assert len(result["msg"]) < 200


def test_a_typo_in_the_last_item_stops_all_writes(run, hub, app):
    items = [{"name": f"app-{number}"} for number in range(20)] + [{"name": "bad", "spec": {"syncPolcy": {"a": 1}}}]
    with hub.audit() as log:
        run.fails("application", "bad", "Did you mean 'syncPolicy'?", **app, each=items)
    assert log.writes == []


def test_each(run, hub, app, namespace, stored):
    items = [{"name": f"app-{number}"} for number in range(20)]
    run.converges(hub, "application", **app, each=items)
    items[3] = {"name": "app-3", "dest_server": "https://pre.example.com"}
    items[4] = {"name": "app-4", "state": "absent"}
    with hub.audit() as log:
        result = run("application", **app, each=items)
    assert result["changed_names"] == ["app-3", "app-4"]
    assert sorted((request.verb, request.resource) for request in log.requests) == [
        ("delete", "applications"),
        ("get", "appprojects"),
        ("get", "configmaps"),
        ("list", "applications"),
        ("patch", "applications"),
    ]
    assert stored("app-3")["spec"]["destination"] == {"server": "https://pre.example.com"}
    assert len(hub.list("Application", namespace)) == 19


def test_secret_looking_helm_values_are_masked(run, app, stored):
    def helm(secret):
        return {
            "valuesObject": {"db": {"adminPassword": secret, "existingSecret": "db"}},
            "values": f"replicas: 2\napiToken: {secret}\n",
            "parameters": [{"name": "db.password", "value": secret}],
        }

    run("application", **app, helm=helm("first-marked-value"))
    result = run("application", **app, helm=helm("second-marked-value"))
    assert_hidden(result, "first-marked-value", "second-marked-value")
    assert result["diff"][0]["after"]["spec"]["source"]["helm"]["valuesObject"]["db"] == {
        "adminPassword": "******** (changed)",
        "existingSecret": "db",
    }
    assert stored()["spec"]["source"]["helm"] == helm("second-marked-value")


def test_without_crd_or_namespace(run, pre, app):
    del app["namespace"]
    for where in ({"context": pre.name}, {"namespace": "nowhere"}):
        predicted = run("application", **app, **where, check=True)
        assert predicted["changed"]
        assert predicted["warnings"]
        assert not run("application", name="shop", state="absent", **where)["changed"]
    run.fails("application", "has no Argo CD instance", **app, context=pre.name)
    run.fails("application", "namespace 'nowhere' does not exist", **app, namespace="nowhere")
    run.fails("application", "CRD", **app, namespace="default", context=pre.name)


def test_a_restricted_user(run, hub, pre, app, only):
    reader = hub.token_for([{"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get"]}])
    run.fails("application", "Cannot create Application", "Grant that right", **app, api_key=reader)
    assert "would fail" in run("application", **app, api_key=reader, check=True)["warnings"][0]
    nobody = pre.token_for([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
    assert not run("application", **only, state="absent", context=pre.name, api_key=nobody)["changed"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"revision": 1.1}, "Quote it"),
        ({"revision": 42798}, "Quote it"),
        ({"spec": {"source": {"targetRevision": 1.1}}}, "Quote it"),
        ({"labels": {"version": 1.1}}, "Quote it"),
        ({"revison": "v1"}, "Did you mean 'revision'?"),
        ({"strategy": "merg"}, "Did you mean 'merge'?"),
        ({"sync_options": ["CreateNamespaces=true"]}, "Did you mean 'CreateNamespace=true'?"),
        ({"spec": {"source": {"path": "other"}}}, "'path' contradicts 'spec.source.path'"),
        ({"auto_sync": False, "spec": {"syncPolicy": {"automated": {}}}}, "'auto_sync' contradicts"),
        ({"spec": {"sources": SOURCES}}, "beside a single source"),
        ({"dest_server": "https://a.example.com"}, "mutually exclusive"),
        ({"name": "../secrets/x"}, "is not a Kubernetes name"),
        ({"each": [{"name": "a"}, {"name": "a"}]}, "Item 1 names the same object"),
        ({"each": [{"name": "a", "context": "pro"}]}, "connection option"),
    ],
)
def test_bad_options_fail_before_any_request(offline, options, expected):
    offline.fails("application", expected, **{"name": "a", "repo": REPO, "path": "a", "dest_name": "b", **options})


@pytest.mark.parametrize("name", ["revision", "project"])
def test_an_empty_variable_does_not_mean_the_default(offline, name):
    fields = {"repo": "https://git.example.com/x.git", "path": ".", "dest_name": "in-cluster"}
    offline.fails("application", f"'{name}' is empty", name="shop", **fields, **{name: ""})
    template, tenants = {**fields, name: "${tenant.vars.x}"}, [{"name": "a", "vars": {"x": ""}}]
    offline.fails("tenant_applications", f"'{name}' is empty", application=template, tenants=tenants)
