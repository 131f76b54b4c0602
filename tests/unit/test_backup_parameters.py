import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._features.backup.translation import as_fields

SECTIONS = {
    "argocd-application-controller": "controller",
    "argocd-server": "server",
    "argocd-repo-server": "repo",
    "argocd-applicationset-controller": "applicationSet",
    "argocd-notifications-controller": "notifications",
}


def test_parameters_become_fields_and_variables():
    parameters = {
        "application.namespaces": "a, b-*",
        "controller.status.processors": "50",
        "controller.diff.server.side": "true",
        "controller.repo.server.plaintext": "true",
        "log.format.timestamp": "x",
    }
    own = {"name": "OWN", "value": "1"}
    added = {"name": "ARGOCD_APPLICATION_CONTROLLER_SERVER_SIDE_DIFF", "value": "true"}
    fields, lost = as_fields(parameters, {"controller": {"env": [own]}})
    assert fields == {
        "sourceNamespaces": ["a", "b-*"],
        "controller": {"processors": {"status": 50}, "env": [own, added]},
    }
    assert lost == ["log.format.timestamp"]


def test_each_variable_is_the_one_in_upstreams_manifests(shared):
    text = (shared / "manifests/argo-cd-v3.5.1/namespace-install.yaml").read_text()
    ours, theirs = {}, {}
    for obj in yaml.safe_load_all(text):
        if obj["kind"] in ("Deployment", "StatefulSet") and (section := SECTIONS.get(obj["metadata"]["name"])):
            for entry in obj["spec"]["template"]["spec"]["containers"][0]["env"]:
                source = entry.get("valueFrom", {}).get("configMapKeyRef", {})
                if source.get("name") == "argocd-cmd-params-cm":
                    for made in as_fields({source["key"]: "1"}, {})[0].get(section, {}).get("env", []):
                        ours[section, source["key"]], theirs[section, source["key"]] = made["name"], entry["name"]
    assert len(ours) > 100
    assert ours == theirs
