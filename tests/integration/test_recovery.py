"""Follows the recovery procedure of docs/guides/recover-a-hub.md, with the roles and playbooks."""

import re

import pyrage
import pytest
import yaml

from support.backups import GIT_PASSWORD, contents, populate
from support.checks import assert_hidden
from support.manifests import as_yaml, labelled, release
from support.recipes import sections


@pytest.mark.full
def test_the_documented_recovery(run, play, shared_olm, upstream, tmp_path):
    blocks = sections("guides/recover-a-hub.md")
    (_, before), (_, backing_up) = blocks["1. Back up every night"]
    (_, after), (_, restoring) = blocks["2. Restore after a loss"]
    backup, *recovery = re.findall(r"^ansible-playbook (\S+) -e @fleet.yml$", backing_up + restoring, re.MULTILINE)
    variables = yaml.safe_load(before + after)

    cluster, namespace, key = shared_olm.cluster, upstream["namespace"], pyrage.x25519.Identity.generate()
    maps = [labelled("v1", "ConfigMap", f"argocd-{name}-cm") for name in ("cmd-params", "gpg-keys")]
    (tmp_path / "install.yaml").write_text(as_yaml([*release(namespaced=True), *maps]))
    variables["argocd_install"]["src"] = str(tmp_path / "install.yaml")
    variables.update(
        argocd_namespace=namespace,
        argocd_connection={"context": cluster.name},
        argocd_uninstall={"confirm": namespace, "cascade": False, "keep_operator": True},
        backup_folder=str(tmp_path),
        backup_public_key=str(key.to_public()),
        vault_backup_key=str(key),
    )
    run("upstream_install", context=cluster.name, namespace=namespace, src=str(tmp_path / "install.yaml"), wait=False)
    populate(cluster, namespace)
    original = contents(cluster, namespace)

    steps = [backup, "gitops.argocd.uninstall", *recovery]
    (tmp_path / "steps.yml").write_text(yaml.safe_dump([{"import_playbook": name} for name in steps]))
    played = play.playbook("steps.yml", "-vvvv", "--diff", variables=variables)
    assert played.count("changed") == len(steps) == 4
    assert contents(cluster, namespace) == original
    assert_hidden(played.output, str(key), GIT_PASSWORD)

    assert play.playbook(recovery[-1], variables={**variables, "argocd_in_process": False}).count("changed") == 0
