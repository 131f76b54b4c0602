"""examples/fleet.yml and examples/app-of-apps."""

import pytest

from lab import Lab, wait_until
from lab.fleet import Fleet
from support.calls import Player
from support.checks import assert_hidden
from support.examples import EXAMPLES, GIT_TOKEN, files_in, for_the_lab, state_of

VAULT = ("-e", f"vault_git_token={GIT_TOKEN}")
HEALTHY = ("Synced", "Healthy")


def test_app_of_apps(play, run, hub, argocd, git):
    folder, namespace = EXAMPLES / "app-of-apps", argocd.namespace
    git.commit(files_in(folder / "config", git))
    git.require_auth("bot", GIT_TOKEN)
    (play.folder / "bootstrap.yml").write_text(for_the_lab(folder / "bootstrap.yml", git))

    played = play.playbook("bootstrap.yml", "--diff", "-e", f"argocd_namespace={namespace}", *VAULT)
    assert_hidden(played.output, GIT_TOKEN)
    assert [state_of(hub, name, namespace) for name in ("root", "limits", "network")] == [HEALTHY] * 3
    assert hub.get("LimitRange", "defaults", "team-a")["spec"]["limits"][0]["default"] == {"memory": "512Mi"}
    assert hub.get("NetworkPolicy", "same-namespace", "team-a")["spec"]["policyTypes"] == ["Ingress"]

    git.commit({"apps/network.yaml": None, "apps/project.yaml": None})
    run("application_sync", namespace=namespace, name="root", action="refresh")
    wait_until(lambda: not hub.get("Application", "network", namespace), "the child to be pruned")
    assert hub.get("NetworkPolicy", "same-namespace", "team-a")
    assert hub.get("AppProject", "platform", namespace)


@pytest.mark.full
def test_the_main_job(tmp_path):
    with Lab() as lab:
        fleet = Fleet(lab)
        for spoke in fleet.spokes:
            spoke.load_crds("openshift")
        git = lab.git.repository()
        git.commit(files_in(EXAMPLES / "openshift/config", git))
        git.tag("v1.4.0")
        git.require_auth("bot", GIT_TOKEN)
        play = Player(tmp_path, {"KUBECONFIG": str(lab.kubeconfig)})
        variables = for_the_lab(EXAMPLES / "fleet.yml", git)

        play.playbook("gitops.argocd.site", *VAULT, variables=variables)
        for spoke, memory in zip(fleet.spokes, ("2Gi", "8Gi"), strict=True):
            assert spoke.get("Build", "cluster")["spec"]["buildDefaults"]["resources"]["limits"] == {"memory": memory}
            assert state_of(fleet.hub, f"{spoke.name}-builds", "openshift-gitops") == HEALTHY
        settings = fleet.hub.get("ConfigMap", "argocd-cm", "openshift-gitops")["data"]
        assert settings["application.instanceLabelKey"] == "argocd.argoproj.io/instance"
        assert play.playbook("gitops.argocd.site", *VAULT, variables=variables).count("changed") == 0
