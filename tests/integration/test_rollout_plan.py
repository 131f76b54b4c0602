import pytest

TEMPLATE = {"name": "${cluster.name}-web", "repo": "https://git.example.com/web.git", "path": "${cluster.labels.env}"}
CANARY = {"name": "canary", "selector": "env=pre"}
ROLLOUT = {"name": "web", "applications": [TEMPLATE], "waves": [CANARY]}


@pytest.fixture
def fleet(idle_fleet):
    idle_fleet.add("a", "pre", annotations={"gitops.argocd/infra-id": "a-x7"})
    idle_fleet.add("b", "pro")
    return idle_fleet


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on_falure": "revert"}, "Did you mean 'on_failure'"),
        ({"name": "My rollout"}, "cannot be a rollout's name"),
        ({"waves": []}, "'waves' is empty"),
        ({"waves": [{**CANARY, "sock": 5}]}, "'waves[0].sock'. Did you mean 'soak'"),
        ({"waves": [{**CANARY, "on_failure": "revret"}]}, "Did you mean 'revert'"),
        ({"waves": [{**CANARY, "max_parallel": 0}]}, "'waves[0].max_parallel' must be at least 1"),
        ({"waves": [{**CANARY, "clusters": ["a"]}]}, "exactly one"),
        ({"waves": [{"name": "canary"}]}, "exactly one"),
        ({"waves": [{"name": "canary", "clusters": []}]}, "empty list"),
        ({"waves": [{**CANARY, "selector": ""}]}, "is not a label selector"),
        ({"waves": [{"selector": "env=pre"}]}, "has no 'name'"),
        ({"waves": [CANARY, CANARY]}, "Two waves are called 'canary'"),
        ({"only_wave": "cannary"}, "Did you mean 'canary'"),
        ({"applications": [{**TEMPLATE, "sync_options": ["Force=true"]}]}, "Force=true"),
        ({"applications": []}, "'applications' is empty"),
        ({"applications": [{**TEMPLATE, "revison": "v1"}]}, "Did you mean 'revision'"),
        ({"applications": [{**TEMPLATE, "revision": 1.10}]}, "Quote it"),
        ({"applications": [{**TEMPLATE, "path": "${cluster.infraid}"}]}, "Did you mean 'infra_id'"),
        ({"applications": [{**TEMPLATE, "path": None}]}, "has no 'path' or 'chart'"),
        ({"applications": [{**TEMPLATE, "dest_name": "pro"}]}, "The destination is each cluster"),
        ({"applications": [{**TEMPLATE, "sync_options": ["CreateNamspace=true"]}]}, "CreateNamespace=true"),
    ],
)
def test_bad_input_needs_no_cluster(offline, options, message):
    offline.fails("rollout_plan", message, each=[{**ROLLOUT, **options}])


def test_the_plan_names_each_waves_clusters(run, hub, fleet):
    fleet.add("spare", "lab")
    rollout = fleet.rollout(production={"selector": "env notin (pre,lab)", "gate": "smoke.yml"})
    with hub.audit() as log:
        result = run("rollout_plan", **rollout)
    assert (log.writes, result["changed"], result.get("warnings")) == ([], False, None)
    assert [(wave["clusters"], wave["gate"]) for wave in result["waves"]] == [(["a"], None), (["b"], "smoke.yml")]
    assert result["unassigned"] == ["spare"]


def test_a_hub_without_clusters_is_named(run, hub, namespace):
    message = f"No cluster is registered in {namespace} on {hub.server} (context hub)"
    run.fails("rollout_plan", message, context=hub.name, namespace=namespace, **ROLLOUT)


def test_faults_of_later_waves_are_found_first(run, hub, fleet):
    def fails(message, template=None, **production):
        run.fails("rollout_plan", message, **fleet.rollout(template, production=production))

    other = {"name": "b-web", "repo": "https://git.example.com/b.git", "path": "b", "dest_name": "b"}
    with hub.audit() as log:
        fails("'production' is empty: 'env=prod' matches none of the 2 clusters", selector="env=prod")
        fails("'a' is in the waves 'canary' and 'production'", selector="env")
        fails("the cluster 'c', which is not registered", selector=None, clusters=["c"])
        fails("Cluster 'b' of the wave 'production': ${cluster.infra_id} has no value", {"path": "${cluster.infra_id}"})
        fails("'a' and 'b' would both get Application", {"name": "web"})
        fails("Did you mean 'ignoreDifferences'", {"spec": {"ignoreDiferences": [{"kind": "Secret"}]}})
    assert log.writes == []
    run("application", namespace=fleet.namespace, **other, labels={"gitops.argocd/owner": "other"})
    fails("belongs to the owner 'other'")
    run("rollout_plan", **fleet.rollout(adopt=True))


def test_planned_clusters_count_only_in_check_mode(run, fleet):
    planned = [
        {"name": "c", "server": "https://c.example.com", "labels": {"env": "pro"}},
        {"name": "b", "state": "absent"},
    ]
    for check, expected in ((True, ["c"]), (False, ["b"])):
        result = run("rollout_plan", check=check, **fleet.rollout(), planned_clusters=planned)
        assert result["waves"][1]["clusters"] == expected
