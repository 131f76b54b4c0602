"""Waves for Applications that something else writes."""

import pytest
import yaml

from lab import manifests, wait_until
from support.fleet import QUOTA, SNAPSHOT
from support.freezes import killed
from support.rolling import outcomes, release, roll


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def test_a_sets_new_revision_goes_through_the_waves_and_a_bad_one_is_reverted(run, hub, fleet):
    first = fleet.commit("1")
    fleet.git.tag("v1.0.0")
    fleet.generate("v1.0.0")
    rollout = fleet.existing(on_failure="revert")
    result = release(run, rollout)
    assert outcomes(result) == {"a-web": ("released", "v1.0.0"), "b-web": ("released", "v1.0.0")}
    assert fleet.versions("a", "b") == ["1", "1"]
    assert not release(run, rollout)["changed"]

    fleet.git.commit({**manifests("pre", "Degraded", "2"), "pre/added.yaml": yaml.safe_dump(QUOTA)})
    fleet.git.tag("v2.0.0")
    fleet.generate("v2.0.0")
    result = release(run, rollout)
    assert result["reverted"] == ["a-web"], result["msg"]
    assert outcomes(result) == {"a-web": ("reverted", "v1.0.0"), "b-web": ("not started", "v1.0.0")}
    assert (fleet.versions("a", "b"), fleet.history("b")) == (["1", "1"], [first])
    assert not fleet.has("a", "ResourceQuota", "none")
    canary = fleet.application("a")
    assert canary["spec"]["source"]["targetRevision"] == "v2.0.0"
    assert SNAPSHOT not in (canary["metadata"].get("annotations") or {})
    assert canary["metadata"]["labels"] == {"product": "web"}


@pytest.mark.full
def test_a_later_wave_gets_the_pinned_commit_and_refuses_another_spec(run, fleet):
    first = fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing()
    release(run, rollout, only_wave="canary")
    fleet.commit("2")
    assert release(run, rollout, only_wave="production")["finished"]
    assert fleet.history("b") == [first]

    release(run, rollout, only_wave="canary")
    fleet.git.tag("v2.0.0")
    fleet.generate("v2.0.0")
    assert "Applications of the wave 'canary' have changed" in release(run, rollout, only_wave="production")["msg"]
    assert fleet.versions("a", "b") == ["2", "1"]


@pytest.mark.full
def test_a_revert_leaves_the_clusters_that_the_wave_did_not_reach(run, fleet):
    fleet.add("c", "pre")
    first = fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing(on_failure="revert", max_parallel=1)
    assert release(run, rollout)["finished"]
    bad = fleet.commit("2", pre="Degraded")
    result = release(run, rollout)
    assert (fleet.history("a"), fleet.history("c")) == ([first, bad, first], [first])
    assert [outcomes(result)[name][0] for name in ("a-web", "c-web")] == ["reverted", "not started"]


@pytest.mark.full
def test_a_revert_after_a_stopped_wave_goes_back_past_it(run, fleet):
    fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing(on_failure="revert", canary={"gate": "smoke.yml"})
    assert release(run, rollout)["finished"]
    fleet.commit("2")
    holder = run("rollout_step", **rollout, step="start")["run"]
    assert run("rollout_step", **rollout, step="wave", run=holder, position=0)["gate_due"]
    run("rollout_step", **rollout, step="end", run=holder)
    fleet.commit("3")
    assert roll(run, rollout, gate="gate_failed")["reverted"] == ["a-web"]
    assert fleet.versions("a", "b") == ["1", "1"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"policy": {"automated": {}}}, "Remove 'syncPolicy.automated' from the template of ApplicationSet"),
        ({"strategy": {"type": "RollingSync"}}, "because it has RollingSync. Remove its 'spec.strategy'"),
    ],
)
def test_what_would_sync_past_the_waves_fails_the_plan(run, fleet, fields, expected):
    fleet.commit("1")
    fleet.generate(**fields)
    run.fails("rollout_plan", expected, "a-web, b-web", **fleet.existing())


def test_the_plan_names_what_is_left_out(run, hub, fleet):
    run.fails("rollout_plan", "No Application", "'existing: product=web'", **fleet.existing())
    assert "No Application" in run("rollout_plan", check=True, **fleet.existing())["warnings"][0]
    fleet.add("spare", "lab")
    fleet.commit("1", lab="Healthy")
    fleet.generate()
    assert run("rollout_plan", **fleet.existing())["unassigned"] == ["spare"]
    wait_until(lambda: fleet.application("spare"), "the set's Applications")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "State exactly one of 'applications'"),
        ({"existing": "a=b", "applications": [{"name": "x"}]}, "State exactly one of 'applications'"),
        ({"existing": ""}, "selector"),
        ({"existing": "a=b", "waves": [{"name": "w", "clusters": ["a"], "percent": 5}]}, "and a 'selector'"),
        ({"existing": "a=b", "waves": [{"name": "w", "selector": "a", "percent": 0}]}, "from 1 to 100"),
        ({"existing": "a=b", "analysis": {"url": "http://127.0.0.1", "query": "up", "min": 1}}, "Set 'soak'"),
    ],
)
def test_bad_options(offline, options, expected):
    offline.fails("rollout_plan", expected, **{"name": "web", "waves": [{"name": "w", "selector": "a=b"}], **options})


def chart(fleet):
    deployed = manifests("chart/templates", "HEALTH", "VERSION")
    texts = {"HEALTH": "{{ .Values.health }}", "VERSION": "{{ .Values.version }}"}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}}
    config["data"] = {"version": "{{ .Values.version }}", "login": "{{ .Values.password }}"}
    deployed["chart/templates/web-config.yaml"] = yaml.safe_dump(config)
    deployment = deployed["chart/templates/web-deployment.yaml"]
    for word, text in texts.items():
        deployment = deployment.replace(word, text)
    quota = f"{{{{ if .Values.quota }}}}\n{yaml.safe_dump(QUOTA)}{{{{ end }}}}\n"
    return fleet.git.commit(
        {
            **deployed,
            "chart/templates/web-deployment.yaml": deployment,
            "chart/templates/quota.yaml": quota,
            "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
            "chart/values.yaml": "health: Healthy\n",
        }
    )


def child(fleet, name, namespace, **spec):
    destination = {"name": name, "namespace": fleet.space(name)}
    metadata = {"name": f"{name}-web", "namespace": namespace, "labels": {"product": "web"}}
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
    return {**kind, "metadata": metadata, "spec": {"project": "default", "destination": destination, **spec}}


@pytest.mark.full
@pytest.mark.parametrize("form", ["source", "sources"])
def test_a_parents_children_go_back_to_their_earlier_helm_values(run, lab, hub, real_argocd, fleet, form):
    place, settings = {"namespace": fleet.namespace}, lab.git.repository()
    chart(fleet)
    fleet.git.tag("v1.0.0")

    def publish(version, **values):
        helm = {"valuesObject": {"password": f"Zq8{version}vX2mK9pL4w", "unset": None, **values}}
        source = {"repoURL": fleet.git.url, "path": "chart", "targetRevision": "v1.0.0", "helm": helm}
        if form == "sources":
            settings.commit({"values.yaml": f"version: '{version}'"})
            helm["valueFiles"] = ["$values/values.yaml"]
            spec = {"sources": [source, {"repoURL": settings.url, "targetRevision": "main", "ref": "values"}]}
        else:
            helm["valuesObject"]["version"] = version
            spec = {"source": source}
        children = [child(fleet, name, fleet.namespace, **spec) for name in "ab"]
        commit = fleet.git.commit({"apps/all.yaml": yaml.safe_dump_all(children)})
        source = {"repo": fleet.git.url, "path": "apps", "revision": commit, "dest_namespace": fleet.namespace}
        run("application", name="root", dest_name="in-cluster", auto_sync=True, self_heal=True, **source, **place)
        wait_until(lambda: all(f"Zq8{version}" in str(fleet.application(name)) for name in "ab"), "the parent's sync")
        return release(run, fleet.existing(on_failure="revert"))

    assert (result := publish("1"))["finished"], result["msg"]
    result = publish("2", health="Degraded", quota=True)
    assert (result["reverted"], fleet.versions("a", "b")) == (["a-web"], ["1", "1"]), result["msg"]
    assert not fleet.has("a", "ResourceQuota", "none")
    assert publish("3", quota=True)["finished"]

    results = [run("rollback", check=True, **place), run("rollback", **place)]
    assert (fleet.versions("a", "b"), fleet.has("b", "ResourceQuota", "none")) == (["1", "1"], False)
    assert hub.get("ConfigMap", "web", fleet.space("b"))["data"]["login"] == "Zq81vX2mK9pL4w"
    assert "vX2mK9pL4w" not in str([result, *results, run.progress])
    assert all(form in one["diff"][0]["after"]["operation"]["sync"] for one in results)
    assert not run("rollback", **place)["changed"]
    assert release(run, fleet.existing())["held"]
    assert publish("4", quota=True)["finished"]
    assert fleet.versions("a", "b") == ["4", "4"]


@pytest.mark.full
def test_applications_in_another_namespace(run, hub, argocd, fleet):
    home = fleet.space("a")
    argocd.set_parameters({"application.namespaces": home})
    hub.patch("AppProject", "default", fleet.namespace, {"spec": {"sourceNamespaces": [home]}})
    for name, env in (("a", "pre"), ("b", "pro")):
        hub.api.create(child(fleet, name, home, source={"repoURL": fleet.git.url, "path": env}))
    rollout = fleet.existing(app_namespace=home, on_failure="revert")
    for version, health in (("1", "Healthy"), ("2", "Degraded"), ("3", "Healthy")):
        fleet.commit(version, pre=health)
        assert (result := release(run, rollout))["finished"] == (health == "Healthy"), result["msg"]
    hub.api.patch("Application", "b-web", home, {"spec": {"syncPolicy": {"automated": {"selfHeal": True}}}})
    run("rollback", namespace=fleet.namespace)
    run("application_sync", namespace=fleet.namespace, app_namespace=home, name="b-web", action="refresh")
    assert (release(run, rollout)["held"], fleet.versions("a", "b")) == (True, ["1", "1"])
    assert "operation" not in hub.get("Application", "b-web", home)


@pytest.mark.full
def test_a_cluster_that_fails_before_its_sync_is_shown_as_failed(run, fleet):
    fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing(on_failure="revert")
    release(run, rollout)
    fleet.git.commit({"pre/bad.yaml": "apiVersion: v1\nmetadata: {}\nkind: ["})
    assert [outcome for outcome, revision in outcomes(roll(run, rollout)).values()] == ["failed", "not started"]


@pytest.mark.full
def test_a_later_revert_keeps_what_was_synced_to_a_cluster_that_an_earlier_wave_did_not_reach(run, fleet):
    fleet.add("c", "pre")
    fleet.commit("1")
    fleet.generate()
    release(run, fleet.existing())
    fleet.commit("2", pre="Degraded")
    release(run, fleet.existing(on_failure="revert", max_parallel=1))
    fleet.commit("3")
    run("application_sync", namespace=fleet.namespace, name="c-web")
    fleet.commit("4")
    roll(run, fleet.existing(on_failure="revert", gate="smoke.yml"), gate="gate_failed")
    assert fleet.versions("a", "c") == ["1", "3"]


@pytest.mark.full
def test_killed_anywhere_a_bad_commit_is_reverted(run, hub, fleet):
    fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing(on_failure="revert")
    release(run, rollout)
    for writes in range(3, 20, 4):
        fleet.git.commit({**manifests("pre", "Degraded", f"bad{writes}"), "pre/added.yaml": yaml.safe_dump(QUOTA)})
        holder = run("rollout_step", **rollout, step="start")["run"]
        killed(hub, writes, "rollout_step", **rollout, step="wave", run=holder, position=0)
        run("rollout_step", **rollout, step="end", run=holder)
        assert not roll(run, rollout)["finished"], writes
        assert (fleet.versions("a", "b"), fleet.has("a", "ResourceQuota", "none")) == (["1", "1"], False), writes
