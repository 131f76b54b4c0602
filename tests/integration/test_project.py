import base64

import pytest

from support.definitions import REPO, application, project
from support.projects import ACCEPTED_PROJECT, GET, REFUSED_PROJECTS, SYNC, WINDOW, role

EVERYWHERE = {"source_repos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}


@pytest.fixture
def team(namespace):
    return {"namespace": namespace, "name": "team"}


@pytest.fixture
def stored(hub, namespace):
    return lambda: hub.get("AppProject", "team", namespace)


def test_create_update_delete(run, hub, team, stored):
    destinations = [{"name": "in-cluster", "namespace": "shop-*"}]
    run.converges(hub, "project", **team, description="Shop", source_repos=[REPO], destinations=destinations)
    assert stored()["spec"] == {"description": "Shop", "sourceRepos": [REPO], "destinations": destinations}
    run.converges(hub, "project", **team, spec={"orphanedResources": {}}, strategy="merge")
    assert stored()["spec"]["description"] == "Shop"
    run.converges(hub, "project", **team, source_repos=["*"], strategy="replace")
    assert stored()["spec"] == {"sourceRepos": ["*"]}
    run.converges(hub, "project", **team, state="absent")
    assert stored() is None


@pytest.mark.parametrize(("spec", "expected"), REFUSED_PROJECTS)
def test_what_argo_cd_would_refuse_fails_before_any_request(offline, spec, expected):
    offline.fails("project", expected, name="team", spec=spec)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"source_repos": ["a"], "spec": {"sourceRepos": ["b"]}}, "contradicts"),
        ({"destinations": [{"namespace": "a"}]}, "names no cluster"),
        ({"destinations": [{"sever": "a"}]}, "Did you mean 'server'?"),
        ({"name": "default", "state": "absent"}, "To lock it instead"),
    ],
)
def test_bad_options(offline, options, expected):
    offline.fails("project", expected, **{"name": "team", **options})


def test_a_misspelt_field_in_one_item_writes_no_item(run, hub, namespace):
    each = [{"name": "a"}, {"name": "b", "spec": {"sourceRepo": ["*"]}}]
    with hub.audit() as log:
        run.fails("project", "sourceRepos", namespace=namespace, each=each)
    assert log.writes == []


def test_what_argo_cd_normalises_is_no_change(run, hub, team, namespace):
    run("project", **team, spec=ACCEPTED_PROJECT)
    normal = {
        "roles": [{**ACCEPTED_PROJECT["roles"][0], "policies": [SYNC, ACCEPTED_PROJECT["roles"][0]["policies"][1]]}],
        "syncWindows": [{**WINDOW, "timeZone": "UTC"}],
    }
    hub.patch("AppProject", "team", namespace, {"spec": normal})
    assert not run("project", **team, spec=ACCEPTED_PROJECT)["changed"]
    assert run("project", **team, spec={**ACCEPTED_PROJECT, "namespaceResourceWhitelist": []})["changed"]


@pytest.mark.parametrize("strategy", ["apply", "merge", "replace"])
@pytest.mark.parametrize("module", ["project", "apply"])
def test_role_tokens(run, hub, namespace, stored, module, strategy):
    def state(*roles):
        manifest = project("team", {"roles": list(roles)})
        options = {"definitions": [manifest]} if module == "apply" else {"name": "team", "spec": manifest["spec"]}
        return run(module, namespace=namespace, strategy=strategy, **options)["changed"]

    other, tokens = role(name="other"), [{"iat": 1700000000, "id": "one"}]
    state(role(SYNC), other)
    status = {"jwtTokensByRole": {"ci": {"items": tokens}}}
    issued = {"spec": {"roles": [role(SYNC, jwtTokens=tokens), other]}, "status": status}
    hub.patch("AppProject", "team", namespace, issued)

    assert not state(role(SYNC), other)
    assert state(other, role(SYNC, GET))
    assert stored()["spec"]["roles"] == [other, role(SYNC, GET, jwtTokens=tokens)]
    assert stored()["status"] == status


def test_a_project_in_use_is_not_deleted(run, hub, team, namespace, stored):
    run("project", **team, spec={"sourceNamespaces": ["kube-p*"]})
    hub.create(application("near", "team", namespace=namespace))
    hub.create(application("far", "team", namespace="kube-public"))
    hub.create(application("unrelated", "team", namespace="kube-system"))
    message = run.fails("project", "near", "far", "allow_in_use", **team, state="absent")["msg"]
    hub.delete("Application", "far", "kube-public")
    hub.delete("Application", "unrelated", "kube-system")
    assert "unrelated" not in message
    run.converges(hub, "project", **team, state="absent", allow_in_use=True)
    assert stored() is None


@pytest.mark.parametrize(
    ("narrowed", "lost"),
    [
        ({"source_repos": ["https://git.example.com/*"]}, None),
        ({"source_repos": ["https://GIT.example.com/{config,other}"]}, None),
        ({"source_repos": ["https://*"]}, f"source {REPO}"),
        ({"source_repos": ["*", f"!{REPO}"]}, f"source {REPO}"),
        ({"destinations": [{"server": "https://pro.example.com", "namespace": "sh?p"}]}, None),
        ({"destinations": [{"name": "pre", "namespace": "*"}]}, "destination pro"),
        ({"destinations": [{"server": "*", "namespace": "!shop"}]}, "destination pro"),
    ],
)
def test_narrowing_must_not_shut_an_application_out(run, hub, team, namespace, narrowed, lost):
    data = {"name": "pro", "server": "https://pro.example.com", "config": "{}"}
    metadata = {"name": "pro", "namespace": namespace, "labels": {"argocd.argoproj.io/secret-type": "cluster"}}
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    hub.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": encoded})
    run("project", **team, **EVERYWHERE)
    hub.create(application("shop", "team", {"destination": {"name": "pro", "namespace": "shop"}}, namespace=namespace))
    task = {**team, **EVERYWHERE, **narrowed}
    if lost:
        run.fails("project", f"shop ({lost}", **task)
    assert run("project", **task, allow_in_use=bool(lost))["changed"]


def test_a_blank_cluster(run, pre):
    assert run("project", context=pre.name, check=True, name="team")["changed"]
    assert not run("project", context=pre.name, name="team", state="absent")["changed"]
