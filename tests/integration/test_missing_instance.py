"""A namespace where no Argo CD is."""

import pytest

from support.calls import Runner
from support.catalog import CATALOG, REPO
from support.clusters import manager_objects

APPLICATION = {"name": "shop", "repo": REPO, "path": ".", "dest_name": "in-cluster", "dest_namespace": "shop"}
WRITERS = ["application", "applicationset", "apply", "project", "repository", "tenant_applications"]


@pytest.mark.parametrize("module", WRITERS)
def test_nothing_is_written_there(request, run, hub, namespace, module):
    options = {**CATALOG[module].call(request).options, "namespace": "default"}
    with hub.audit() as log:
        run.fails(module, "'default' has no Argo CD instance", "Argo CD is in", "dest_namespace", **options)
    assert log.writes == []


def test_a_cluster_gets_no_account_and_the_hub_no_token(run, hub, target, namespace):
    run.fails("cluster", namespace, name="pre", target={"context": target.name}, namespace="default")
    assert hub.list("Secret", "default") == []
    assert manager_objects(target) == set()


def test_the_environments_namespace_is_checked_too(run, namespace):
    run.fails("application", namespace, **APPLICATION, environment={"ARGOCD_NAMESPACE": "default"})


def test_check_mode_names_the_instances(run, namespace):
    assert namespace in str(run("application", **APPLICATION, namespace="default", check=True)["warnings"])


def test_what_was_left_there_can_be_removed(run, hub, namespace):
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject"}
    hub.create({**head, "metadata": {"name": "stray", "namespace": "default"}, "spec": {}})
    assert run("project", name="stray", namespace="default", state="absent")["changed"]
    assert hub.list("AppProject", "default") == []


def test_a_user_who_may_only_write_applications_goes_ahead(hub, namespace):
    rules = [{"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get", "create"]}]
    login = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(rules, namespace)}
    Runner({})("application", **APPLICATION, namespace=namespace, **login)
    assert hub.get("Application", "shop", namespace)


def test_a_manifest_of_a_project_that_names_its_own_namespace(run, hub, namespace):
    stray = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "spec": {}}
    stray["metadata"] = {"name": "stray", "namespace": "default"}
    run.fails("apply", "'default' has no Argo CD instance", definitions=[stray])
    assert hub.list("AppProject", "default") == []
