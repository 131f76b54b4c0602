import pytest
import yaml

from lab import manifests
from support.checks import assert_hidden

MODULE = "tenant_applications"
REPO = "https://git.example.com/tenants.git"
PRIVATE = "https://git.example.com/private.git"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
TEMPLATE = {"repo": REPO, "path": "teams/${tenant.name}", "dest_name": "in-cluster"}
LOGIN = {"username": "bot", "password": "first-tenant-password"}


@pytest.fixture
def task(namespace):
    return {"namespace": namespace, "application": TEMPLATE}


@pytest.fixture
def specs(hub, namespace):
    return lambda: {app["metadata"]["name"]: app["spec"] for app in hub.list("Application", namespace)}


@pytest.fixture
def logins(hub, namespace):
    def read():
        found = hub.list("Secret", namespace, "argocd.argoproj.io/secret-type=repository")
        return [hub.secret(secret["metadata"]["name"], namespace) for secret in found]

    return read


def test_flags_decide_who_has_an_application(run, hub, task, specs):
    result = run.converges(hub, MODULE, **task, tenants=[{"name": "a"}, {"name": "b"}, {"name": "c", "enabled": False}])
    assert (result["created"], result["deleted"]) == (["a", "b"], [])
    assert specs()["b"]["source"] == {"repoURL": REPO, "path": "teams/b"}

    tenants = [{"name": "a", "enabled": True}, {"name": "b"}]
    result = run.converges(hub, MODULE, **task, tenants=tenants, enabled_by_default=False)
    assert (result["deleted"], result["unchanged"], list(specs())) == (["b"], 1, ["a"])

    assert not run(MODULE, **task, tenants=[], owner="tenants", exclusive=True)["changed"]
    assert run(MODULE, **task, tenants=[{"name": "d"}])["deleted"] == []
    assert run.converges(hub, MODULE, **task, tenants=[{"name": "d"}], owner="tenants", exclusive=True)["deleted"] == [
        "a"
    ]


def test_a_tenant_overrides_the_template_which_overrides_the_default_source(run, hub, namespace, specs):
    template = {
        "name": "t-${tenant.name}",
        "dest_name": "in-cluster",
        "auto_sync": True,
        "self_heal": True,
        "spec": {"project": "teams"},
        "helm": {"valuesObject": {"team": "${tenant.name}", "limits": {"cpu": "1"}}},
    }
    tenants = [
        {"name": "plain"},
        {"name": "own", "app_name": "mine", "project": "own", "revision": "1.10", "dest_server": "https://b.example"},
        {"name": "values", "vars": {"n": 2}, "helm": {"valuesObject": {"n": "${tenant.vars.n}", "limits": None}}},
        {"name": "chart", "repo": "https://charts.example.com", "chart": "web", "revision": "2.0.0"},
        {"name": "many", "auto_sync": False, "spec": {"sources": [{"repoURL": PRIVATE, "path": "x"}]}},
    ]
    default = {"repo": f"{REPO}\n", "revision": "", "path": "teams/${tenant.name}"}
    run.converges(hub, MODULE, namespace=namespace, application=template, tenants=tenants, default_source=default)
    found = specs()
    values = {"team": "plain", "limits": {"cpu": "1"}}
    assert found["t-plain"]["source"] == {"repoURL": REPO, "path": "teams/plain", "helm": {"valuesObject": values}}
    assert (found["mine"]["project"], found["mine"]["destination"]) == ("own", {"server": "https://b.example"})
    assert found["mine"]["source"]["targetRevision"] == "1.10"
    assert found["t-values"]["source"]["helm"]["valuesObject"] == {"team": "values", "n": "2", "limits": None}
    assert "path" not in found["t-chart"]["source"]
    assert found["t-many"] == {
        "project": "teams",
        "destination": {"name": "in-cluster"},
        "sources": [{"repoURL": PRIVATE, "path": "x"}],
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tenants": [{"name": "a", "enabeld": False}]}, "Did you mean 'enabled'"),
        ({"tenants": [{"name": "a"}, {"name": "a"}]}, "Tenant 'a': It is listed twice"),
        ({"tenants": [{"enabled": True}]}, "tenants[0]: It has no 'name'"),
        ({"tenants": [{"name": "A/b"}]}, "is not a Kubernetes name"),
        ({"tenants": [{"name": "a", "revision": 1.10}]}, "Quote it"),
        ({"tenants": [{"name": "a", "vars": {"v": 1.10}, "revision": "${tenant.vars.v}"}]}, "Quote it"),
        ({"tenants": [{"name": "a", "vars": {"size": 1}, "path": "${tenant.vars.sise}"}]}, "Did you mean 'size'"),
        ({"tenants": [{"name": "a"}, {"name": "b", "app_name": "a"}]}, "is also that of 'a'"),
        ({"tenants": [{"name": "a"}], "application": {"repo": REPO, "path": "a"}}, "has no destination"),
        ({"tenants": [{"name": "a"}], "application": {"dest_name": "x"}, "default_source": {}}, "has no source"),
        ({"tenants": [{"name": "a", "credentials": {"username": "bot"}}]}, "needs 'credentials.password'"),
        (
            {"tenants": [{"name": "a", "credentials": LOGIN}, {"name": "b", "credentials": {"password": "other-one"}}]},
            "have different credentials",
        ),
    ],
)
def test_bad_input_needs_no_cluster(offline, options, message):
    offline.fails(MODULE, message, **{"application": TEMPLATE, **options})


def test_deletions_need_consent(run, hub, namespace, task, specs):
    names = ["a", "b", "c"]
    run(MODULE, **task, tenants=[{"name": name} for name in names], cascade=True)
    disabled = [{"name": name, "enabled": False} for name in names]
    with hub.audit() as log:
        run.fails(MODULE, "'max_deletions' is 2", **task, tenants=disabled, cascade=True, max_deletions=2)
        run.fails(MODULE, "resources finalizer", **task, tenants=disabled)
        run.fails(MODULE, "belongs to the owner 'tenants'", **task, tenants=disabled, owner="other", cascade=True)
    assert log.writes == []

    template = {**TEMPLATE, "cascade": True, "revision": "${tenant.vars.unset}"}
    run(MODULE, namespace=namespace, application=template, tenants=[disabled[0], {**disabled[1], "cascade": False}])
    assert list(specs()) == ["a", "c"]
    metadata = hub.get("Application", "a", namespace)["metadata"]
    assert (metadata["finalizers"], "deletionTimestamp" in metadata) == ([FINALIZER], True)


def test_without_argo_cd_only_disabled_tenants_succeed(run, blank):
    task = {"context": blank.name, "application": TEMPLATE}
    disabled = {"tenants": [{"name": "a", "enabled": False, "credentials": LOGIN}], "wait": True}
    disabled |= {"owner": "tenants", "exclusive": True}
    with blank.audit() as log:
        for stated in ({}, {"namespace": "openshift-gitops"}):
            result = run(MODULE, **task, **disabled, **stated)
            assert (result["changed"], result.get("warnings")) == (False, None)
        assert run(MODULE, check=True, **task, tenants=[{"name": "a", "credentials": LOGIN}])["created"] == ["a"]
        run.fails(MODULE, "has no Argo CD instance", **task, tenants=[{"name": "a"}])
    assert log.writes == []


def test_credentials_last_as_long_as_a_tenant_uses_them(run, hub, task, logins):
    a, b = ({"name": name, "repo": PRIVATE, "credentials": LOGIN} for name in "ab")
    own = {**a, "name": "own", "project": "own", "credentials": {"username": "own", "password": "second-password"}}
    result = run.converges(hub, MODULE, **task, tenants=[a, b, own])
    assert result["created"] == ["a", "b", "own"]
    assert_hidden(result, LOGIN["password"], "second-password")
    assert sorted(logins(), key=len) == [
        {"url": PRIVATE, **LOGIN},
        {"url": PRIVATE, "project": "own", **own["credentials"]},
    ]

    run.converges(hub, MODULE, **task, tenants=[{**a, "enabled": False}, {**own, "credentials": None}])
    assert logins() == [{"url": PRIVATE, **LOGIN}]
    run.converges(hub, MODULE, **task, tenants=[{"name": "own"}], owner="tenants", exclusive=True)
    assert logins() == []


def test_a_tenant_cannot_replace_a_registered_login(run, namespace, task, specs, logins):
    run("repository", namespace=namespace, url=REPO, credentials={"username": "platform", "password": "platform-one"})
    run.fails(MODULE, "registers already", **task, tenants=[{"name": "a", "credentials": LOGIN}])
    assert (specs(), [login["username"] for login in logins()]) == ({}, ["platform"])


def test_a_private_repository_is_deployed_and_removed(run, hub, argocd, git):
    git.commit(manifests("teams/a", name="tenant-a"))
    git.require_auth(*LOGIN.values())
    template = {**TEMPLATE, "repo": git.url, "dest_namespace": "default", "auto_sync": True, "cascade": True}
    task = {"namespace": argocd.namespace, "application": template, "wait": True}
    run(MODULE, **task, tenants=[{"name": "a", "credentials": LOGIN}])
    assert hub.get("ConfigMap", "tenant-a", "default")["data"] == {"version": "1"}
    run(MODULE, **task, tenants=[{"name": "a", "enabled": False}])
    assert hub.get("ConfigMap", "tenant-a", "default") is None


def test_unchanged_tenants_cost_a_few_requests(run, hub, task):
    tenants = [{"name": f"team-{number}"} for number in range(30)]
    run(MODULE, **task, tenants=tenants)
    with hub.audit() as log:
        assert run(MODULE, **task, tenants=tenants, owner="tenants", exclusive=True)["unchanged"] == 30
    assert len(log.requests) == 3


def test_the_role_keeps_braces_and_takes_the_default_source(play, namespace, specs):
    template = {"dest_name": "in-cluster", "helm": {"valuesObject": {"alert": "BRACES"}}}
    variables = {"argocd_namespace": namespace, "argocd_tenants": {"application": template, "tenants": [{"name": "a"}]}}
    text = yaml.safe_dump(variables).replace("BRACES", '!unsafe "{{ .Labels.pod }} of ${tenant.name}"')
    source = {"REPO_URL": REPO, "REF": "1.10", "PATH": "teams/${tenant.name}"}
    environment = {f"TENANT_ARGOCD_APP_SOURCE_{key}_DEFAULT": value for key, value in source.items()}
    play.playbook("gitops.argocd.tenants", variables=text, environment=environment)
    assert specs()["a"]["source"] == {
        "repoURL": REPO,
        "targetRevision": "1.10",
        "path": "teams/a",
        "helm": {"valuesObject": {"alert": "{{ .Labels.pod }} of a"}},
    }
