"""Values that only a playbook can give: text tagged !unsafe, and !vault deep inside options."""

import json

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from support.catalog import MARK, REPO, application_spec, manifest, passwords
from support.checks import assert_hidden

BRACES = "{{ .Labels.pod }} is down"
VALUES = {"valuesObject": {"alert": "BRACES"}}


def tagged(data, **secrets):
    text = yaml.safe_dump(data).replace("BRACES", f'!unsafe "{BRACES}"')
    vault = VaultLib([("default", VaultSecret(b"unlock"))])
    for word, secret in secrets.items():
        text = text.replace(word, f"!vault {json.dumps(vault.encrypt(secret).decode())}")
    return text


@pytest.mark.parametrize("in_process", [True, pytest.param(False, marks=pytest.mark.full)])
def test_braces_and_vault_values_through_site(play, hub, namespace, tmp_path, in_process):
    (tmp_path / "vault-password").write_text("unlock")
    spec = application_spec("filed")
    spec["sources"][0]["helm"] = {"valuesObject": {"alert": BRACES}}
    (tmp_path / "filed.yaml").write_text(yaml.safe_dump(manifest("Application", "filed", spec)))
    kubeconfig = {
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": {"server": hub.server, "insecure-skip-tls-verify": True}}],
        "users": [{"name": "a", "user": {"token": "TOKEN"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    }
    source = {"repo": REPO, "path": "a", "dest_name": "in-cluster", "helm": VALUES}
    variables = {
        "argocd_in_process": in_process,
        "argocd_connection": {"kubeconfig": kubeconfig},
        "argocd_namespace": namespace,
        "argocd_repositories": [{"url": REPO, "credentials": {"username": "bot", "password": "PASSWORD"}}],
        "argocd_applications": [{"name": "single", **source}],
        "argocd_apply": {"src": ["filed.yaml"]},
        "argocd_tenants": {"application": source, "tenants": [{"name": "tenant"}]},
    }
    played = play.playbook(
        "gitops.argocd.site",
        *("-vvvv", "--diff", "--vault-password-file", "vault-password"),
        variables=tagged(variables, TOKEN=hub.token, PASSWORD=MARK),
        environment={"KUBECONFIG": "/nonexistent"},
    )
    assert_hidden(played.output, MARK, hub.token)
    assert passwords(hub, namespace) == [MARK]
    specs = [app["spec"] for app in hub.list("Application", namespace)]
    sources = [spec.get("source") or spec["sources"][0] for spec in specs]
    assert [source["helm"]["valuesObject"] for source in sources] == [{"alert": BRACES}] * 3


@pytest.mark.full
@pytest.mark.parametrize("in_process", [True, False])
def test_braces_through_rollout_wave(play, rollout_fleet, in_process):
    rollout_fleet.commit("1")
    rollout_fleet.add("a", "pre")
    wave = rollout_fleet.wave("pre", {"spec": {"info": [{"name": "alert", "value": "BRACES"}]}})
    tasks = [{"gitops.argocd.rollout_wave": wave, "register": "wave"}, {"debug": {"var": "wave"}}]
    assert BRACES in play(tagged(tasks), "--diff", variables={"argocd_in_process": in_process}).output
    assert rollout_fleet.application("a")["spec"]["info"] == [{"name": "alert", "value": BRACES}]
