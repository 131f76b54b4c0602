"""argocd_owner and argocd_exclusive through ansible-playbook."""

import pytest

from lab import wait_until
from lab.workloads import manifests
from support.checks import assert_hidden
from support.clusters import secrets_of

SITE = "gitops.argocd.site"
PASSWORD = "marked-git-password"
REPO = "https://git.example.com/apps.git"


def application(name, **options):
    return {"name": name, "repo": REPO, "path": name, "dest_name": "in-cluster", "dest_namespace": "default", **options}


def owned(namespace, **variables):
    file = {"namespace": namespace, "install": {"method": "existing"}, "owner": "platform", "exclusive": True}
    return {f"argocd_{name}": value for name, value in {**file, **variables}.items()}


def names(hub, namespace, kind="Application"):
    return sorted(obj["metadata"]["name"] for obj in hub.list(kind, namespace))


def refused(play, hub, variables, *arguments):
    with hub.audit() as log:
        played = play.playbook(SITE, *arguments, variables=variables, fails=True)
    assert log.writes == []
    return played.output


@pytest.mark.parametrize("in_process", [True, pytest.param(False, marks=pytest.mark.full)])
def test_lines_that_leave_the_file_leave_the_cluster(play, hub, namespace, in_process):
    kept = owned(
        namespace,
        in_process=in_process,
        extra_config={"help.chatText": "Ask"},
        accounts=[{"name": "anna"}],
        repositories=[{"url": REPO, "credentials": {"username": "bot", "password": PASSWORD}}],
        applications=[application("web")],
    )
    full = {
        **kept,
        "argocd_extra_config": {"help.chatText": "Ask", "help.chatUrl": "https://chat.example.com"},
        "argocd_accounts": [{"name": "anna"}, {"name": "ci"}],
        "argocd_repositories": [*kept["argocd_repositories"], {"url": "https://git.example.com/old.git"}],
        "argocd_applications": [application("web"), application("old", cascade=True)],
    }
    play.playbook(SITE, variables=full)
    assert "-e argocd_cascade=true" in refused(play, hub, kept)

    consent = ("-e", "argocd_cascade=false", "--diff")
    with hub.audit() as log:
        predicted = play.playbook(SITE, "--check", *consent, variables=kept)
    assert log.writes == []
    played = play.playbook(SITE, *consent, variables=kept)
    assert predicted.count("changed") == played.count("changed") == 6
    for output in (predicted.output, played.output):
        assert output.count("Left the file: ") == 4
        assert_hidden(output, PASSWORD)
    assert hub.get("ConfigMap", "argocd-cm", namespace)["data"] == {"help.chatText": "Ask", "accounts.anna": "login"}
    assert (names(hub, namespace), len(secrets_of(hub, namespace, "repository"))) == (["web"], 1)

    with hub.audit() as log:
        assert play.playbook(SITE, variables=kept).count("changed") == 0
    assert log.writes == []


@pytest.mark.full
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"argocd_exclusive": True}, "needs argocd_owner"),
        ({"argocd_exclusive": True, "argocd_owner": ""}, "needs argocd_owner"),
        ({"argocd_owner": "my team"}, "argocd_owner"),
        ({"argocd_owner": "a", "argocd_exclusive": "maybe"}, "argocd_exclusive"),
        ({"argocd_owner": "a", "argocd_exclusiv": True}, "Did you mean 'argocd_exclusive'"),
        ({"argocd_owner": "a", "argocd_apply": {"definitions": [], "owner": "a"}}, "argocd_apply writes as that owner"),
    ],
)
def test_slips_fail_before_any_request(play, hub, variables, message):
    with hub.audit() as log:
        assert message in play.playbook(SITE, variables=variables, fails=True).output
    assert log.requests == []


@pytest.mark.full
def test_refusals_come_before_the_first_write(play, hub, namespace):
    login = {"username": "bot", "password": PASSWORD}
    projects = [{"name": name, "source_repos": ["*"]} for name in ("shop", "other")]
    repositories = [{"url": REPO, "credentials": login}, {"url": "https://git.example.com/other.git"}]
    applications = [application(f"app-{number}", project="shop") for number in range(4)]
    accounts = [{"name": f"user{number}"} for number in range(4)]
    full = owned(namespace, projects=projects, repositories=repositories, applications=applications, accounts=accounts)
    play.playbook(SITE, variables=full)
    full["argocd_extra_config"] = {"help.chatText": "An early write"}

    assert "is used by the Applications" in refused(play, hub, {**full, "argocd_projects": projects[1:]})
    assert "still use the login" in refused(play, hub, {**full, "argocd_repositories": repositories[1:]}, "--check")
    fewer = {**full, "argocd_applications": applications[:1], "argocd_accounts": accounts[:1]}
    assert "-e argocd_max_deletions=6" in refused(play, hub, fewer)
    manifest = hub.get("Application", "app-3", namespace)
    moved = {**full, "argocd_applications": applications[:3], "argocd_apply": {"definitions": [manifest]}}
    assert "has moved to argocd_apply" in refused(play, hub, moved)

    part = play.playbook("gitops.argocd.applications", variables=fewer)
    assert "only a part of the file" in part.output
    unset = play.playbook(SITE, variables=owned(namespace, cascade="", max_deletions=""))
    assert "argocd_accounts is undefined or empty" in unset.output
    assert part.count("changed") == unset.count("changed") == 0

    play.playbook(SITE, "-e", "argocd_max_deletions=6", variables=fewer)
    assert names(hub, namespace) == ["app-0"]


@pytest.mark.full
def test_a_cluster_goes_after_all_that_deploys_to_it(play, hub, argocd, git, target):
    namespace = argocd.namespace
    git.require_auth("bot", PASSWORD)
    for name in ("direct", "generated"):
        git.commit(manifests(name, "Healthy", "1", name))
    spec = {
        "project": "shop",
        "source": {"repoURL": git.url, "path": "generated", "targetRevision": "main"},
        "destination": {"name": "edge", "namespace": "default"},
        "syncPolicy": {"automated": {}},
    }
    generators = [{"clusters": {"selector": {"matchLabels": {"web": "yes"}}}}]
    sets = [
        {"name": "web", "spec": {"generators": generators, "template": {"metadata": {"name": "web"}, "spec": spec}}}
    ]
    direct = application("direct", repo=git.url, project="shop", dest_name="edge", auto_sync=True, cascade=True)
    edge = {"name": "edge", "target": {"context": target.name}}
    kept = {
        "repositories": [{"url": REPO}],
        "clusters": [{"name": "in-cluster"}],
        "projects": [{"name": "default", "strategy": "merge"}],
        "applications": [{"name": "none", "state": "absent"}],
        "applicationsets": [{"name": "none", "state": "absent"}],
    }
    full = owned(
        namespace,
        repositories=[{"url": git.url, "credentials": {"username": "bot", "password": PASSWORD}}],
        clusters=[{**edge, "labels": {"web": "yes"}}],
        projects=[{"name": "shop", "source_repos": ["*"], "destinations": [{"name": "*", "namespace": "*"}]}],
        applications=[direct],
        applicationsets=sets,
    )
    play.playbook(SITE, variables=full)
    wait_until(lambda: all(target.get("ConfigMap", name, "default") for name in ("direct", "generated")), "workloads")

    assert "with their workloads: web" in refused(play, hub, {**full, "argocd_clusters": [edge]})
    # The set's Application counts too.
    assert "would delete 6 objects" in refused(play, hub, owned(namespace, cascade=True, **kept))
    play.playbook(SITE, variables=owned(namespace, cascade=True, max_deletions=6, **kept))
    assert [name for name in ("direct", "generated") if target.get("ConfigMap", name, "default")] == []
    assert (names(hub, namespace), names(hub, namespace, "AppProject")) == ([], ["default"])
    assert [len(secrets_of(hub, namespace, kind)) for kind in ("cluster", "repository")] == [1, 1]
