"""The module helm_install and `method: helm`, with the real helm program."""

import base64
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from lab import pki
from lab.operator import pods
from lab.programs import SEARCH_PATH, program
from support import helm
from support.calls import Player, Runner
from support.catalog import MARK
from support.checks import assert_hidden
from support.keys import ssh_key

MODULE = "helm_install"
CM, RBAC, HOSTS = "argocd-cm", "argocd-rbac-cm", "argocd-ssh-known-hosts-cm"
small_chart_only = pytest.mark.skipif(helm.CHART != helm.SMALL_CHART, reason="needs the small chart")


def cm(**data):
    return {"configs": {"cm": {key.replace("_", "."): value for key, value in data.items()}}}


def chart_copy(folder, **metadata):
    chart = Path(shutil.copytree(helm.CHART, folder / f"chart-{metadata['version']}"))
    file = chart / "Chart.yaml"
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | metadata))
    return str(chart)


def headers(result):
    return {entry["after_header"] for entry in result["diff"]}


def test_a_release_is_made_once_and_changed_by_its_values(charted, tmp_path):
    run, namespace = charted.run, charted.namespace
    (tmp_path / "values.yaml").write_text(f"configs:\n  cm: {{a: file, b: file}}\n  secret: {{extra: {{x: {MARK}}}}}\n")
    options = charted.options(cm(b="task"), values_files=[str(tmp_path / "values.yaml")], release="prod")
    result = run.converges(charted.cluster, MODULE, **options)
    assert (result["release"], result["release_revision"]) == ("prod", 1)
    assert_hidden(json.dumps(result), MARK)
    assert charted.revisions() == ["deployed"]
    assert (charted.data()["a"], charted.data()["b"]) == ("file", "task")
    assert charted.cluster.secret("argocd-secret", namespace)["x"] == MARK
    assert charted.cluster.get("Deployment", "prod-argocd-server", namespace)["status"]["availableReplicas"] == 1

    options["values"] = helm.SHARED | {"server": {"replicas": 2}}
    predicted = run(MODULE, check=True, **options)
    diffs = {entry["after_header"]: entry for entry in predicted["diff"]}
    settings, server = diffs[f"ConfigMap {namespace}/{CM}"], diffs[f"Deployment {namespace}/prod-argocd-server"]
    assert (settings["before"]["data"]["b"], settings["after"]["data"]["b"]) == ("task", "file")
    assert server["after"]["spec"]["replicas"] == 2
    assert server["after"]["spec"]["template"]["spec"] == server["before"]["spec"]["template"]["spec"]
    assert not [header for header in diffs if header.startswith(("Service", "Role"))]
    assert headers(run(MODULE, **options)) == set(diffs)
    assert charted.revisions() == ["superseded", "deployed"]


@pytest.mark.full
def test_a_takeover_keeps_the_users_values_and_edits(charted):
    run = charted.run
    charted.helm(cm(theirs="kept"))
    charted.edit({"exec.enabled": "true", "accounts.alice": "login"})
    line = f"git.corp.example {ssh_key()[1]}"
    charted.edit({"ssh_known_hosts": f"{charted.data(HOSTS)['ssh_known_hosts']}{line}\n"}, HOSTS)
    assert not run(MODULE, **charted.options())["changed"]

    result = run(MODULE, **charted.options(cm(ours="1", other="2")))
    assert "configs.cm.exec.enabled" in str(result["warnings"])
    run(MODULE, **charted.options(cm(other="2")))
    assert not run(MODULE, chart=helm.CHART)["changed"]
    helm.helm(charted.cluster, charted.namespace, "upgrade", "prod", helm.CHART, "--reuse-values")
    wanted = {"theirs": "kept", "other": "2", "exec.enabled": "true", "accounts.alice": "login", "ours": None}
    assert {key: charted.data().get(key) for key in wanted} == wanted
    assert line in charted.data(HOSTS)["ssh_known_hosts"]


@pytest.mark.full
def test_null_and_replace_take_earlier_values_out(charted):
    run = charted.run
    charted.helm({"configs": {"cm": {"one": "1", "two": "2"}, "params": {"server.rootpath": "/argo"}}})
    nulls = {"configs": {"cm": {"one": None}, "params": {"server.rootpath": None}}}
    run.converges(charted.cluster, MODULE, **charted.options(nulls))
    assert {"one", "two"} & set(charted.data()) == {"two"}
    assert "server.rootpath" not in charted.data("argocd-cmd-params-cm")
    charted.edit({"exec.enabled": "true"})
    run.converges(charted.cluster, MODULE, **charted.options(strategy="replace"))
    assert (charted.data().get("two"), charted.data()["exec.enabled"]) == (None, "false")


@pytest.mark.full
def test_refusals_come_before_any_write(charted, tmp_path):
    run = charted.run
    charted.helm()
    twice = charted.options(cm(exec_enabled=True), settings={"config_maps": {CM: {"exec.enabled": "false"}}})
    preset = charted.options(settings={"config_maps": {"argocd-cmd-params-cm": {"repo.server": None}}})
    with charted.cluster.audit() as log:
        run.fails(MODULE, "Helm release", "/prod", "second one", **charted.options(release="other"))
        run.fails(MODULE, "stated twice", "configs.cm.exec.enabled", **twice)
        run.fails(MODULE, "always renders 'repo.server'", **preset)
        run.fails(MODULE, CM, "resource-policy=keep", **charted.options(cm(create=False)))
        run.fails(MODULE, "not version 0.0.1", **charted.options(version="0.0.1"))
        run.fails(MODULE, "values would be lost", chart=chart_copy(tmp_path, name="umbrella", version="1.0.0"))
    assert log.writes == []


@pytest.mark.full
@small_chart_only
def test_a_repositorys_newer_chart_comes_only_when_asked_for(charted, mirror, tmp_path):
    run, folder = charted.run, tmp_path / "repository"
    for version, argocd in (("1.0.0", "v2.14.0"), ("2.0.0", "v3.0.0")):
        chart = chart_copy(tmp_path, version=version, appVersion=argocd)
        helm.helm(charted.cluster, "default", "package", chart, "--destination", str(folder))
    helm.helm(charted.cluster, "default", "repo", "index", str(folder))
    mirror.files.update({f"/{file.name}": file.read_bytes() for file in folder.iterdir()})
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    scratch.mkdir()
    source = {"repo_url": mirror.url, "environment": {"HOME": str(home), "TMPDIR": str(scratch)}}

    run(MODULE, **source, version="1.0.0", values=helm.SHARED | cm(repositories="- url: https://git.example.com/a"))
    assert not run(MODULE, **source)["changed"]
    run.fails(MODULE, "2.14.0 to 3.0.0", "legacy-repositories", **source, version="2.0.0")
    run.fails(MODULE, "9.9.9", "Nothing was changed", **source, version="9.9.9")
    assert charted.revisions("argocd") == ["deployed"]
    accepted = [one["id"] for one in run.raw(MODULE, **source, version="2.0.0")["upgrade_findings"]]
    assert run(MODULE, **source, version="2.0.0", accept_changes=accepted)["chart"] == "argo-cd-2.0.0"
    assert [path for path in (*home.rglob("*"), *scratch.rglob("*")) if path.is_file()] == []


@pytest.mark.full
def test_a_chart_that_depends_on_argo_cd_gets_settings_under_its_alias(charted, tmp_path):
    shutil.move(chart_copy(tmp_path, version="1.0.0"), tmp_path / "mine/charts/argo-cd")
    dependency = {"name": "argo-cd", "version": "1.0.0", "alias": "cd"}
    metadata = {"apiVersion": "v2", "name": "mine", "version": "1.0.0", "dependencies": [dependency]}
    (tmp_path / "mine/Chart.yaml").write_text(yaml.safe_dump(metadata))
    settings = {"config_maps": {CM: {"url": "https://cd.example.com"}}}
    charted.run(MODULE, chart=str(tmp_path / "mine"), values={"cd": helm.SHARED}, settings=settings)
    assert charted.values("argocd")["cd"]["configs"]["cm"] == {"url": "https://cd.example.com"}
    assert charted.data()["url"] == "https://cd.example.com"


def set_status(charted, number, status):
    name = f"sh.helm.release.v1.prod.v{number}"
    record = json.loads(gzip.decompress(base64.b64decode(charted.cluster.secret(name, charted.namespace)["release"])))
    record["info"]["status"] = status
    data = {"release": base64.b64encode(gzip.compress(json.dumps(record).encode())).decode()}
    charted.cluster.patch(
        "Secret", name, charted.namespace, {"metadata": {"labels": {"status": status}}, "stringData": data}
    )


@pytest.mark.full
def test_a_failed_release_is_tried_again_and_a_pending_one_is_explained(charted):
    run = charted.run
    refused = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "bad"}, "stringData": {"a key": MARK}}
    failed = run.fails(MODULE, "Cannot", "a key", **charted.options({"extraObjects": [refused]}, release="prod"))
    assert_hidden(json.dumps(failed), MARK)
    assert charted.revisions() == ["failed"]
    result = run(MODULE, **charted.options())
    assert "Revision 1 of" in str(result["warnings"])
    assert_hidden(json.dumps(result), MARK)
    assert charted.revisions()[-1] == "deployed"

    run(MODULE, **charted.options(cm(a="b")))
    set_status(charted, 2, "deployed")
    set_status(charted, 3, "pending-upgrade")
    run.fails(MODULE, "is pending-upgrade", f"helm rollback prod 2 --namespace {charted.namespace}", chart=helm.CHART)


@pytest.mark.full
def test_pods_that_do_not_start_fail_the_wait(charted):
    broken = charted.options({"global": {"image": {"repository": "registry.example.com/missing"}}})
    charted.run.fails(MODULE, "do not start", "ImagePullBackOff", **broken)
    assert not charted.run(MODULE, **broken, wait=False)["changed"]


@pytest.mark.parametrize("user", ["admin", *(pytest.param(one, marks=pytest.mark.full) for one in ("carol", "dave"))])
def test_helm_gets_the_tasks_connection_and_no_secret_in_an_argument(charted, tmp_path, user):
    cluster = charted.cluster
    certificate, key = cluster.client_certificate("carol")
    impersonation = {"impersonate_user": "dave", "impersonate_groups": ["system:masters"]}
    login = {
        "admin": {"api_key": cluster.token, "validate_certs": False},
        "carol": {"client_cert": certificate, "client_key": key, "ca_cert": cluster.ca_pem},
        "dave": {"api_key": cluster.token, "ca_cert": cluster.ca_pem, **impersonation},
    }[user]
    # Notes its arguments and its kubeconfig, as another user of the host or a later one could.
    spy = tmp_path / "helm"
    spy.write_text(f'#!/bin/sh\n(echo "$@"; cat "$KUBECONFIG") >> {tmp_path}/seen\nexec {program("helm")} "$@"\n')
    spy.chmod(0o755)
    run = Runner({"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path), "HELM_KUBETOKEN": "another"})
    options = charted.options({"configs": {"secret": {"extra": {"x": MARK}}}}, namespace=charted.namespace, wait=False)
    with cluster.audit() as log:
        run(MODULE, host=cluster.server, **login, **options)
    assert {request.user for request in log.writes} == {user}
    assert_hidden((tmp_path / "seen").read_text(), MARK, cluster.token, key)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"version": "10.1"}, "whole version"),
        ({"release": "Prod"}, "release 'Prod'"),
        ({"chart": "./no/such"}, "does not exist"),
        ({"chart": f"https://bot:{MARK}@127.0.0.1:9/a.tgz"}, "helm repo add"),
        ({"chart": "a/b", "repo_url": "https://127.0.0.1:9"}, "'chart' is a name"),
        ({"repo_url": "oci://127.0.0.1:9/charts"}, "chart: oci://"),
        ({"values_files": ["/no/such.yaml"]}, "Cannot read /no/such.yaml"),
        ({"strategy": "replace"}, "State 'values'"),
        ({"settings": {"config_maps": {"argo-cm": {}}}}, "Did you mean 'argocd-cm'?"),
        ({"environment": {"PATH": "/nonexistent"}}, "'helm' is not in the PATH"),
    ],
)
def test_bad_input(offline, options, expected):
    assert_hidden(offline.fails(MODULE, expected, **{"environment": {"PATH": SEARCH_PATH}, **options})["msg"], MARK)


@pytest.mark.full
def test_what_leaves_an_exclusive_file_leaves_the_values(charted, tmp_path):
    play = Player(tmp_path, charted.run.env)
    charted.helm({"configs": {"cm": {"help.chatText": "Ask"}}})
    file = {
        "argocd_namespace": charted.namespace,
        "argocd_install": {"method": "helm", "chart": helm.CHART},
        "argocd_owner": "platform",
        "argocd_exclusive": True,
    }
    kept = {"argocd_extra_config": {"url": "https://cd.example.com"}, "argocd_user_rbac": {"scopes": ["email"]}}
    more = {"argocd_extra_config": {"exec.enabled": True}, "argocd_user_rbac": {"admin_groups": ["ops"]}}
    play.playbook("gitops.argocd.site", variables=file | {name: kept[name] | more[name] for name in kept})
    assert (charted.data()["exec.enabled"], "ops" in charted.data(RBAC)["policy.csv"]) == ("true", True)

    for flags in (("--check",), ()):
        output = play.playbook("gitops.argocd.site", *flags, variables=file | kept).output
        assert output.count("Left the file: ") == 2
    assert [charted.data()[key] for key in ("exec.enabled", "help.chatText")] == ["false", "Ask"]
    assert (charted.data(RBAC)["policy.csv"], charted.data(RBAC)["scopes"]) == ("", "[email]")
    with charted.cluster.audit() as log:
        assert "Left the file" not in play.playbook("gitops.argocd.site", variables=file | kept).output
    assert log.writes == []


@pytest.mark.full
def test_one_fleet_file_converges_and_outlasts_upgrades(blank, tmp_path):
    pods.start(blank)
    play = Player(tmp_path, {"KUBECONFIG": str(blank.kubeconfig), "K8S_AUTH_CONTEXT": blank.name, "PATH": SEARCH_PATH})
    host, authority = f"git.corp.example {ssh_key()[1]}", pki.Authority("git").pem
    values = {"redisSecretInit": {"enabled": False}, "notifications": {"templates": {"template.own": "message: a"}}}
    variables = {
        "argocd_namespace": "gitops",
        "argocd_install": {"method": "helm", "release": "prod", "chart": helm.CHART, "values": values},
        "argocd_extra_config": {"url": "https://cd.example.com", "exec.enabled": True, "timeout.reconciliation": 60},
        "argocd_cmd_params": {"reposerver.log.level": "debug"},
        "argocd_notifications": {
            "services": {"slack": {"token": "$slack"}},
            "template_context": {"argocdUrl": "https://cd.example.com", "region": "eu"},
            "secrets": {"slack": MARK},
        },
        "argocd_user_rbac": {"admin_groups": ["ops"], "default_policy": "role:readonly", "scopes": ["groups", "email"]},
        "argocd_accounts": [{"name": "admin", "enabled": False}, {"name": "ci", "capabilities": ["apiKey"]}],
        "argocd_trust": {"ssh_known_hosts": [host], "tls_certs": {"git.corp.example": authority}},
        "argocd_projects": [{"name": "shop", "source_repos": ["*"]}],
    }

    def site(*arguments):
        played = play.playbook("gitops.argocd.site", "--diff", *arguments, variables=variables)
        assert_hidden(played.output, MARK)
        return played

    def settings():
        return {one["metadata"]["name"]: one.get("data") for one in blank.list("ConfigMap", "gitops")}

    with blank.audit() as log:
        predicted = site("--check")
    assert log.writes == []
    assert "WARNING" not in predicted.output
    assert site().count("changed") == predicted.count("changed")
    before = settings()
    assert (before[CM]["admin.enabled"], before[CM]["timeout.reconciliation"]) == ("false", "60s")
    assert "g, ops, role:admin" in before[RBAC]["policy.csv"]
    assert host in before[HOSTS]["ssh_known_hosts"]
    assert MARK not in json.dumps(helm.values_of(blank, "gitops"))
    with blank.audit() as log:
        assert site().count("changed") == 0
    assert log.writes == []

    variables["argocd_install"]["chart"] = chart = chart_copy(tmp_path, version="99.0.0")
    assert site().count("changed") == 1
    helm.helm(blank, "gitops", "upgrade", "prod", chart, "--reuse-values")
    assert settings() == before
    assert blank.secret("argocd-notifications-secret", "gitops") == {"slack": MARK}

    variables["argocd_user_rbac"]["admin_groups"] = ["sre"]
    assert site().count("changed") == 1
    assert "g, ops," not in settings()[RBAC]["policy.csv"]
