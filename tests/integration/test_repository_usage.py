"""A login goes only when it is asked for, and only when nothing needs it."""

import pytest

from lab.reader import decoded
from support.clusters import secrets_of
from support.definitions import REPO, application, application_spec, definition, set_spec
from support.manifests import CONTROLLER, workload

LOGIN = {"username": "bot", "password": "first-s3cret"}
TEMPLATE = {"url": "https://git.example.com/", "template": True}
OTHER = "https://other.example.com/x.git"
GIT_GENERATOR = {"git": {"repoURL": REPO, "revision": "main", "directories": [{"path": "*"}]}}
USERS = {
    "source": application("user", spec=application_spec(repo="https://GIT.example.com/config")),
    "second source": definition(
        "Application",
        "user",
        {"project": "default", "destination": {}, "sources": [{"repoURL": OTHER}, {"repoURL": REPO, "ref": "values"}]},
    ),
    "generator": definition(
        "ApplicationSet",
        "user",
        {**set_spec(repo=OTHER), "generators": [{"matrix": {"generators": [GIT_GENERATOR, {"clusters": {}}]}}]},
    ),
}


@pytest.fixture
def passwords(hub, namespace):
    kinds = ("repository", "repo-creds")
    return lambda: [decoded(one).get("password") for kind in kinds for one in secrets_of(hub, namespace, kind)]


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("entry", [{"url": REPO}, TEMPLATE], ids=["repository", "template"])
def test_a_login_in_use_needs_consent(run, hub, namespace, passwords, entry, user):
    task = {"namespace": namespace, **entry}
    run("repository", **task, credentials=LOGIN)
    run("apply", namespace=namespace, definitions=[USERS[user]])
    for removal in ({"state": "absent"}, {"state": "absent", "check": True}, {"remove_credentials": True}):
        result = run.fails("repository", entry["url"], "allow_in_use", **task, **removal)
        assert [name.split()[-1] for name in result["application_names"]] == ["user"]
    assert passwords() == [LOGIN["password"]]
    run.converges(hub, "repository", **task, state="absent", allow_in_use=True)
    assert passwords() == []


def test_only_the_login_that_argo_cd_picks_is_in_use(run, namespace, passwords):
    scoped, spare = {"url": REPO, "project": "shop"}, [{"url": REPO}, {"url": REPO, "project": "blog"}, TEMPLATE]
    run("repository", namespace=namespace, each=spare, credentials={**LOGIN, "password": "spare-s3cret"})
    run("repository", namespace=namespace, **scoped, credentials=LOGIN)
    run("apply", namespace=namespace, definitions=[application("shop", "shop")])
    run.fails("repository", "(project shop)", namespace=namespace, **scoped, state="absent")
    run("repository", namespace=namespace, each=spare, state="absent")
    assert passwords() == [LOGIN["password"]]


def test_a_login_moves_to_a_template_without_consent(run, hub, namespace, passwords):
    run("repository", namespace=namespace, url=REPO, credentials=LOGIN)
    run("apply", namespace=namespace, definitions=[application("shop")])
    each = [{"url": REPO, "state": "absent"}, {**TEMPLATE, "credentials": LOGIN}]
    run.converges(hub, "repository", namespace=namespace, each=each)
    assert passwords() == [LOGIN["password"]]


def test_a_public_repository_goes_unless_its_settings_are_needed(run, namespace, passwords):
    task = {"namespace": namespace, "url": REPO}
    run("apply", namespace=namespace, definitions=[application("shop")])
    run("repository", **task, repo_proxy="http://proxy.example.com:3128")
    run.fails("repository", "shop", **task, state="absent")
    run("repository", **task, repo_proxy="")
    run("repository", **task, state="absent")
    assert passwords() == []


def test_null_credentials_are_omitted_ones(run, namespace, passwords):
    task, nulls = {"namespace": namespace, "url": REPO}, {"username": None, "password": None}
    run("repository", **task, credentials=LOGIN)
    assert not run("repository", **task, credentials=nulls)["changed"]
    run("repository", **task, credentials={**LOGIN, "password": "second-s3cret"}, each=[{"credentials": nulls}])
    assert passwords() == ["second-s3cret"]


def test_credentials_that_are_all_omit_erase_nothing(run, play, namespace, passwords):
    task = {"namespace": namespace, "url": REPO}
    run("repository", **task, credentials={})
    run("repository", **task, credentials=LOGIN)
    omitted = {key: f"{{{{ git_{key} | default(omit) }}}}" for key in LOGIN}
    played = play([{"gitops.argocd.repository": {**task, "credentials": omitted}}], fails=True)
    assert "would erase the stored login" in played.output
    assert passwords() == [LOGIN["password"]]


def test_a_template_that_would_match_other_hosts_is_refused(run, namespace, passwords):
    template = {"url": "https://git.example.com", "template": True, "credentials": LOGIN}
    run.fails("repository", "End 'url' with '/'", namespace=namespace, **template)
    assert passwords() == []


def test_a_login_that_argo_cd_would_ignore_replaces_none(run, hub, namespace, passwords):
    controller = workload("StatefulSet", CONTROLLER, "registry.example.com/argoproj/argocd:v3.4.2")
    controller["metadata"]["namespace"] = namespace
    hub.create(controller)
    task = {"namespace": namespace, "url": REPO}
    run("repository", **task, credentials=LOGIN)
    azure = {"azure_client_id": "client", "azure_tenant_id": "tenant", "azure_client_secret": "azure-s3cret"}
    run.fails("repository", "Argo CD 3.4 would ignore", "needs 3.5", **task, credentials=azure)
    assert passwords() == [LOGIN["password"]]
    run("repository", **task, credentials={"bearer_token": "bearer-s3cret"})
    with hub.audit() as log:
        run("repository", **task, credentials={"bearer_token": "bearer-s3cret"})
    assert len(log.requests) == 1
