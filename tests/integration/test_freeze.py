"""What a freeze stores, and what it means to the other modules. No controller acts here."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import yaml

from lab.instance import create_instance
from support.calls import Runner
from support.clusters import store_secret
from support.definitions import REPO, application, definition, generated, project, set_spec
from support.freezes import AUTOMATED, DETAILS, details, killed, markers, windows
from support.operators import refused
from support.projects import WINDOW
from support.recipes import documented_roles
from support.sets import by_labels, server_of, spec_of

REASON = "Checkout fails"
QUOTE = ("the freeze 'incident'", REASON)
REFRESH = "argocd.argoproj.io/refresh"


@pytest.fixture
def task(namespace):
    return {"namespace": namespace, "name": "incident", "reason": REASON}


@pytest.fixture
def freeze(run, task):
    return partial(run, "freeze", **task)


@pytest.fixture
def shop(namespace):
    """Options of the module `application`."""
    place = {"dest_name": "in-cluster", "dest_namespace": "shop"}
    return {"namespace": namespace, "name": "shop", "repo": REPO, "path": "shop", **place}


def register(hub, namespace, name, **labels):
    store_secret(hub, namespace, name, {"name": name, "server": server_of(name), "config": "{}"}, labels=labels)


def refreshed(hub, namespace):
    found = (one["metadata"] for one in hub.list("Application", namespace))
    return sorted(one["name"] for one in found if REFRESH in (one.get("annotations") or {}))


def login(hub, namespace, rules):
    return {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(rules, namespace)}


def expire(hub, namespace, name="default"):
    """As the freeze `incident` is, half a year after its end."""
    stored = details(hub, namespace, name)
    stored["freeze"]["incident"]["end"] = "2020-01-01T00:00:00Z"
    (window,) = windows(hub, namespace, name)
    minute, hour, _day, month, _weekday = window["schedule"].split()
    past = {**window, "schedule": f"{minute} {hour} 1 {(int(month) + 5) % 12 + 1} *"}
    patch = {"metadata": {"annotations": {DETAILS: json.dumps(stored)}}, "spec": {"syncWindows": [past]}}
    hub.patch("AppProject", name, namespace, patch)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reason": " "}, "needs a 'reason'"),
        ({"reason": "x" * 1001}, "longer than 1000"),
        ({"name": "*"}, "not a Kubernetes name"),
        ({"clusters": []}, "'clusters' is empty"),
        ({"projects": [""]}, "'projects' is empty"),
        ({"selector": ""}, "not a label selector"),
        ({"duration": 0}, "'duration' must be"),
        ({"duration": 10**9}, "'duration' must be"),
        ({"clusters": ["a"], "projects": ["b"]}, "mutually exclusive"),
    ],
)
def test_bad_input(offline, options, message):
    offline.fails("freeze", message, **{"name": "incident", "reason": REASON, **options})


def test_freezes_overlap_and_leave_the_users_windows_alone(run, hub, namespace, task):
    hub.create(project("team", {"syncWindows": [WINDOW]}, namespace=namespace))
    for name, home, policy in (("auto", "default", AUTOMATED), ("manual", "default", {}), ("team", "team", AUTOMATED)):
        hub.create(application(name, home, {"syncPolicy": policy}, namespace=namespace))
    result = run.converges(hub, "freeze", **task, duration=3600)
    assert [(one["name"], one["projects"]) for one in result["freezes"]] == [("incident", ["default", "team"])]
    assert REASON in result["table"][1] and result["freezes"][0]["end"] in result["table"][1]
    assert not any(window.get("manualSync") for window in windows(hub, namespace))
    other = {**task, "name": "audit", "projects": ["team"]}
    run.converges(hub, "freeze", **other)
    refused(run, hub, "freeze", "of the whole fleet", "another name", **task, projects=["team"])
    refused(run, hub, "freeze", "ends all of it", **task, projects=["team"], state="absent")

    assert run.converges(hub, "freeze", **task, state="absent")["refreshed"] == 1
    assert (markers(hub, namespace), markers(hub, namespace, "team")) == ([], ["freeze/audit"])
    assert refreshed(hub, namespace) == ["auto"]
    assert run.converges(hub, "freeze", **other, state="absent")["table"] == ["Nothing is frozen."]
    assert (windows(hub, namespace, "team"), details(hub, namespace, "team")) == ([WINDOW], {})
    assert refreshed(hub, namespace) == ["auto", "team"]


def test_an_ended_freeze_stops_nothing_and_is_tidied(run, hub, namespace, freeze, shop):
    hub.create(project("team", namespace=namespace))
    freeze(duration=60, projects=["default"])
    expire(hub, namespace)
    assert run("application", **shop)["changed"]
    assert [one["name"] for one in freeze(name="next", projects=["team"])["freezes"]] == ["next"]
    assert (windows(hub, namespace), details(hub, namespace)) == ([], {})


def test_clusters_by_name_and_by_address(run, hub, namespace, task, freeze, shop):
    register(hub, namespace, "pro-1", env="pro")
    register(hub, namespace, "pre-1", env="pre")
    refused = partial(run.fails, "freeze", **task)
    refused("Did you mean 'pro-1'?", clusters=["pro1"])
    refused("No registered cluster matches", selector="env=prod")
    refused("Did you mean 'default'?", projects=["defualt"])
    assert windows(hub, namespace) == []

    freeze(selector="env=pro")
    by_address = {**shop, "dest_name": None, "dest_server": server_of("pro-1")}
    for options in ({**shop, "dest_name": "pro-1"}, by_address):
        run.fails("application", *QUOTE, **options)
    assert run("application", **{**shop, "dest_name": "pre-1"})["changed"]
    run.fails("application", *QUOTE, **{**shop, "dest_name": "pro-1"})

    register(hub, namespace, "pro-2", env="pro")
    hub.patch("Secret", "pro-1", namespace, {"metadata": {"labels": {"env": "old"}}})
    assert freeze(selector="env=pro")["changed"]
    assert {"pro-1", "pro-2"} <= set(windows(hub, namespace)[0]["clusters"])


def test_our_changes_of_applications_fail_first(run, hub, namespace, freeze, shop):
    hub.create(project("open", namespace=namespace))
    run("application", **shop)
    with hub.audit() as before:
        run("application", **shop)
    end = freeze(projects=["default"], duration=3600)["freezes"][0]["end"]
    with hub.audit() as log:
        assert not run("application", **shop)["changed"]
    assert len(log.requests) == len(before.requests)

    fails = partial(refused, run, hub)
    for change in ({"revision": "v2"}, {"name": "new"}, {"state": "absent"}, {"project": "open"}):
        fails("application", *QUOTE, end, **{**shop, **change}, ignore_owner=True)
    free = {"name": "free", "project": "open"}
    fails("application", *QUOTE, **{**shop, "name": None}, each=[free, {"name": "shop", "state": "absent"}])
    fails("apply", *QUOTE, namespace=namespace, definitions=[application("free", "open"), application("new")])
    template = {"repo": REPO, "path": "${tenant.name}", "dest_name": "in-cluster"}
    fails("tenant_applications", *QUOTE, namespace=namespace, application=template, tenants=[{"name": "a"}])
    assert run("application", **{**shop, **free})["changed"]
    assert run("application", **shop, annotations={"gitops.argocd/before-rollout": "{}"})["changed"]

    rules = [{"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["*"]}]
    result = Runner({})("application", **shop, revision="v2", **login(hub, namespace, rules))
    assert result["changed"] and not result.get("warnings")


def test_sets_and_clusters_do_not_change_frozen_applications(run, hub, namespace, freeze):
    for name in ("pre", "pro"):
        register(hub, namespace, name, env=name, tier="web")
    template = {**set_spec()["template"]["spec"], "destination": {"name": "{{ .name }}", "namespace": "shop"}}

    def web(**labels):
        return {
            "namespace": namespace,
            "name": "web",
            "spec": spec_of("{{ .name }}", by_labels(**labels), template=template),
        }

    run("applicationset", **web(tier="web"))
    child = generated("pro", hub.get("ApplicationSet", "web", namespace))
    hub.create({**child, "spec": {**child["spec"], "destination": {"name": "pro", "namespace": "shop"}}})
    freeze(clusters=["pro"])
    assert not run("applicationset", **web(tier="web"))["changed"]
    fails = partial(refused, run, hub)
    fails("applicationset", *QUOTE, "its Applications pro", **web(env="pre"), cascade=True)
    fails("applicationset", *QUOTE, namespace=namespace, name="web", state="absent", cascade=True)
    fails("applicationset", *QUOTE, "may generate", **{**web(env="pro"), "name": "new"})
    fails("cluster", *QUOTE, namespace=namespace, name="pro", labels={"tier": "db"}, cascade=True)
    assert run("applicationset", **{**web(env="pre"), "name": "new"})["changed"]


@pytest.mark.parametrize("strategy", ["apply", "merge", "replace"])
def test_it_survives_writes_of_projects(run, hub, namespace, freeze, strategy):
    options = {"namespace": namespace, "name": "team", "strategy": strategy, "spec": {"syncWindows": [WINDOW]}}
    run("project", **options)
    freeze()
    stored = details(hub, namespace, "team")
    assert not run("project", **options)["changed"]
    later = {**WINDOW, "duration": "2h"}
    run.converges(hub, "project", **{**options, "spec": {"syncWindows": [later]}})
    assert windows(hub, namespace, "team")[0] == later
    common = {"namespace": namespace, "strategy": strategy}
    run.converges(hub, "apply", **common, definitions=[project("team", {"syncWindows": []}), project("new")])
    run.converges(hub, "project", **common, name="newer")
    for name in ("team", "new", "newer"):
        assert (len(windows(hub, namespace, name)), details(hub, namespace, name)) == (1, stored)

    copy = hub.get("AppProject", "team", namespace)
    freeze(state="absent")
    manifest = definition("AppProject", "team", copy["spec"], annotations=copy["metadata"]["annotations"])
    run("apply", **common, definitions=[manifest])
    assert (windows(hub, namespace, "team"), details(hub, namespace, "team")) == ([], {})


def test_a_global_project_gets_no_window(hub, namespace, freeze):
    hub.create(project("shared", namespace=namespace))
    setting = yaml.safe_dump([{"projectName": "shared", "labelSelector": {}}])
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"globalProjects": setting}})
    assert freeze()["freezes"][0]["projects"] == ["default"]
    assert "global project" in freeze(name="other", projects=["shared"])["warnings"][0]


def test_export_and_the_doctor(run, hub, namespace, freeze, tmp_path):
    hub.create(project("team", {"syncWindows": [{**WINDOW, "applications": ["none"]}]}, namespace=namespace))
    hub.create(application("shop", namespace=namespace))
    run("export", namespace=namespace, dest=str(tmp_path / "before.yml"))
    freeze()
    run("export", namespace=namespace, dest=str(tmp_path / "after.yml"))
    before, after = (yaml.safe_load((tmp_path / name).read_text()) for name in ("before.yml", "after.yml"))
    assert before["argocd_projects"] and after == before
    found = run("diagnosis_info", namespace=namespace, contact_clusters=False, fail_on="never")["findings"]
    (finding,) = [one for one in found if one["id"] in ("sync-window-closed", "project-invalid")]
    assert REASON in finding["cause"] and "state: absent" in finding["fix"]


def test_restore(run, hub, namespace, freeze, tmp_path):
    hub.create(application("shop", namespace=namespace))
    files = {name: {"src": str(tmp_path / name), "plaintext": True} for name in ("open", "frozen")}
    run("backup", namespace=namespace, dest=files["open"]["src"], plaintext=True)
    freeze()
    run("backup", namespace=namespace, dest=files["frozen"]["src"], plaintext=True)
    assert not run("restore", namespace=namespace, **files["open"])["changed"]
    hub.delete("Application", "shop", namespace)
    refused(run, hub, "restore", *QUOTE, namespace=namespace, **files["open"])
    freeze(state="absent")
    assert run("restore", namespace=namespace, **files["frozen"])["created"] == ["shop"]
    assert markers(hub, namespace) == []

    create_instance(hub, new := f"{namespace}-new")
    result = run.converges(hub, "restore", namespace=new, **files["frozen"])
    assert (result["created"], markers(hub, new)) == (["shop"], ["freeze/incident"])
    assert any(REASON in warning for warning in result["warnings"])
    hub.delete("Namespace", new)


def test_the_documented_rights(hub, namespace, task):
    (role,) = documented_roles("freeze")
    hub.create(application("shop", spec={"syncPolicy": AUTOMATED}, namespace=namespace))
    options = {**task, "clusters": ["in-cluster"], **login(hub, namespace, role["rules"])}
    for state in ("present", "absent"):
        result = Runner({})("freeze", **options, state=state)
        assert result["changed"] and not result.get("warnings")
    assert refreshed(hub, namespace) == ["shop"]


@pytest.mark.full
def test_requests_grow_with_the_projects_alone(hub, namespace, freeze):
    def requests(clusters):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda number: register(hub, namespace, f"pro-{number}", env="pro"), clusters))
        with hub.audit() as log:
            assert len(freeze(selector="env=pro")["freezes"][0]["projects"]) == 50
        freeze(state="absent")
        return len(log.requests)

    for number in range(49):
        hub.create(project(f"team-{number}", namespace=namespace))
    few, many = requests(range(5)), requests(range(5, 500))
    # The clusters come in pages of 250.
    assert few <= 50 + 5 and many <= few + 2


@pytest.mark.full
@pytest.mark.parametrize("seed", range(20))
def test_a_killed_run_converges(hub, namespace, task, freeze, seed):
    names = ["default", *(f"team-{number}" for number in range(9))]
    for name in names:
        if name != "default":
            hub.create(project(name, {"syncWindows": [WINDOW]}, namespace=namespace))
        hub.create(application(name, name, {"syncPolicy": AUTOMATED}, namespace=namespace))
    rng = random.Random(seed)
    assert killed(hub, rng.randint(1, 10), "freeze", **task, duration=3600)
    begun = [found for name in names if (found := details(hub, namespace, name))]
    freeze(duration=3600)
    assert [details(hub, namespace, name) for name in names] == [begun[0]] * 10
    assert len({json.dumps(windows(hub, namespace, name)[-1]) for name in names}) == 1
    assert not freeze(duration=3600)["changed"]

    assert killed(hub, rng.randint(1, 30), "freeze", **task, state="absent")
    freeze(state="absent")
    assert [windows(hub, namespace, name) for name in names] == [[], *[[WINDOW]] * 9]
    assert [details(hub, namespace, name) for name in names] == [{}] * 10
    assert refreshed(hub, namespace) == names
    assert not freeze(state="absent")["changed"]


@pytest.mark.full
def test_the_playbooks(play, hub, namespace, task, shop):
    fleet = {"argocd_namespace": namespace, "argocd_projects": [{"name": "team"}], "argocd_applications": [shop]}
    play.playbook("gitops.argocd.site", variables=fleet)
    assert "Set argocd_freeze" in play.playbook("gitops.argocd.freeze", variables=fleet, fails=True).output
    played = play.playbook("gitops.argocd.freeze", variables={**fleet, "argocd_freeze": task})
    assert played.count("changed") == 1 and "the whole fleet" in played.output
    assert play.playbook("gitops.argocd.site", variables=fleet).count("changed") == 0
    changed = {**fleet, "argocd_applications": [{**shop, "revision": "v2"}]}
    assert REASON in play.playbook("gitops.argocd.site", variables=changed, fails=True).output
    assert markers(hub, namespace, "team") == ["freeze/incident"]
