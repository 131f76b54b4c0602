"""Backups against the real `argocd admin export` and `import`, on namespaces in which no controller acts."""

import pytest

from support.backups import AWKWARD, application, contents, new_instance, populate

EXTRAS = ("argocd-cmd-params-cm", "argocd-gpg-keys-cm", "argocd-notifications-secret", "sso")
# The real commands stop at control characters, in their own exports too. An export writes the key '<<' as a merge.
TEXTS = [text.replace("\x85\x7f", "") for text in AWKWARD if text != "<<"]


@pytest.fixture
def target(real_argocd, hub, namespace):
    populate(hub, namespace, seed=7, applications=40, texts=TEXTS)
    name = new_instance(hub)
    yield name
    hub.api.delete("ConfigMap", "argocd-cm", name)


def exported(cluster, namespace):
    return {key: value for key, value in contents(cluster, namespace).items() if key[1] not in EXTRAS}


def test_argo_cd_imports_our_backup(run, hub, real_argocd, namespace, target, tmp_path):
    run("backup", namespace=namespace, dest=str(tmp_path / "backup.yaml"), plaintext=True)
    real_argocd.cli("admin", "import", str(tmp_path / "backup.yaml"), "--namespace", target)
    assert exported(hub, target) == exported(hub, namespace)


def test_we_restore_its_export(run, hub, real_argocd, namespace, target, tmp_path):
    hub.create(application("syncing", namespace, operation={"sync": {"prune": True}}))
    real_argocd.cli("admin", "export", "--namespace", namespace, "--out", str(tmp_path / "export.yaml"))
    run.converges(hub, "restore", namespace=target, src=str(tmp_path / "export.yaml"), plaintext=True)
    expected = exported(hub, namespace)
    expected["Application", "syncing"]["operation"] = None
    assert exported(hub, target) == expected
