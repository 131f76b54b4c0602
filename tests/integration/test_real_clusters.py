"""The real Argo CD as a second witness of what `cluster`, `repository` and `trust` store."""

import json
from functools import partial
from pathlib import Path

import pytest
import yaml

from lab import wait_until
from lab.pki import Authority
from support.clusters import manager_objects, new_namespace, registered, secrets_of, status_with, token_of
from support.keys import ssh_key

LOGIN = {"username": "bot", "password": "s3cret-word"}


def has_version(cluster, namespace, version):
    return (cluster.get("ConfigMap", "web", namespace) or {}).get("data") == {"version": version}


@pytest.fixture
def item(real_argocd, target):
    return {"namespace": real_argocd.namespace, "name": "pre", "target": {"context": "target"}}


@pytest.fixture
def listed(real_argocd):
    """What a `list` command prints, once it has an entry that `wanted` accepts."""

    def listed(command, wanted):
        def matching():
            entries = json.loads(real_argocd.cli(command, "list", "-o", "json")) or []
            return [entry for entry in entries if wanted(entry)]

        return wait_until(matching, f"argocd {command} list")

    return listed


def test_the_cli_lists_our_cluster_and_its_edits_are_no_difference(run, real_argocd, target, item, listed):
    item |= {"namespaces": [new_namespace(target, "one")], "labels": {"env": "pre"}, "shard": 0, "project": "default"}
    run("cluster", **item)
    (seen,) = listed("cluster", lambda entry: entry["name"] == "pre")
    keys = ("server", "namespaces", "labels", "shard", "project")
    assert [seen[key] for key in keys] == [target.server, ["one"], {"env": "pre"}, 0, "default"]
    real_argocd.cli("cluster", "set", "pre", "--namespace", "one")
    assert not run("cluster", **item)["changed"]


@pytest.mark.parametrize("flags", [(), ("--namespace", "default")], ids=["cluster-wide", "namespaced"])
def test_we_adopt_the_cluster_that_the_cli_added(run, real_argocd, hub, target, item, flags):
    namespace = real_argocd.namespace
    real_argocd.cli("cluster", "add", "target", "--name", "pre", "--yes", *flags)
    theirs, objects = registered(hub, namespace), manager_objects(target)
    with target.audit() as log:
        run.converges(hub, "cluster", **item)
        ours = registered(hub, namespace)
        run("cluster", **item, state="absent")
    assert (ours["config"], ours.get("namespaces")) == (theirs["config"], theirs.get("namespaces"))
    assert (log.writes, manager_objects(target)) == ([], objects)
    assert run("cluster", **item)["resource"]["metadata"]["name"] == theirs["metadata"]["name"]


def test_the_cli_can_rotate_and_remove_our_cluster(run, real_argocd, hub, target, item, listed):
    # `cluster rm` takes the name for a context.
    item["name"] = "target"
    run("cluster", **item)
    first = token_of(hub, real_argocd.namespace)
    listed("cluster", lambda entry: entry["name"] == "target")
    real_argocd.cli("cluster", "rotate-auth", target.server)
    second = token_of(hub, real_argocd.namespace)
    assert second != first
    assert not run("cluster", **item)["changed"]
    assert status_with(target, second, "/api/v1/secrets") == 200
    real_argocd.cli("cluster", "rm", target.server, "--yes")
    assert hub.list("Secret", real_argocd.namespace, "argocd.argoproj.io/secret-type") == []


def test_we_adopt_the_repositories_that_the_cli_added(run, real_argocd, hub, git):
    git.commit({"README.md": "Hello"})
    git.require_auth(**LOGIN)
    prefix = git.url.rpartition("/")[0] + "/"
    flags = ("--username", LOGIN["username"], "--password", LOGIN["password"])
    real_argocd.cli("repo", "add", git.url, *flags)
    real_argocd.cli("repo", "add", git.url, "--project", "default", *flags)
    real_argocd.cli("repocreds", "add", prefix, *flags)
    each = [{"url": git.url}, {"url": git.url, "project": "default"}, {"url": prefix, "template": True}]
    options = {"namespace": real_argocd.namespace, "credentials": LOGIN, "each": each}

    def names():
        kinds = ("repository", "repo-creds")
        return [one["metadata"]["name"] for kind in kinds for one in secrets_of(hub, real_argocd.namespace, kind)]

    theirs = names()
    assert not run("repository", **options)["changed"]
    run("repository", **options, state="absent")
    assert names() == []
    run("repository", **options)
    assert names() == theirs


def test_our_keys_are_those_that_the_cli_would_write(run, real_argocd, hub, lab, namespace, tmp_path):
    host = f"127.0.0.1:{lab.free_port()}"
    certificate, key = Authority("git").issue("bot")
    private, google = ssh_key()[0], json.dumps({"type": "service_account"})
    for name, text in {"cert": certificate, "key": key, "ssh": private, "google": google}.items():
        (tmp_path / name).write_text(text)
    github = {"github_app_id": 12, "github_app_installation_id": 41250000, "github_app_private_key": key}
    cases = [
        (
            f"ssh://git@{host}/a.git",
            f"--ssh-private-key-path {tmp_path}/ssh --enable-lfs",
            {"credentials": {"ssh_private_key": private}, "enable_lfs": True},
        ),
        (
            f"https://{host}/b.git",
            f"--username bot --password s3cret-word --tls-client-cert-path {tmp_path}/cert "
            f"--tls-client-cert-key-path {tmp_path}/key",
            {"credentials": {**LOGIN, "tls_client_cert": certificate, "tls_client_key": key}},
        ),
        (f"{host}/charts", "--type helm --name charts --enable-oci", {"name": "charts", "enable_oci": True}),
        (f"https://{host}/c.git", "--insecure-skip-server-verification", {"insecure": True}),
    ]
    for url, flags, options in cases:
        theirs = next(yaml.safe_load_all(real_argocd.cli("admin", "repo", "generate-spec", url, *flags.split())))
        name = run("repository", namespace=namespace, url=url, **options)["resource"]["metadata"]["name"]
        assert (name, hub.secret(name, namespace)) == (theirs["metadata"]["name"], theirs["stringData"])

    # generate-spec leaves these out, so a template carries them.
    templates = [
        (
            f"--github-app-id 12 --github-app-installation-id 41250000 --github-app-private-key-path {tmp_path}/key",
            github,
        ),
        (f"--gcp-service-account-key-path {tmp_path}/google", {"gcp_service_account_key": google}),
    ]
    if not real_argocd.version.startswith("2."):
        azure = {"azure_client_id": "client", "azure_tenant_id": "tenant", "azure_client_secret": "s3cret-word"}
        flags = " ".join(
            f"--azure-service-principal-{key.removeprefix('azure_').replace('_', '-')} {value}"
            for key, value in azure.items()
        )
        templates += [
            (flags, azure),
            ("--bearer-token s3cret", {"bearer_token": "s3cret"}),
            ("--use-azure-workload-identity", {"azure_workload_identity": True}),
        ]
    for number, (flags, credentials) in enumerate(templates):
        url = f"https://{host}/{number}/"
        real_argocd.cli("repocreds", "add", url, *flags.split())
        result = run("repository", namespace=real_argocd.namespace, url=url, template=True, credentials=credentials)
        assert not result["changed"], result["diff"]


def test_the_cli_lists_what_we_trust(run, real_argocd, listed):
    public = ssh_key()[1]
    keys = (Path(__file__).parents[1] / "data/one-and-two.asc").read_text()
    options = {"ssh_known_hosts": f"git,[git]:2222 {public}", "tls_certs": {"git": Authority("git").pem}}
    run("trust", namespace=real_argocd.namespace, **options, gpg_keys=keys)
    listed("cert", lambda entry: entry["certType"] == "https")
    seen = {(entry["serverName"], entry["certType"]) for entry in listed("cert", bool)}
    assert seen == {("git", "ssh"), ("[git]:2222", "ssh"), ("git", "https")}
    assert {entry["keyID"] for entry in listed("gpg", bool)} == {"1F001DD2A08A1BF9", "601F86CACD12A5DC"}


@pytest.mark.parametrize("variant", ["cluster-wide", "namespaced"])
def test_the_controller_syncs_a_private_repository_to_our_cluster(run, real_argocd, target, git, item, listed, variant):
    namespace, shop = real_argocd.namespace, new_namespace(target, variant)
    plain = variant == "cluster-wide"
    item |= {} if plain else {"namespaces": [shop], "token_ttl": 3600}
    git.require_auth(**LOGIN)
    url = git.url if plain else git.url.rpartition("/")[0] + "/"
    run("repository", namespace=namespace, url=url, template=not plain, credentials=LOGIN)
    run("cluster", **item)
    application = {"namespace": namespace, "name": "shop", "repo": git.url, "path": "shop", "dest_name": "pre"}
    for version in ("1", "2"):
        config_map = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "web"},
            "data": {"version": version},
        }
        commit = git.commit({"shop/web.yaml": yaml.safe_dump(config_map)})
        run("application", **application, dest_namespace=shop, revision=commit, auto_sync=True)
        wait_until(partial(has_version, target, shop, version), "the sync")
        run("cluster", **item, rotate="always")
    if plain:
        assert listed("repo", lambda entry: entry["repo"] == git.url)[0]["connectionState"]["status"] == "Successful"
    run.fails("cluster", "at risk: shop", **item, state="absent")
