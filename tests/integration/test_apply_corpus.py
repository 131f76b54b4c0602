"""Public manifests, stored by `apply` and by kubectl, and compared."""

import csv
import json
import subprocess

import pytest

from lab.programs import ROOT

KINDS = ("Application", "AppProject", "ApplicationSet")
BOOKKEEPING = ("gitops.argocd/fields", "kubectl.kubernetes.io/last-applied-configuration")


def essence(obj):
    metadata = obj["metadata"]
    annotations = {key: value for key, value in metadata.get("annotations", {}).items() if key not in BOOKKEEPING}
    return obj["spec"], annotations, metadata.get("labels") or {}, metadata.get("finalizers") or []


def kubectl_would_store(cluster, namespace, paths):
    """By a dry run on the server, which returns each object as it would be stored."""
    command = [ROOT / ".cache/programs/bin/kubectl", "--kubeconfig", cluster.own_kubeconfig(namespace), "apply"]
    options = ["--cache-dir", cluster.folder / "kubectl", "--dry-run=server", "--validate=strict", "--output=json"]
    done = subprocess.run([*command, *options, *(f"--filename={path}" for path in paths)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["items"]


@pytest.fixture
def corpus(shared, hub):
    schema = hub.get("CustomResourceDefinition", "applications.argoproj.io")
    if "tagPrefix" not in json.dumps(schema):
        pytest.skip("needs the CRDs of Argo CD 3.5")
    with (shared / "corpus/verdicts.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] in KINDS]
    return {shared / "corpus" / row["path"]: row["verdict"] for row in rows}


@pytest.fixture
def usual_instances(hub):
    """The namespaces that the manifests name."""
    names = ("argocd", "openshift-gitops")
    for name in names:
        hub.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        hub.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm", "namespace": name}})
    yield
    for name in names:
        hub.delete("ConfigMap", "argocd-cm", name)


def test_the_corpus_is_stored_as_kubectl_stores_it(run, hub, namespace, corpus, usual_instances):
    accepted = [path for path, verdict in corpus.items() if verdict == "ok"]
    hub.delete("AppProject", "default", namespace)
    expected = iter(kubectl_would_store(hub, namespace, accepted))

    for path in accepted:
        task = {"namespace": namespace, "src": str(path)}
        created = run("apply", **task)["created"]
        assert created, path
        assert not run("apply", **task)["changed"], path
        for wanted in [next(expected) for _name in created]:
            address = (wanted["kind"], wanted["metadata"]["name"], wanted["metadata"]["namespace"])
            assert essence(hub.get(*address)) == essence(wanted), path
            hub.patch(*address, {"metadata": {"finalizers": None}})
            hub.delete(*address)
    assert next(expected, None) is None


def test_what_the_schema_refuses_is_refused(run, namespace, corpus):
    refused = {path: verdict for path, verdict in corpus.items() if verdict != "ok"}
    assert refused
    for path, verdict in refused.items():
        field = verdict.split(": ")[-2].rpartition(".")[2]
        run.fails("apply", path.name, field, namespace=namespace, src=str(path))
