import hashlib
import os
import stat

import pyrage
import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from support.backups import GIT_PASSWORD, application, populate, secret
from support.checks import assert_hidden

KEY = pyrage.x25519.Identity.generate()
PUBLIC = str(KEY.to_public())


@pytest.fixture
def dest(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "argocd"


@pytest.fixture
def task(hub, namespace, dest):
    populate(hub, namespace)
    return {"namespace": namespace, "dest": str(dest)}


def test_a_plaintext_backup(run, hub, namespace, task, dest):
    hub.create(secret("unrelated", namespace, {}, key="not-argocds"))
    assert run("backup", **task, plaintext=True, check=True)["changed"]
    assert os.listdir(dest.parent) == []
    result = run.converges(hub, "backup", **task, plaintext=True)
    assert result["counts"] == {
        "configmaps": 6,
        "secrets": 5,
        "appprojects": 2,
        "applications": 3,
        "applicationsets": 1,
    }
    assert stat.S_IMODE(dest.stat().st_mode) == 0o600
    assert_hidden(result, GIT_PASSWORD)

    names = [document["metadata"]["name"] for document in yaml.safe_load_all(dest.read_text()) if document]
    maps = ["argocd-cm", "argocd-rbac-cm", "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm"]
    assert names == [*maps, "argocd-secret", "pro", "repo", "default", "team", "app-0", "app-1", "app-2", "fleet"]
    assert "unrelated" not in dest.read_text()

    hub.patch("Application", "app-0", namespace, {"status": {"reconciledAt": "2030-01-01T00:00:00Z"}})
    assert not run("backup", **task, plaintext=True)["changed"]
    dest.chmod(0o644)
    run.converges(hub, "backup", **task, plaintext=True)
    assert stat.S_IMODE(dest.stat().st_mode) == 0o600
    hub.delete("Application", "app-0", namespace)
    assert run("backup", **task, plaintext=True)["counts"]["applications"] == 2
    assert "app-0" not in dest.read_text()


def test_public_keys(run, task, dest, tmp_path):
    ssh_key = Ed25519PrivateKey.generate()
    ssh_public = ssh_key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    recipients = [f" {PUBLIC}\r\n", f"{ssh_public.decode()} ops@example.com"]
    run("backup", **task, recipients=recipients)
    run("backup", **{**task, "dest": str(tmp_path / "plain")}, plaintext=True)
    assert pyrage.decrypt(dest.read_bytes(), [KEY]) == (tmp_path / "plain").read_bytes()
    assert not run("backup", **task, recipients=recipients)["changed"]

    form = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    identity = ssh_key.private_bytes(*form).decode()
    assert not run("restore", namespace=task["namespace"], src=str(dest), identity=identity)["changed"]

    assert run("backup", **task, recipients=[PUBLIC])["changed"]
    with dest.open("r+b") as file:
        file.truncate(500)
    assert run("backup", **task, recipients=[PUBLIC])["changed"]
    assert pyrage.decrypt(dest.read_bytes(), [KEY])


def test_a_passphrase(run, task, dest):
    result = run("backup", **task, passphrase="made-up-passphrase")
    assert result["changed"]
    assert dest.read_bytes().startswith(b"age-encryption.org/v1\n-> scrypt ")
    assert not run("backup", **task, passphrase="made-up-passphrase")["changed"]
    assert_hidden(result, "made-up-passphrase")


def test_a_failed_backup_leaves_the_last_one(run, hub, namespace, task, dest, monkeypatch):
    run("backup", **task, plaintext=True)
    last = dest.read_bytes()
    hub.delete("Application", "app-0", namespace)
    run.fails("backup", "has no Argo CD instance", **{**task, "namespace": "default"}, plaintext=True)
    rules = [{"apiGroups": ["", "apps", "argoproj.io"], "verbs": ["get", "list"]}]
    rules[0]["resources"] = ["configmaps", "argocds", "applications", "applicationsets", "appprojects"]
    rules[0]["resources"] += ["deployments", "statefulsets"]
    run.fails("backup", "list secrets", **task, plaintext=True, api_key=hub.token_for(rules, namespace))

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    run.fails("backup", "No space left", **task, recipients=[PUBLIC])
    assert dest.read_bytes() == last
    assert sorted(os.listdir(dest.parent)) == [f".{dest.name}.json", dest.name]
    run.fails("backup", "not an ordinary file", **{**task, "dest": str(dest.parent)}, plaintext=True)


def test_applications_in_other_namespaces(run, hub, namespace, task, dest):
    team, other = f"{namespace}-team", f"{namespace}-other"
    for name in (team, other):
        hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        hub.create(application("outside", name))
    hub.create(application("foreign", team, status={"controllerNamespace": "another"}))
    hub.patch(
        "ConfigMap", "argocd-cmd-params-cm", namespace, {"data": {"application.namespaces": f"x, {namespace}-t*"}}
    )
    assert run("backup", **task, plaintext=True)["counts"]["applications"] == 4

    hub.delete("Application", "outside", team)
    assert run("restore", namespace=namespace, src=str(dest), plaintext=True)["created"] == ["outside"]
    assert hub.get("Application", "outside", team)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one of"),
        ({"plaintext": True, "passphrase": "made-up"}, "exactly one of"),
        ({"plaintext": True, "keep": -1}, "cannot be negative"),
        ({"passphrase": " "}, "'passphrase' is empty"),
        ({"recipients": []}, "'recipients' is empty"),
        ({"recipients": [PUBLIC[:-1]]}, "not a whole public key"),
        ({"recipients": [PUBLIC, str(KEY)]}, "Item 2 of 'recipients' is a private key"),
    ],
    ids=["none", "two", "keep", "blank", "no-keys", "cut-key", "private-key"],
)
def test_bad_options(offline, dest, options, message):
    assert_hidden(offline.fails("backup", message, dest=str(dest), **options), str(KEY))


def test_a_namespace_pattern_that_only_argocd_can_read(run, hub, namespace, dest):
    team = f"{namespace}-team"
    hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}})
    hub.create(application("own", team, status={"controllerNamespace": namespace}))
    hub.create(application("unclaimed", team))
    parameters = {"application.namespaces": rf"/^{namespace}-\p{{L}}+$/"}
    hub.patch("ConfigMap", "argocd-cmd-params-cm", namespace, {"data": parameters})
    assert run("backup", namespace=namespace, dest=str(dest), plaintext=True)["counts"].get("applications") == 1
    assert '"own"' in dest.read_text()


def test_the_admin_secret_of_an_instance_with_a_long_name(patient, dest):
    cluster, namespace, name = patient.hub, patient.namespace, "an-instance-whose-name-the-operator-shortens"
    metadata = {"name": name, "namespace": namespace}
    cluster.create({"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD", "metadata": metadata, "spec": {}})
    shortened = f"{name[:29]}-{hashlib.sha1(name.encode()).hexdigest()[:7]}-cluster"
    cluster.create(secret(shortened, namespace, {}, **{"admin.password": "value"}))
    patient.run("backup", context=cluster.name, namespace=namespace, dest=str(dest), plaintext=True)
    assert f'"{shortened}"' in dest.read_text()
