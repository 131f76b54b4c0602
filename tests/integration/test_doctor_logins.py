"""A login that fails is named as one, and a secret that Argo CD quotes stays out of the report."""

import json

import pytest

from lab import manifests, pki
from support.clusters import store_secret
from support.definitions import application
from support.doctor import URL, b64, conditions, ids_in, only
from support.keys import PASTES, ssh_key, without_a_line

SOURCE = "Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = "
FETCH = f"{SOURCE}Failed to fetch default: `git fetch origin --tags --force --prune` failed exit status 128: "
CLUSTER = 'Failed to load target state: failed to get cluster version for cluster "https://pro.example.com": '
CAUSES = {
    f'{FETCH}Load key "k": error in libcrypto\r\ngit@h: Permission denied (publickey).': "repository-login-damaged",
    f"{FETCH}git@h: Permission denied (publickey,password).": "repository-credentials-refused",
    f"{FETCH}fatal: The requested URL returned error: 403": "repository-credentials-refused",
    f"{FETCH}fatal: unable to access 'https://h/': Could not resolve host: h": "repository-unreachable",
    f"{CLUSTER}the server has asked for the client to provide credentials": "cluster-credentials-refused",
    f"{CLUSTER}getting credentials: exec: executable gcloud not found": "cluster-login-failed",
    f"{CLUSTER}dial tcp 192.0.2.1:443: i/o timeout": "cluster-unreachable",
    f"{SOURCE}`helm template .` failed exit status 1: Error: authentication required": "manifests-invalid",
    f"{SOURCE}`kustomize build .` failed timeout after 1m30s": "application-error",
    f"{SOURCE}Manifest generation error (cached): no space left on device": "application-error",
    f"{SOURCE}failed to list refs: pkt-line too short": "application-error",
}


def test_each_message_gets_its_own_cause(patient):
    for number, message in enumerate(CAUSES):
        patient.app(f"app{number}", url=f"{URL}/{number}", status=conditions(message))
        patient.secret({"url": f"{URL}/{number}", "password": "stored-password"}, "repository")
    findings = patient.diagnose()["findings"]
    found = [[one["id"] for one in findings if f"app{number}" in one["applications"]] for number in range(len(CAUSES))]
    assert dict(zip(CAUSES, found, strict=True)) == {message: [cause] for message, cause in CAUSES.items()}


def test_keys_that_argo_cd_cannot_load(patient):
    key, public = ssh_key()
    damaged = {
        "crlf": PASTES["crlf"](key),
        "indented": PASTES["indented"](key),
        "escaped": PASTES["escaped"](key),
        "late": f"\n{key}",
        "cut": without_a_line(key),
        "public": public,
    }
    pem = pki.Authority("keys").issue("client")[1]
    usable = {"clean": key, "stripped": key.strip(), "pem": PASTES["crlf"](pem)}
    for name, text in {**damaged, **usable}.items():
        patient.secret({"url": f"git@git.example.com:{name}.git", "sshPrivateKey": text}, "repository", name)
    patient.secret({"url": URL, "username": "bot", "password": "from-echo\n"}, "repository", "echoed")
    result = patient.diagnose()
    causes = {one["object"].rpartition("/")[2]: one["cause"] for one in result["findings"]}
    assert set(causes) == {*damaged, "echoed"}
    assert ids_in(result) == {"repository-login-damaged"}
    assert "CRLF" in causes["crlf"]
    assert key.splitlines()[2] not in json.dumps(result)


def test_a_dead_cluster_token_fails_a_sync_as_one(run, hub, pre, argocd, git):
    git.commit(manifests("web"))
    config = {"bearerToken": "a-revoked-token", "tlsClientConfig": {"caData": b64(pre.ca_pem)}}
    store_secret(hub.api, argocd.namespace, "pre", {"name": "pre", "server": pre.server, "config": json.dumps(config)})
    spec = {"source": {"repoURL": git.url, "path": "."}, "destination": {"name": "pre", "namespace": "default"}}
    hub.create(application("web", spec=spec, namespace=argocd.namespace))
    failed = run.fails("application_sync", "Fix (cluster-credentials-refused)", namespace=argocd.namespace, name="web")
    assert "manifests-invalid" not in failed["msg"]
    result = run("diagnosis_info", namespace=argocd.namespace)
    assert ids_in(result, "error") == {"cluster-credentials-refused"}, "\n".join(result["summary"])


def helm_source(url, password):
    return {"repoURL": url, "path": ".", "helm": {"parameters": [{"name": "db.password", "value": password}]}}


@pytest.mark.parametrize("password", ["s3cret-of-the-db", "two <words>&more"])
def test_the_report_hides_a_quoted_helm_parameter(patient, tmp_path, password):
    message = (
        f"{SOURCE}`helm template . --set db.password={password}` failed exit status 1: Error: bad value {password}"
    )
    patient.app(source=helm_source(URL, password), status=conditions(message))
    result = patient.diagnose(report=str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text()
    assert "db.password=********" in page
    assert password[-4:] + "`" not in page + json.dumps(result)
    assert "bad value ********" in page and "bad value ********" in only(result, "manifests-invalid")["message"]


def test_a_real_chart_that_does_not_render(run, hub, real_argocd, git, tmp_path):
    chart = {"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n"}
    git.commit({**chart, "templates/a.yaml": '{{ fail (print "refused: " .Values.db.password) }}'})
    spec = {"source": helm_source(git.url, "s3cret-of-the-db")}
    hub.create(application("web", spec=spec, namespace=real_argocd.namespace))
    run.fails("application_sync", "Fix (manifests-invalid)", namespace=real_argocd.namespace, name="web")
    run("diagnosis_info", namespace=real_argocd.namespace, report=str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text()
    assert "refused: ********" in page
    assert "s3cret-of-the-db" not in page
