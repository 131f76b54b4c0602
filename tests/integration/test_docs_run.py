"""Runs each page's and each plugin's examples in order, with ansible-playbook, on a lab of their own."""

import json
from contextlib import ExitStack

import pytest

from lab import manifests
from lab.instance import create_instance
from lab.operator.objects import new, owner_reference
from lab.programs import real_program
from lab.watching import follow, key_of
from support.snippets import all_snippets
from support.stage import NAMESPACE, PEERS, Stage

pytestmark = pytest.mark.full

# Pages that other tests run.
RUN_ELSEWHERE = {
    *("configure-argo-cd.md", "manage-the-operator.md", "rights.md", "status.md", "metric-gates.md"),
    *("add-or-retire-a-cluster.md", "offboard-a-person.md", "preview-a-pull-request.md"),
    *("recover-a-hub.md", "upgrade-argo-cd.md"),
}
READ_ONLY = {
    *("admin_password", "application_info", "backup", "cluster_info", "clusters", "diagnosis_info", "instance_info"),
    *("amended", "export", "ownership", "preflight", "rollout_gate", "rollout_plan", "rollout_step"),
    *("chosen_rollouts", "hosts", "in_state", "rollout_info", "rollouts.md", "status_info"),
}
CLUSTERS = [{"name": name, "target": {"context": name}, "labels": {"env": name}} for name in ("pre", "pro")]


def short(source):
    """A page goes by its file's name, and a plugin by its own."""
    return source.rpartition("/")[2].removesuffix(".py")


def snippets_by_source():
    """A section that has a scene of its own runs apart from its page."""
    found = {}
    for snippet in all_snippets():
        name = short(snippet.source)
        section = f"{name}#{snippet.heading}"
        if name not in RUN_ELSEWHERE:
            found.setdefault(section if section in SCENES else name, []).append(snippet)
    return found


def application(name, repo, path, **spec):
    source, destination = {"repoURL": repo, "path": path}, {"name": "in-cluster", "namespace": "default"}
    spec = {"project": "default", "source": source, "destination": destination, **spec}
    return new("argoproj.io/v1alpha1/Application", name, NAMESPACE, spec=spec)


def red_hat_instance(stage):
    stage.own_openshift()
    stage.run("subscription", channel="gitops-1.20")
    stage.run("instance")


def community_instance(stage):
    stage.own_openshift()
    stage.run("subscription", flavor="community")
    namespace = stage.run("instance")["namespace"]
    api = stage.hub.api
    shop = application("shop", stage.git.url, "shop")
    api.create({**shop, "metadata": {**shop["metadata"], "namespace": namespace}})

    def schedule(event, export):
        """The stand-in for the operator handles no exports."""
        if event == "ADDED":
            namespace, name = key_of(export)
            pod = {"restartPolicy": "Never", "containers": [{"name": "export", "image": "export"}]}
            spec = {"schedule": export["spec"]["schedule"], "jobTemplate": {"spec": {"template": {"spec": pod}}}}
            owners = {"ownerReferences": [owner_reference(export)]}
            api.create(new("batch/v1/CronJob", name, namespace, spec=spec, metadata=owners))

    if not real_program("LAB_OPERATOR"):
        follow(stage.hub, api.path("ArgoCDExport"), schedule)


def routes(stage):
    stage.own_hub("openshift")


def registered_clusters(stage):
    stage.run("cluster", each=CLUSTERS)


def a_smoke_test(stage):
    stage.write({"smoke.yml": "- ansible.builtin.ping:\n"})


def a_wave_at_its_gate(stage):
    stage.variables["argocd_wave"] = {"name": "canary", "clusters": ["pre"]}
    stage.theatre.mirror.files["/shop/pre"] = "ok"


def clusters_to_register(stage):
    stage.variables["argocd_clusters"] = CLUSTERS


def a_third_cluster(stage):
    stage.clusters["shop"] = stage.theatre.lab.cluster("shop")
    for name in ("shop", "payments"):
        stage.clusters["shop"].api.create(new("v1/Namespace", name))


def a_synced_shop(stage):
    shop = {"name": "shop", "repo": stage.git.url, "path": "shop", "labels": {"team": "shop", "env": "pro"}}
    stage.run("application", **shop, dest_name="in-cluster", dest_namespace="default")
    stage.run("application_sync", name="shop")


def a_shop_on_each_cluster(stage):
    shop = {"repo": stage.git.url, "path": "shop", "dest_namespace": "default", "labels": {"product": "shop"}}
    stage.run("application", **shop, each=[{"name": f"{name}-shop", "dest_name": name} for name in ("pre", "pro")])


def a_second_release(stage):
    stage.git.commit(manifests("shop", version="2"))
    stage.run("application_sync", name="shop")


def two_releases(stage):
    builds = {"name": "${cluster.name}-builds", "repo": stage.git.url, "path": "builds/overlays/${cluster.name}"}
    waves = [{"name": "canary", "clusters": ["pre"]}, {"name": "production", "clusters": ["pro"]}]
    for revision in ("v1.4.0", "main"):
        applications = [{**builds, "revision": revision, "dest_namespace": "openshift-config"}]
        stage.fleet = {"argocd_rollout": {"name": "builds", "applications": applications, "waves": waves}}
        stage.shell("ansible-playbook gitops.argocd.rollout -e @fleet.yml")
        stage.git.commit(manifests("builds/overlays/pre", version=revision))


def a_server(stage):
    stage.variables["argocd_api"] = stage.theatre.argocd.publish()


def a_signing_key(stage):
    stage.hub.patch("Secret", "argocd-secret", NAMESPACE, {"stringData": {"server.secretkey": "k3y"}})


def a_new_commit_and_a_root(stage):
    child = application("child", stage.git.url, "children")
    files = {"apps/child.json": json.dumps(child), **manifests("children", name="child")}
    stage.variables["pushed_commit"] = stage.git.commit({**files, **manifests("shop", version="2")})
    stage.hub.create(application("root", stage.git.url, "apps"))


def manifest_files(stage):
    project = new("argoproj.io/v1alpha1/AppProject", "shop", spec={"sourceRepos": ["*"]})
    files = {
        "apps/shop.yaml": application("shop", stage.git.url, "shop"),
        "apps/more/monitoring.yaml": application("monitoring", stage.git.url, "monitoring"),
        "projects/shop.yaml": project,
    }
    stage.write({name: json.dumps(content) for name, content in files.items()})


def a_values_file(stage):
    stage.write({"files/argocd-values.yaml": "server: {replicas: 2}\n"})


def a_backup_folder(stage):
    (stage.folder / "backups").mkdir()


def backups_of_a_lost_application(stage):
    stage.clusters["hub"] = stage.theatre.lab.cluster("own", ["argocd"])
    create_instance(stage.hub, NAMESPACE)
    stage.hub.create(application("shop", stage.git.url, "shop"))
    stage.run("backup", dest=f"{stage.folder}/backups/argocd.age", recipients=stage.variables["backup_public_keys"])
    stage.run("backup", dest=f"{stage.folder}/backups/export.yaml", plaintext=True)
    stage.hub.delete("Application", "shop", NAMESPACE)
    create_instance(stage.hub, "gitops")


def kubernetes_core(stage):
    if not (PEERS / "ansible_collections/kubernetes/core").is_dir():
        pytest.skip("needs kubernetes.core: make .cache/peers/.done")


# What a page or plugin takes for granted, beyond a running instance.
SCENES = {
    "README.md": [Stage.own_openshift],
    "connections.md": [clusters_to_register],
    "deletion.md": [registered_clusters],
    "deploy-applications.md": [registered_clusters, manifest_files],
    "freeze.md": [a_synced_shop, a_second_release],
    "getting-started-kubernetes.md": [Stage.own_hub],
    "getting-started-openshift.md": [Stage.own_openshift],
    "grant-access.md": [red_hat_instance, a_signing_key],
    "install-argo-cd.md#From the manifests": [Stage.own_hub],
    "install-argo-cd.md#With Helm": [Stage.own_hub],
    "install-argo-cd.md#Remove it": [red_hat_instance],
    "migrate.md": [kubernetes_core],
    "release.md": [registered_clusters],
    "release.md#Release Applications that you already have": [registered_clusters, a_shop_on_each_cluster],
    "rollouts.md": [a_wave_at_its_gate],
    "admin_password": [red_hat_instance],
    "application_info": [a_synced_shop],
    "application_sync": [a_synced_shop, a_new_commit_and_a_root],
    "applicationset": [registered_clusters],
    "apply": [manifest_files],
    "backup": [a_backup_folder],
    "chart_settings": [Stage.own_hub],
    "cluster": [a_third_cluster],
    "cluster_info": [registered_clusters],
    "clusters": [registered_clusters],
    "controller_rbac": [red_hat_instance, registered_clusters],
    "diagnosis_info": [a_synced_shop],
    "export_job": [community_instance],
    "extra_config": [red_hat_instance],
    "helm_install": [Stage.own_hub, a_values_file],
    "instance": [red_hat_instance],
    "preview_info": [a_synced_shop, a_server],
    "restore": [a_backup_folder, backups_of_a_lost_application],
    "rollback": [registered_clusters, two_releases],
    "rollout_gate": [a_smoke_test],
    "rollout_info": [registered_clusters, two_releases],
    "rollout_plan": [registered_clusters],
    "rollout_step": [registered_clusters],
    "rollout_wave": [registered_clusters],
    "status_info": [a_synced_shop],
    "subscription": [Stage.own_openshift],
    "subscription_env": [red_hat_instance],
    "token": [a_signing_key],
    "uninstall": [red_hat_instance],
    "upstream_install": [routes],
}
SOURCES = snippets_by_source()


@pytest.mark.parametrize("source", SOURCES)
def test_the_examples_run(source, stage):
    for prepare in SCENES.get(source, []):
        prepare(stage)
    with ExitStack() as stack:
        logs = [stack.enter_context(cluster.audit()) for cluster in stage.clusters.values()]
        for snippet in SOURCES[source]:
            assert stage.perform(snippet) > 0, f"{snippet} did nothing"
    writes = [write for log in logs for write in log.writes]
    assert bool(writes) != (source in READ_ONLY), writes
