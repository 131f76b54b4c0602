"""Corners of faults known from similar tools, which the tests of the single modules leave open."""

import json
import select
import socket
import time

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from lab.olm.catalog import COMMUNITY
from lab.pki import Authority
from support.applications import Shop
from support.checks import assert_hidden
from support.clusters import registered, secrets_of, status_with, token_of
from support.definitions import FINALIZER, REPO, definition, generated, set_spec
from support.doctor import b64, only
from support.servers import tunnel_to

# Nothing is ever sent there.
SERVER = "https://api.pro.example.com:6443"
AUTHORITY = Authority("pro")
CERT, KEY = AUTHORITY.issue("argocd")
SOURCES = [{"repoURL": REPO, "path": "one"}, {"repoURL": REPO, "path": "two"}]
BRACES = "{{ .Labels.pod }} is down"
LONG_WAIT = 120


@pytest.fixture
def app(namespace):
    return {"namespace": namespace, "name": "shop", "repo": REPO, "path": "shop", "dest_name": "in-cluster"}


@pytest.fixture
def spec(hub, namespace):
    return lambda name="shop": hub.get("Application", name, namespace)["spec"]


@pytest.fixture
def registration(namespace):
    return {"namespace": namespace, "name": "pro", "server": SERVER}


def kubeconfig_of(cluster, user, **route):
    server = {"server": cluster.server, "certificate-authority-data": b64(cluster.ca_pem), **route}
    return {
        "current-context": "edge-context",
        "clusters": [{"name": "edge-eu", "cluster": server}],
        "users": [{"name": "edge-user", "user": user}],
        "contexts": [{"name": "edge-context", "context": {"cluster": "edge-eu", "user": "edge-user"}}],
    }


@pytest.mark.full
def test_a_leftover_csv_is_refused_long_before_the_timeout(community, operate):
    community.cluster.delete("Subscription", COMMUNITY.name, community.global_namespace)
    started = time.monotonic()
    operate.fails("subscription", COMMUNITY.csv_name("0.18.0"), "Delete it", flavor="community", wait_timeout=LONG_WAIT)
    assert time.monotonic() - started < LONG_WAIT / 4
    assert community.cluster.list("Subscription") == []


@pytest.mark.parametrize(
    ("before", "stated", "expected"),
    [
        ({"ca_cert": AUTHORITY.pem}, {"validate_certs": False}, {"insecure": True}),
        ({}, {"ca_cert": AUTHORITY.pem, "validate_certs": False}, {"insecure": True}),
        ({"validate_certs": False}, {"ca_cert": AUTHORITY.pem}, {"insecure": False, "caData": b64(AUTHORITY.pem)}),
    ],
    ids=["stored-ca", "both-stated", "stored-insecure"],
)
def test_credentials_never_pair_a_ca_with_insecure(run, hub, namespace, registration, before, stated, expected):
    run("cluster", **registration, credentials={"bearer_token": "made-up-token", **before})
    result = run.converges(hub, "cluster", **registration, credentials=stated)
    assert registered(hub, namespace)["config"]["tlsClientConfig"] == expected
    assert ("CA is not stored" in str(result.get("warnings"))) == expected["insecure"]


def test_a_proxy_that_the_task_went_through_is_not_stored(run, hub, target, namespace):
    asked = set()
    tunnel = tunnel_to(target, lambda request: asked.add(request.path))
    with tunnel as address, socket.create_server(("127.0.0.1", 0)) as unused:
        kubeconfig = kubeconfig_of(target, {"token": target.token}, **{"proxy-url": f"http://{address}"})
        server = f"https://127.0.0.1:{unused.getsockname()[1]}"
        run("cluster", namespace=namespace, name="pre", server=server, target={"kubeconfig": kubeconfig})
        assert select.select([unused], [], [], 0)[0] == [], "the task called Argo CD's address"
    assert asked == {target.server.removeprefix("https://")}
    stored = registered(hub, namespace)
    assert (stored["server"], set(stored["config"])) == (server, {"bearerToken", "tlsClientConfig"})
    assert status_with(target, token_of(hub, namespace), "/api/v1/secrets") == 200


def test_cascade_lets_a_risky_edit_through_and_keeps_other_labels(run, hub, namespace, registration):
    run("cluster", **registration, credentials={"bearer_token": "made-up-token"}, labels={"env": "pro", "zone": "a"})
    generating = {**set_spec(), "generators": [{"clusters": {"selector": {"matchLabels": {"env": "pro"}}}}]}
    owner = hub.create(definition("ApplicationSet", "shops", generating, namespace=namespace))
    child = generated("pro", owner, finalizers=[FINALIZER])
    child["spec"]["destination"] = {"server": SERVER}
    hub.create(child)

    renamed = {**registration, "name": "live"}
    assert run.fails("cluster", "cascade: true", **renamed)["would_delete"] == ["pro"]
    run.converges(hub, "cluster", **renamed, cascade=True)
    run("cluster", **renamed, labels={"env": "pre"}, cascade=True)
    stored = registered(hub, namespace)
    assert stored["name"] == "live"
    assert stored["metadata"]["labels"].items() >= {"env": "pre", "zone": "a"}.items()


@pytest.mark.parametrize("value", ["41250000.5", "41,250,000", 2**63])
def test_an_unreadable_installation_id_fails_before_any_request(offline, value):
    credentials = {"github_app_id": 1, "github_app_installation_id": value, "github_app_private_key": KEY}
    offline.fails("repository", "github_app_installation_id", url=REPO, credentials=credentials)


@pytest.mark.full
def test_the_doctor_names_the_unreadable_secret_with_its_key(patient):
    patient.secret({"url": f"{REPO}/other", "githubAppInstallationID": "41250000"}, "repository", "sound")
    patient.secret({"url": REPO, "githubAppInstallationID": "4.125e+07"}, "repository", "from-a-float")
    finding = only(patient.diagnose(), "repository-secret-invalid")
    assert f"{patient.namespace}/from-a-float" in finding["object"]
    assert "'githubAppInstallationID'" in finding["cause"]


@pytest.mark.parametrize("strategy", ["apply", "merge", "replace"])
def test_empty_helm_values_arrive_in_an_update(run, hub, app, spec, strategy):
    run("application", **app, helm={"valuesObject": {"limits": {"cpu": "1"}, "debug": True}}, strategy=strategy)
    values = {"limits": {"cpu": None}, "probe": {}, "debug": False}
    run.converges(hub, "application", **app, helm={"valuesObject": values}, strategy=strategy)
    assert spec()["source"]["helm"]["valuesObject"] == values


def test_a_partial_source_beside_sources_writes_nothing(run, hub, namespace, spec):
    task = {"namespace": namespace, "name": "shop"}
    run("application", **task, dest_name="in-cluster", spec={"sources": SOURCES})
    with hub.audit() as log:
        run.fails("application", "spec.sources", **task, revision="v2", strategy="merge")
    assert (log.writes, spec().get("source"), spec()["sources"]) == ([], None, SOURCES)


@pytest.mark.parametrize("strategy", ["apply", "merge", "replace"])
def test_a_whole_source_takes_the_place_of_the_other_form(run, hub, namespace, app, spec, strategy):
    # Another writer's `sources`, which no record of earlier runs would remove.
    theirs = {"project": "default", "destination": {"name": "in-cluster"}, "sources": SOURCES}
    hub.create(definition("Application", "shop", theirs, namespace=namespace))
    run.converges(hub, "application", **app, strategy=strategy)
    assert (spec()["source"], spec().get("sources")) == ({"repoURL": REPO, "path": "shop"}, None)
    run.converges(hub, "application", namespace=namespace, name="shop", spec=theirs, strategy=strategy)
    assert (spec().get("source"), spec()["sources"]) == (None, SOURCES)


@pytest.mark.full
def test_a_deleted_match_neither_hides_a_failure_nor_is_waited_for(run, hub, argocd, git):
    shop = Shop(hub, argocd.namespace, git)
    for name, health in (("sick", "Degraded"), ("held", "Healthy")):
        shop.commit("1", health, name)
    for name in ("sick", "held"):
        shop.create(name, labels={"team": "shop"}, syncPolicy={"automated": {}})
    shop.patch({"metadata": {"finalizers": ["example.com/hold"]}}, "held")
    hub.delete("Application", "held", shop.namespace)
    task = {"namespace": shop.namespace, "action": "wait", "wait_timeout": LONG_WAIT}

    started = time.monotonic()
    run.fails("application_sync", "it was deleted", **task, name="held")
    assert time.monotonic() - started < LONG_WAIT / 4

    result = run.fails("application_sync", "Degraded", **task, selector="team=shop")
    assert (result["gone"], result["failed_names"]) == (["held"], ["sick"])
    assert shop.stored("sick")["status"]["health"]["status"] == "Degraded"


@pytest.mark.full
@pytest.mark.parametrize("in_process", [True, False])
def test_tagged_helm_values_of_every_writer(play, idle_fleet, app, spec, in_process):
    idle_fleet.add("a", "pre")
    helm = {"valuesObject": {"alert": "BRACES", "db": [{"password": "VAULTED"}]}}
    template = {"repo": REPO, "path": "a", "dest_name": "in-cluster", "helm": helm}
    calls = {
        "application": {**app, "helm": helm},
        "tenant_applications": {"namespace": app["namespace"], "application": template, "tenants": [{"name": "team"}]},
        "rollout_wave": idle_fleet.wave("pre", {"helm": helm}, wait_timeout=1),
    }
    tasks = []
    for module, options in calls.items():
        # No controller acts, so the wave gives up once it has written.
        task = {f"gitops.argocd.{module}": options, "register": "result", "ignore_errors": module == "rollout_wave"}
        tasks += [task, {"name": f"Print {module}", "debug": {"var": "result"}}]
    (play.folder / "vault-password").write_text("unlock")
    ciphertext = VaultLib([("default", VaultSecret(b"unlock"))]).encrypt("marked-vault-value").decode()
    text = yaml.safe_dump(json.loads(json.dumps(tasks)))
    text = text.replace("BRACES", f'!unsafe "{BRACES}"').replace("VAULTED", f"!vault {json.dumps(ciphertext)}")

    arguments = ("--diff", "--vault-password-file", "vault-password")
    output = play(text, *arguments, variables={"argocd_in_process": in_process}).output

    expected = {"alert": BRACES, "db": [{"password": "marked-vault-value"}]}
    assert [spec(name)["source"]["helm"]["valuesObject"] for name in ("shop", "team", "a-web")] == [expected] * 3
    for module in calls:
        assert BRACES in output.partition(f"TASK [Print {module}]")[2].partition("TASK [")[0], module
    assert_hidden(output, "marked-vault-value")


@pytest.mark.full
@pytest.mark.parametrize("in_process", [True, False])
def test_kubeconfig_maps_show_their_names_and_no_secret(play, hub, target, namespace, in_process):
    logins = {
        "hub": (hub, hub.token, *hub.client_certificate()),
        "target": (target, target.token, *target.client_certificate()),
        "refused": (target, "marked-refused-token", CERT, KEY),
    }
    maps = {
        name: kubeconfig_of(cluster, {"token": token, "client-certificate-data": b64(crt), "client-key-data": b64(key)})
        for name, (cluster, token, crt, key) in logins.items()
    }
    good = {"name": "edge-eu", "target": {"kubeconfig": "{{ maps.target }}", "context": "edge-context"}}
    refused = {"name": "edge-us", "server": SERVER, "target": {"kubeconfig": "{{ maps.refused }}"}}
    misspelt = {"name": "edge-ap", "target": {**good["target"], "context": "edge-contxt"}}
    save_failure = {"copy": {"dest": "failed.json", "content": "{{ ansible_failed_result | to_json }}"}}
    role = {"include_role": {"name": "gitops.argocd.clusters"}, "vars": {"argocd_clusters": [good, refused, misspelt]}}
    block = [
        {"block": [role], "rescue": [save_failure]},
        {"gitops.argocd.cluster": {"namespace": namespace, **good}, "register": "again"},
        {"copy": {"dest": "again.json", "content": "{{ again | to_json }}"}},
        {"gitops.argocd.cluster_info": {"kubeconfig": "{{ maps.refused }}"}, "ignore_errors": True},
    ]
    tasks = [{"module_defaults": {"group/gitops.argocd.all": {"kubeconfig": "{{ maps.hub }}"}}, "block": block}]
    variables = {"maps": maps, "argocd_namespace": namespace, "argocd_in_process": in_process}

    played = play(tasks, "-vvvv", "--diff", variables=variables, environment={"KUBECONFIG": "/nonexistent"})

    assert (played.count("rescued"), played.count("ignored")) == (1, 1)
    assert ("modules/cluster.py" in played.output) != in_process
    stored = registered(hub, namespace)
    assert (stored["name"], stored["server"]) == ("edge-eu", target.server)
    secrets = [text for _cluster, token, _crt, key in logins.values() for text in (token, key.splitlines()[1])]
    assert_hidden(played.output, stored["config"]["bearerToken"], *secrets)
    failed, again = (json.loads((play.folder / f"{name}.json").read_text()) for name in ("failed", "again"))
    assert (failed["changed_names"], sorted(failed["failed_names"])) == (["edge-eu"], ["edge-ap", "edge-us"])
    assert "Did you mean 'edge-context'" in failed["msg"] and target.server in failed["msg"]
    assert (again["cluster"]["name"], again["cluster"]["server"]) == ("edge-eu", target.server)


def test_check_mode_names_a_clusters_new_password_and_shows_neither(run, hub, namespace, registration):
    old, new = ({"username": "bot", "password": password} for password in ("first-s3cret", "second-s3cret"))
    run("cluster", **registration, credentials=old)
    before = secrets_of(hub, namespace)
    same = run("cluster", **registration, credentials=old, check=True)
    assert (same["changed"], same.get("diff")) == (False, None)

    predicted = run("cluster", **registration, credentials=new, check=True)
    left, right = (predicted["diff"][0][side]["stringData"] for side in ("before", "after"))
    assert predicted["changed"] and [key for key in right if right[key] != left[key]] == ["config"]
    assert_hidden(predicted, old["password"], new["password"])
    assert secrets_of(hub, namespace) == before


def test_check_mode_asks_for_no_expiring_token(run, hub, target, namespace):
    task = {"namespace": namespace, "name": "pre", "target": {"context": "target"}, "token_ttl": 3600}
    run("cluster", **task)
    token = token_of(hub, namespace)
    with target.audit() as log:
        same = run("cluster", **task, check=True)
        assert run("cluster", **task, rotate="always", check=True)["changed"]
    assert (same["changed"], same.get("diff"), token_of(hub, namespace)) == (False, None, token)
    assert log.requests and "serviceaccounts/token" not in {request.resource for request in log.requests}
