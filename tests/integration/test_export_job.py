from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import wait_until
from support.checks import assert_hidden

MODULE = "export_job"
AWS = {"bucket": "exports", "region": "eu-west-1", "access_key_id": "made-up-id", "secret_access_key": "made-up-secret"}
JOB = {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "export", "image": "export"}]}}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
TIME = "2024-01-31T12:30:00Z"


class Export:
    """Plays the Job controller, and the operator's part unless the real one runs."""

    def __init__(self, operated):
        self.cluster, self.namespace, self.real = operated.cluster, operated.namespace, operated.real
        self.task = {**operated.options, "name": "nightly"}

    def get(self, kind, name="nightly"):
        return self.cluster.api.get(kind, name, self.namespace)

    def child(self, api_version, kind, spec, owner_kind="ArgoCDExport", name="nightly"):
        owner = wait_until(lambda: self.get(owner_kind), f"the {owner_kind}")
        if not self.real or owner_kind != "ArgoCDExport":
            reference = {"apiVersion": owner["apiVersion"], "kind": owner_kind, "name": "nightly"}
            references = [{**reference, "uid": owner["metadata"]["uid"]}]
            metadata = {"name": name, "namespace": self.namespace, "ownerReferences": references}
            self.cluster.api.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
        return wait_until(lambda: self.get(kind, name), f"the {kind}")

    def end_job(self, *, succeeds, name="nightly"):
        status = {"startTime": TIME, "succeeded": 1}
        if not succeeds:
            cause = {"status": "True", "reason": "BackoffLimitExceeded", "message": "Too many failures"}
            status = {
                "startTime": TIME,
                "conditions": [{"type": kind, **cause} for kind in ("FailureTarget", "Failed")],
            }
        self.cluster.api.patch("Job", name, self.namespace, {"status": status}, "status")


@pytest.fixture
def export(operated):
    return Export(operated)


def test_one_export_that_fails_and_is_run_again(run, export):
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(run.fails, MODULE, "Job", "Too many failures", **export.task, wait_timeout=120)
        export.child("v1", "PersistentVolumeClaim", CLAIM)
        export.child("batch/v1", "Job", JOB)
        export.end_job(succeeds=False)
        task.result()
        first = export.get("ArgoCDExport")
        assert first["spec"] == {"argocd": "example", "storage": {"backend": "local"}}
        key = export.cluster.secret("nightly-export", export.namespace)["backup.key"]

        task = pool.submit(run, MODULE, **export.task, wait_timeout=120)
        wait_until(
            lambda: (export.get("ArgoCDExport") or first)["metadata"]["uid"] != first["metadata"]["uid"], "a retry"
        )
        export.child("batch/v1", "Job", JOB)
        export.end_job(succeeds=True)
        assert task.result()["changed"]
    assert not run(MODULE, **export.task)["changed"]

    # As if the operator had made the Secret.
    current = export.get("ArgoCDExport")
    owner = {"apiVersion": current["apiVersion"], "kind": "ArgoCDExport", "name": "nightly"}
    owned = {"metadata": {"ownerReferences": [{**owner, "uid": current["metadata"]["uid"]}]}}
    export.cluster.patch("Secret", "nightly-export", export.namespace, owned)
    run.converges(export.cluster, MODULE, **export.task, state="absent")
    assert export.get("ArgoCDExport") is None and export.get("Job") is None
    for kept in (export.get("Secret", "nightly-export"), export.get("PersistentVolumeClaim")):
        assert not {"ownerReferences", "deletionTimestamp"} & kept["metadata"].keys()
    assert export.cluster.secret("nightly-export", export.namespace) == {"backup.key": key}


def test_a_schedule_and_each_cloud(run, export):
    task = {**export.task, "schedule": "0 2 * * *", "backup_key": "made-up-backup-key"}
    run.fails(MODULE, "would overwrite any earlier export", **task, storage={**AWS, "backend": "aws"}, wait=False)
    task["overwrite"] = True
    run.fails(MODULE, "'storage.region'", **task, storage={**AWS, "backend": "aws", "region": None})
    result = run.converges(export.cluster, MODULE, **task, storage={**AWS, "backend": "aws"}, wait=False)
    assert_hidden(result, "made-up-backup-key", "made-up-id", "made-up-secret")
    export.child("batch/v1", "CronJob", {"schedule": "0 2 * * *", "jobTemplate": {"spec": JOB}})
    export.child("batch/v1", "Job", JOB, owner_kind="CronJob", name="nightly-1")
    export.end_job(succeeds=False, name="nightly-1")
    again = run(MODULE, **task, storage={"backend": "aws"})
    assert not again["changed"] and "nightly-1, failed" in again["warnings"][-1]
    run.fails(MODULE, "another backup key", **{**task, "backup_key": "another-key"}, storage={"backend": "aws"})

    old = export.get("CronJob")["metadata"]["uid"]
    azure = {"container": "c", "storage_account": "s", "service_id": "i", "service_cert": "pem", "tenant_id": "t"}
    run.converges(export.cluster, MODULE, **task, storage={"backend": "azure", **azure}, wait=False)
    assert (export.get("CronJob") or {"metadata": {}})["metadata"].get("uid") != old
    gcp = {"backend": "gcp", "bucket": "b", "project_id": "p", "service_account_key": '{"type": "made-up"}'}
    run(MODULE, **task, storage=gcp, wait=False)
    assert export.get("ArgoCDExport")["spec"]["storage"] == {"backend": "gcp"}
    assert export.cluster.secret("nightly-export", export.namespace) == {
        "backup.key": "made-up-backup-key",
        "aws.bucket.name": "exports",
        "aws.bucket.region": "eu-west-1",
        "aws.access.key.id": "made-up-id",
        "aws.secret.access.key": "made-up-secret",
        "azure.container.name": "c",
        "azure.storage.account": "s",
        "azure.service.id": "i",
        "azure.service.cert": "pem",
        "azure.tenant.id": "t",
        "gcp.bucket.name": "b",
        "gcp.project.id": "p",
        "gcp.key.file": '{"type": "made-up"}',
    }


def test_without_the_community_operator(run, namespace):
    run.fails(MODULE, "gitops.argocd.backup", namespace=namespace, name="nightly")
    predicted = run(MODULE, namespace=namespace, name="nightly", check=True)
    assert predicted["changed"] and "earlier step" in predicted["warnings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": "0 25 * * *"}, "not a cron schedule"),
        ({"schedule": "nightly"}, "not a cron schedule"),
        ({"storage": {"bucket": "exports"}}, "'storage.bucket' is not for the backend 'local'"),
        ({"storage": {"backend": "AWS"}}, "Did you mean 'aws'?"),
        ({"name": "x" * 53}, "52 characters"),
    ],
)
def test_bad_options(offline, options, message):
    offline.fails(MODULE, message, **{"name": "nightly", **options})
