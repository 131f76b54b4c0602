"""Public Subscription and ArgoCD files, through the modules."""

import csv

import pytest
import yaml

from lab.crd_files import upstream_folder
from lab.values import at


def documents(shared, kind):
    with (shared / "corpus/verdicts.tsv").open() as verdicts:
        paths = [row["path"] for row in csv.DictReader(verdicts, delimiter="\t") if row["kind"] == kind]
    assert paths
    return [next(yaml.safe_load_all((shared / "corpus" / path).read_text())) for path in paths]


@pytest.mark.full
def test_subscriptions(shared, olm, operate):
    for manifest in documents(shared, "Subscription"):
        olm.reset()
        spec = manifest["spec"]
        options = {
            "operator_namespace": manifest["metadata"]["namespace"],
            "channel": spec["channel"],
            "approval": spec["installPlanApproval"],
            "source": spec["source"],
            "source_namespace": spec["sourceNamespace"],
            "env": {entry["name"]: entry["value"] for entry in at(spec, "config.env", [])},
        }
        if spec["channel"] == "stable":
            operate.fails("subscription", "no channel 'stable'", "latest", **options)
            spec["channel"] = options["channel"] = "latest"
        operate.converges(olm.cluster, "subscription", **options)
        assert olm.cluster.get("Subscription", spec["name"], options["operator_namespace"])["spec"] == spec


@pytest.mark.full
def test_instances(shared, community, operate):
    if upstream_folder() is None:
        pytest.skip("needs the upstream CRDs")
    for number, manifest in enumerate(documents(shared, "ArgoCD")):
        spec = manifest["spec"]
        options = {"namespace": f"corpus-{number}", "name": manifest["metadata"]["name"], "spec": spec}
        if "resourceCustomizations" in spec:
            message = operate.fails("instance", "'resource.customizations' of spec.extraConfig", **options)["msg"]
            spec["extraConfig"] = {"resource.customizations": spec.pop("resourceCustomizations")}
            if spec["dex"].get("openShiftOAuth"):
                assert "spec.sso.dex" in message
                spec["sso"] = {"provider": "dex", "dex": spec.pop("dex")}
        result = operate.converges(community.cluster, "instance", **options)
        assert ("spec.grafana" in str(result.get("warnings"))) == ("grafana" in spec)
        stored = community.cluster.get("ArgoCD", options["name"], options["namespace"])
        assert stored["spec"]["controller"]["resources"] == spec["controller"]["resources"]
        assert stored["status"]["phase"] == "Available"
        community.remove_instance(options["namespace"])
