"""What an Application's sync policy means depends on the version of Argo CD."""

import pytest

from lab.programs import argocd_version
from lab.workloads import deployment
from support.definitions import set_spec

REPO = "https://git.example.com/config.git"


@pytest.fixture
def app(namespace):
    return {"namespace": namespace, "name": "shop", "repo": REPO, "path": "shop", "dest_name": "in-cluster"}


@pytest.fixture
def merge(namespace):
    return {"namespace": namespace, "name": "shop", "strategy": "merge"}


@pytest.fixture
def policy(hub, namespace):
    return lambda: hub.get("Application", "shop", namespace)["spec"].get("syncPolicy", {})


@pytest.fixture
def runs_version(hub, namespace):
    def create(version):
        controller = deployment("argocd-application-controller", version=version)
        controller["metadata"].update(namespace=namespace, labels={"app.kubernetes.io/part-of": "argocd"})
        hub.create(controller)

    return create


@pytest.mark.parametrize("option", ["Delete=false", "Prune=false", "Delete=confirm", "Prune=confirm"])
def test_a_protection_that_the_version_ignores_is_refused(run, hub, app, runs_version, option):
    runs_version("v3.3.9")
    annotation = f"argocd.argoproj.io/sync-options: {option}"
    run.fails("application", "older than 3.4", annotation, **app, sync_options=[option])
    assert hub.get("Application", "shop", app["namespace"]) is None


def test_a_protection_that_the_version_reads_is_stored(run, hub, app, runs_version, policy):
    runs_version("v3.4.0@sha256:" + "a" * 64)
    assert not run.converges(hub, "application", **app, sync_options=["Delete=false"]).get("warnings")
    assert policy() == {"syncOptions": ["Delete=false"]}


def test_the_crds_tell_the_version_where_no_image_does(real_argocd, run, app):
    options = {**app, "namespace": real_argocd.namespace, "sync_options": ["Delete=false"], "check": True}
    result = run.raw("application", **options)
    is_old = tuple(map(int, real_argocd.version.split(".")[:2])) < (3, 4)
    assert ("older than 3.4" in result.get("msg", ""), result.get("warnings") or None) == (is_old, None)


def test_a_cascade_does_not_delete_what_an_ignored_option_was_to_keep(run, hub, app, merge, runs_version):
    runs_version("v2.14.21")
    run("application", **app, cascade=True)
    hub.patch("Application", "shop", app["namespace"], {"spec": {"syncPolicy": {"syncOptions": ["Delete=false"]}}})
    run.fails("application", "older than 3.4", **merge, state="absent", cascade=True)
    assert run("application", **merge, state="absent", cascade=False)["changed"]


def test_force_is_refused_on_every_version(offline):
    offline.fails("application", "sync-options: Force=true", name="shop", sync_options=["Force=true"])


@pytest.mark.skipif((argocd_version() or "").startswith("2."), reason="Its CRD has no automated.enabled.")
def test_auto_sync_comes_back_with_its_settings(run, hub, app, merge, policy):
    run("application", **app, auto_sync=True, auto_prune=True, self_heal=True)
    run.converges(hub, "application", **merge, auto_sync=False)
    assert policy() == {"automated": {"enabled": False, "prune": True, "selfHeal": True}}
    run.converges(hub, "application", **merge, auto_sync=True)
    assert policy() == {"automated": {"prune": True, "selfHeal": True}}


def test_an_older_controller_gets_no_switch_that_it_would_ignore(run, app, merge, policy, runs_version):
    runs_version("v3.0.12")
    run("application", **app, auto_sync=True, auto_prune=True)
    run("application", **merge, auto_sync=False)
    assert "automated" not in policy()


def test_no_retries_is_written_under_merge(run, hub, app, merge, policy):
    run("application", **app, auto_sync=True)
    options = {**merge, "spec": {"syncPolicy": {"retry": {"limit": 0}}}}
    run.converges(hub, "application", **options)
    assert policy()["retry"] == {"limit": 0}
    # As Argo CD rewrites it.
    hub.patch("Application", "shop", app["namespace"], {"spec": {"syncPolicy": {"retry": {"limit": None}}}})
    assert not run("application", **options)["changed"]


def test_sets_and_uninstall_know_the_version_too(run, hub, namespace, app, runs_version):
    runs_version("v3.3.9")
    spec = set_spec("one")
    spec["template"]["spec"]["syncPolicy"] = {"syncOptions": ["Delete=false"]}
    run.fails("applicationset", "older than 3.4", namespace=namespace, name="fleet", spec=spec)
    run("application", **app)
    hub.patch("Application", "shop", namespace, {"spec": {"syncPolicy": {"syncOptions": ["Delete=false"]}}})
    run.fails("uninstall", "older than 3.4", namespace=namespace, confirm=namespace, cascade=True)
    assert "deletionTimestamp" not in hub.get("Application", "shop", namespace)["metadata"]
