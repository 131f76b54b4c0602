"""Each role's modules, run by a user who has exactly the rules in docs/reference/rights.md."""

import base64
import json
import re

import pytest
import yaml

from lab import wait_until
from support.calls import ROOT, Runner
from support.catalog import CATALOG
from support.doctor import Patient

PAGE = (ROOT / "docs/reference/rights.md").read_text()
GRANTS = [grant for block in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL) for grant in yaml.safe_load_all(block)]
OWN_GRANTS = {
    "upstream_install": "install-upstream",
    "helm_install": "install-helm",
    "subscription_env": "configure-operator",
    "controller_rbac": "configure-rbac",
    "token": "applications-tokens",
}
MODULES = [name for name, entry in CATALOG.items() if entry.role]


def rules_of(name, kind):
    chosen = [
        grant for grant in GRANTS if (grant["metadata"]["name"], grant["kind"]) == (f"gitops-argocd-{name}", kind)
    ]
    return [rule for grant in chosen for rule in grant["rules"]]


def token_with(cluster, name, namespace):
    everywhere, here = rules_of(name, "ClusterRole"), rules_of(name, "Role")
    if not (everywhere and here and namespace):
        return cluster.token_for(everywhere) if everywhere else cluster.token_for(here, namespace)
    token = cluster.token_for(everywhere)
    user = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["sub"]
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name, "namespace": namespace}}
    cluster.create({**head, "kind": "Role", "rules": here})
    binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": user}]}
    cluster.create({**head, "kind": "RoleBinding", **binding})
    group, resource, verb = (here[0][key][0] for key in ("apiGroups", "resources", "verbs"))
    asked = {"namespace": namespace, "group": group, "resource": resource, "verb": verb}
    review = {"spec": {"user": user, "resourceAttributes": asked}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_until(lambda: cluster.api.request("POST", path, review)["status"]["allowed"], "the role")
    return token


def login(cluster, name, namespace):
    return {"host": cluster.server, "ca_cert": cluster.ca_pem, "api_key": token_with(cluster, name, namespace)}


def assert_enough(module, call):
    cluster, options, run = call.cluster, call.options, Runner({})
    options = {**options, **login(cluster, OWN_GRANTS.get(module, CATALOG[module].role), options.get("namespace"))}
    if call.target:
        options["target"] = {**options["target"], "api_key": token_with(call.target, "clusters-target", None)}
    assert "would fail" not in str(run(module, check=True, **options).get("warnings"))
    assert call.done(run(module, **options))
    for step in call.later:
        assert run(module, **{**options, **step})["changed"]


def test_the_page_has_every_role():
    assert set(re.findall(r"^## (\w+)$", PAGE, re.MULTILINE)) == {path.name for path in (ROOT / "roles").iterdir()}


@pytest.mark.parametrize(
    "module", [pytest.param(name, marks=() if CATALOG[name].is_quick else pytest.mark.full) for name in MODULES]
)
def test_the_documented_rights_are_enough(request, module):
    assert_enough(module, CATALOG[module].call(request))


@pytest.mark.full
@pytest.mark.parametrize(
    "module",
    ["extra_config", "cmd_params", "notifications", "user_rbac", "account", "trust", "backup", "export", "restore"],
)
def test_they_are_enough_under_an_operator(operated, tmp_path, module):
    entry = CATALOG[module]
    fixtures = {"hub": operated.cluster, "namespace": operated.namespace, "tmp_path": tmp_path}
    assert_enough(module, entry.build(*map(fixtures.get, entry.fixtures)))


@pytest.mark.full
def test_they_are_enough_for_all_of_the_doctors_checks(operated):
    cluster, namespace = operated.cluster, operated.namespace
    Patient(None, cluster, namespace).app()
    result = Runner({})("diagnosis_info", namespace=namespace, **login(cluster, "doctor", namespace))
    assert [entry["check"] for entry in result["skipped_checks"]] == ["Secrets in other namespaces"]
    local = {"host": cluster.server, "ca_cert": cluster.ca_pem}
    local["api_key"] = cluster.token_for(rules_of("doctor", "Role"), namespace)
    result = Runner({})("diagnosis_info", namespace=namespace, **local)
    assert result["application_count"] == 1
    assert not any("in the namespace" in entry["reason"] for entry in result["skipped_checks"])


@pytest.mark.full
def test_they_are_enough_for_the_controllers_own_grant(hub, namespace):
    rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]
    connection = login(hub, "configure-rbac", namespace)
    Runner({}).converges(hub, "controller_rbac", namespace=namespace, rules=rules, **connection)


@pytest.mark.full
def test_they_are_enough_to_uninstall_with_an_export(operated, operate):
    cluster, namespace = operated.cluster, operated.namespace
    operate("export_job", name="nightly", schedule="0 2 * * *", wait=False)
    options = {"namespace": namespace, "confirm": namespace, "keep_operator": True}
    assert not Runner({})("uninstall", **options, **login(cluster, "uninstall", namespace)).get("warnings")
    assert cluster.list("ArgoCDExport", namespace) == []
    assert cluster.get("Secret", "nightly-export", namespace)
