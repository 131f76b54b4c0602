import pytest

from lab import manifests, wait_until
from support.definitions import FINALIZER, REPO, generated, names, set_spec

LIST = {"list": {"elements": []}}


@pytest.fixture
def fleet(namespace):
    return {"namespace": namespace, "name": "fleet"}


@pytest.fixture
def stored(hub, namespace):
    return lambda: hub.get("ApplicationSet", "fleet", namespace)


def with_template(**fields):
    spec = set_spec("one")
    spec["template"]["spec"].update(fields)
    return spec


def test_create_update_delete(run, hub, fleet, stored):
    run.converges(hub, "applicationset", **fleet, spec=with_template(syncPolicy={"automated": {}}, project=None))
    assert stored()["spec"] == with_template(syncPolicy={"automated": {}})
    run.converges(hub, "applicationset", **fleet, spec=set_spec("one", "two"))
    assert stored()["spec"] == set_spec("one", "two")

    sources = [{"repoURL": REPO, "path": "a"}]
    run.converges(hub, "applicationset", **fleet, spec={"template": {"spec": {"sources": sources}}}, strategy="merge")
    assert "source" not in stored()["spec"]["template"]["spec"]
    run.converges(hub, "applicationset", **fleet, state="absent")
    assert stored() is None


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"generators": [{"selector": {}}]}, "names no generator"),
        ({"generators": [{"clusters": None}]}, "Write 'clusters: {}'"),
        ({"generators": [{"matrix": {"generators": [LIST, {"cluster": {}}]}}]}, "Did you mean 'clusters'?"),
        ({"generators": [{"matrix": {"generators": [LIST]}}]}, "exactly two"),
        ({"generators": [{"merge": {"generators": [LIST, LIST]}}]}, "mergeKeys"),
        ({"template": set_spec()["template"]}, "goTemplate: true"),
        (with_template(destination={"name": "a", "server": "b"}), "only one"),
        (with_template(sources=[{"repoURL": REPO}]), "would ignore"),
        (with_template(source={"targetRevision": 1.1}), "Quote it"),
        (with_template(syncPolicy={"syncOptions": ["{{ .option }}", "Prunelast=true"]}), "PruneLast=true"),
    ],
)
def test_what_argo_cd_could_not_use_fails_before_any_request(offline, spec, expected):
    offline.fails("applicationset", expected, name="fleet", spec=spec)


def test_a_part_of_a_spec_needs_merge(run, fleet):
    run("applicationset", **fleet, spec=set_spec("one"))
    run.fails("applicationset", "strategy: merge", **fleet, spec={"generators": [LIST]})


def test_a_zero_that_means_something_is_a_change(run, fleet):
    git = {"repoURL": REPO, "revision": "main", "directories": [{"path": "*"}]}
    run("applicationset", **fleet, spec={**set_spec(), "generators": [{"git": git}]})
    never = {**set_spec(), "generators": [{"git": {**git, "requeueAfterSeconds": 0}}]}
    assert run("applicationset", **fleet, spec=never)["changed"]


def test_deleting_needs_cascade_when_workloads_would_go(run, hub, fleet, namespace, stored):
    run("applicationset", **fleet, spec=set_spec("one"))
    hub.create(generated("one", stored(), finalizers=[FINALIZER]))
    with hub.audit() as log:
        run.fails("applicationset", "deployed: one", "cascade: false", **fleet, state="absent")
    assert log.writes == []

    run.converges(hub, "applicationset", **fleet, state="absent", cascade=False, wait=True)
    assert stored() is None
    assert not {"ownerReferences", "deletionTimestamp"} & hub.get("Application", "one", namespace)["metadata"].keys()


def test_without_a_controller_the_wait_says_so(run, fleet):
    task = {**fleet, "spec": set_spec("one"), "wait": True, "wait_timeout": 0}
    assert run("applicationset", **task, check=True)["changed"]
    run.fails("applicationset", "ApplicationSet controller", "Check that it runs", **task)


def test_the_wait_believes_only_this_change(run, hub, argocd, git):
    git.commit(manifests("shop"))
    task = {"namespace": argocd.namespace, "name": "fleet", "wait": True, "wait_timeout": 120}

    def state(*app_names):
        return run("applicationset", **task, spec=set_spec(*app_names, repo=git.url))

    assert state("one")["application_names"] == ["one"]
    assert state("one", "two")["application_names"] == names(hub, "Application", argocd.namespace) == ["one", "two"]
    assert not state("one", "two")["changed"]

    broken = set_spec("one", "two", repo=git.url, project="missing")
    run.fails("applicationset", "cannot generate", "missing", **task, spec=broken)
    assert state("one", "two", "three")["application_names"] == ["one", "three", "two"]


@pytest.mark.parametrize("cascade", [True, False])
def test_cascade_decides_about_the_workloads(run, hub, argocd, git, cascade):
    git.commit(manifests("shop"))
    namespace = argocd.namespace
    spec = set_spec("one", repo=git.url, target=namespace)
    spec["template"]["spec"]["syncPolicy"] = {"automated": {}}
    task = {"namespace": namespace, "name": "fleet", "wait": True, "wait_timeout": 120}
    run("applicationset", **task, spec=spec)
    wait_until(lambda: hub.get("Deployment", "web", namespace), "the sync")

    run("applicationset", **task, state="absent", cascade=cascade)
    assert hub.get("ApplicationSet", "fleet", namespace) is None
    assert names(hub, "Application", namespace) == ([] if cascade else ["one"])
    assert bool(hub.get("Deployment", "web", namespace)) is not cascade
