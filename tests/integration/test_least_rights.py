"""Each role's modules, run by a user who has exactly the rules in docs/rights.md."""

import base64
import json
import re

import pytest
import yaml

from lab import wait_until
from support.calls import ROOT, Runner
from support.catalog import CATALOG

PAGE = (ROOT / "docs/rights.md").read_text()
GRANTS = [grant for block in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL) for grant in yaml.safe_load_all(block)]
OWN_GRANTS = {
    "upstream_install": "install-upstream",
    "subscription_env": "configure-operator",
    "controller_rbac": "configure-rbac",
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
    asked = {"namespace": namespace, "resource": "secrets", "verb": "get"}
    review = {"spec": {"user": user, "resourceAttributes": asked}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_until(lambda: cluster.api.request("POST", path, review)["status"]["allowed"], "the role")
    return token


def assert_enough(module, call):
    cluster, options, run = call.cluster, call.options, Runner({})
    token = token_with(cluster, OWN_GRANTS.get(module, CATALOG[module].role), options.get("namespace"))
    options = {**options, "host": cluster.server, "ca_cert": cluster.ca_pem, "api_key": token}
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
@pytest.mark.parametrize("module", ["extra_config", "user_rbac", "account", "trust", "backup", "restore"])
def test_they_are_enough_under_an_operator(operated, tmp_path, module):
    entry = CATALOG[module]
    fixtures = {"hub": operated.cluster, "namespace": operated.namespace, "tmp_path": tmp_path}
    assert_enough(module, entry.build(*map(fixtures.get, entry.fixtures)))
