"""No backup destroys another."""

import os
from concurrent.futures import ThreadPoolExecutor

import pyrage
import pytest

from support.backups import SECRET_TYPE, application, new_instance, populate, secret
from support.clusters import LOCAL

KEY = pyrage.x25519.Identity.generate()
PUBLIC = {"recipients": [str(KEY.to_public())]}


@pytest.fixture
def other(hub):
    name = new_instance(hub)
    yield name
    hub.api.delete("ConfigMap", "argocd-cm", name)


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "argocd.age"


def earlier(dest):
    return sorted(dest.parent.glob(f"{dest.name}.2*"))


def test_an_empty_instance_replaces_no_file(run, hub, namespace, other, dest):
    populate(hub, namespace)
    run("backup", namespace=namespace, dest=str(dest), **PUBLIC)
    good = dest.read_bytes()
    hub.create(secret("example-default-cluster-config", other, {SECRET_TYPE: "cluster"}, server=LOCAL))
    for check in (True, False):
        run.fails("backup", "no Applications, clusters or", namespace=other, dest=str(dest), **PUBLIC, check=check)
    assert dest.read_bytes() == good
    run.converges(hub, "backup", namespace=other, dest=f"{dest}.new", **PUBLIC)


def test_a_replaced_backup_stays_until_keep_removes_it(run, hub, namespace, dest):
    task, versions = {"namespace": namespace, "dest": str(dest), **PUBLIC}, []
    for number in range(4):
        hub.create(application(f"app-{number}", namespace))
        run.converges(hub, "backup", **task)
        versions.append(dest.read_bytes())
    assert [path.read_bytes() for path in earlier(dest)] == versions[:-1]
    assert {path.stat().st_mode & 0o777 for path in earlier(dest)} == {0o600}

    own = dest.with_name("argocd.age.before-upgrade")
    own.write_text("mine")
    hub.delete("Application", "app-0", namespace)
    assert len(run("backup", **task, keep=2, check=True)["removed"]) == 2
    result = run.converges(hub, "backup", **task, keep=2)
    assert [path.read_bytes() for path in earlier(dest)] == versions[2:]
    assert own.exists()
    assert run("restore", namespace=namespace, src=result["replaced"], identity=str(KEY))["created"] == ["app-0"]


def test_a_backup_without_a_record_is_kept(run, hub, namespace, dest):
    populate(hub, namespace)
    dest.write_bytes(b"of an earlier release")
    os.utime(dest, (1700000000, 1700000000))
    run("backup", namespace=namespace, dest=str(dest), **PUBLIC)
    assert dest.with_name("argocd.age.2023-11-14T221320Z").read_bytes() == b"of an earlier release"


@pytest.mark.parametrize("protection", [PUBLIC, {"plaintext": True}], ids=["encrypted", "plain"])
def test_two_instances_cannot_share_a_file(run, hub, namespace, other, dest, protection):
    populate(hub, namespace, seed=1)
    populate(hub, other, seed=2)

    def back_up(name):
        return run.raw("backup", namespace=name, dest=str(dest), **protection)

    with ThreadPoolExecutor() as pool:
        won, lost = sorted(pool.map(back_up, (namespace, other)), key=lambda result: "failed" in result)
    assert "its own 'dest'" in lost.get("msg", "") and won["namespace"] in lost["msg"]
    assert not back_up(won["namespace"])["changed"]
    assert earlier(dest) == []


def test_a_restored_instance_takes_the_file_over_once_it_is_whole(run, hub, namespace, other, dest):
    populate(hub, namespace)
    task = {"dest": str(dest), **PUBLIC}
    run("backup", namespace=namespace, **task)
    rules = [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["*"]},
    ]
    restore = {"namespace": other, "src": str(dest), "identity": str(KEY)}
    run.fails("restore", "Grant that right", **restore, api_key=hub.token_for(rules, other))
    run.fails("backup", "has not finished", namespace=other, **task)

    run("restore", **restore)
    assert hub.get("AppProject", "team", other)["spec"]["roles"][0]["jwtTokens"]
    assert run("backup", namespace=other, **task)["counts"]["applications"] == 3
    run.fails("backup", "another instance", namespace=namespace, **task)


def test_a_missing_folder_is_not_created(run, namespace, tmp_path):
    task = {"namespace": namespace, "dest": str(tmp_path / "volume/argocd.age"), **PUBLIC}
    run.fails("backup", f"{tmp_path}/volume does not exist", "Mount", **task)
    assert "does not exist yet" in run("backup", **task, check=True)["warnings"][0]
    assert os.listdir(tmp_path) == []
