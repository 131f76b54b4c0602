"""The doctor's promises: it only reads, hides secrets, survives anything, scales, and can be read."""

import json
import os
import re
import shutil
import subprocess
import tracemalloc
from html.parser import HTMLParser

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._model.kinds import SNAPSHOT

from support.checks import assert_hidden
from support.clusters import LOCAL
from support.doctor import (
    READING,
    URL,
    conditions,
    failed_sync,
    grant,
    ids_in,
    new_namespace,
    only,
    resource,
)

DENIAL = 'deployments.apps "web" is forbidden: User "u" cannot patch resource "deployments" in API group "apps"'
MARKUP = '<script>document.title="ran"</script><img src=x>'
LISTING = {"apiGroups": ["", "argoproj.io"], "resources": ["configmaps", "applications"], "verbs": ["list"]}


def reviews_in(log):
    return [request for request in log.requests if request.resource.endswith("accessreviews")]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fail_onn": "error"}, "Did you mean 'fail_on'?"),
        ({"fail_on": "warn"}, "Did you mean 'warning'?"),
        ({"ignore": ["operator-unpined"]}, "Did you mean 'operator-unpinned'?"),
        ({"selector": "a b"}, "not a label selector"),
        ({"applications": []}, "is empty"),
        ({"expiring_within": -1}, "negative"),
        ({"report": ""}, "is empty"),
    ],
)
def test_bad_options(offline, options, expected):
    offline.fails("diagnosis_info", expected, **options)


@pytest.mark.full
def test_choosing_ignoring_and_failing(patient):
    patient.app("shop", project="gone", metadata={"labels": {"env": "pro"}})
    patient.app("blog", syncPolicy={"syncOptions": ["Prune"]})
    patient.configure({"repositories": f"- url: {URL}"})

    result = patient.diagnose()
    assert [finding["severity"] for finding in result["findings"]] == ["error", "warning", "info"]
    assert result["counts"] == {"error": 1, "warning": 1, "info": 1}
    assert not result["changed"]
    assert ids_in(patient.diagnose(selector="env=pro")) == {"project-missing", "setting-deprecated"}
    assert ids_in(patient.diagnose(applications=["blog"], fail_on="error"), "error") == set()
    assert patient.diagnose(ignore=sorted(ids_in(result)), fail_on="info")["findings"] == []
    failed = patient.run.fails("diagnosis_info", "WARNING", **patient.options, applications=["blog"], fail_on="warning")
    assert failed["counts"]["warning"] == 1
    patient.run.fails("diagnosis_info", "Did you mean 'shop'?", **patient.options, applications=["shap"])
    patient.run.fails("diagnosis_info", "No Application matches", **patient.options, selector="env=por")


@pytest.mark.parametrize("version", ["v3.5.1", "v2.14.21"])
def test_a_namespace_that_the_project_may_not_create(patient, version):
    patient.controller(version=version)
    patient.project(destinations=[{"server": LOCAL, "namespace": "*"}])
    patient.app(project="shop", to="not-yet", syncPolicy={"syncOptions": ["CreateNamespace=true"]})
    crd = patient.hub.get("CustomResourceDefinition", "appprojects.argoproj.io")
    fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    by_name = version == "v3.5.1" and "name" in fields["clusterResourceWhitelist"]["items"]["properties"]

    finding = only(patient.diagnose(), "project-resource-denied")
    patient.mend(finding["tasks"])

    allowed = patient.hub.get("AppProject", "shop", patient.namespace)["spec"]["clusterResourceWhitelist"]
    assert allowed == [{"group": "", "kind": "Namespace", **({"name": "not-yet"} if by_name else {})}]
    assert ("delete every namespace" in finding["fix"]) != by_name
    assert "project-resource-denied" not in ids_in(patient.diagnose())


@pytest.mark.parametrize("cluster", [{"name": "in-cluster"}, {"server": LOCAL}], ids=["name", "server"])
def test_a_projects_fix_is_written_as_users_write_it(patient, cluster):
    had, wanted = {"server": LOCAL, "namespace": "other"}, {**cluster, "namespace": "default"}
    patient.project(destinations=[had])
    patient.app(project="shop", destination=wanted)
    (fix,) = only(patient.diagnose(), "project-destination-denied")["tasks"]
    assert fix["gitops.argocd.project"]["destinations"] == [had, wanted]
    patient.mend([fix])
    assert "project-destination-denied" not in ids_in(patient.diagnose())


def test_a_projects_fix_asks_for_a_refresh(patient):
    patient.project(destinations=[{"server": LOCAL, "namespace": "other"}])
    patient.app(project="shop", status=conditions("refused", "InvalidSpecError"))
    result = patient.diagnose(ignore=["application-invalid"])
    assert "1 Application (0 Synced and Healthy)" in result["summary"][0]
    patient.mend(only(result, "project-destination-denied")["tasks"])
    stored = patient.hub.get("Application", "shop", patient.namespace)
    assert stored["metadata"]["annotations"] == {"argocd.argoproj.io/refresh": "normal"}


def test_requests_grow_with_permissions_not_applications(patient):
    patient.controller([READING])
    status = {"resources": [resource("Deployment", "default"), resource("ConfigMap", "kube-public")]}
    counts = []
    for numbers in (range(1), range(1, 40)):
        for number in numbers:
            patient.app(f"shop-{number}", status=status)
        with patient.hub.audit() as log:
            result = patient.diagnose()
        assert log.writes == []
        first_pages = [request for request in log.requests if "continue=" not in request.uri]
        counts.append((len(first_pages) - len(reviews_in(log)), len(reviews_in(log))))
    assert counts[0] == counts[1] == (13, 18)
    assert len(only(result, "controller-forbidden")["applications"]) == 40


def test_one_review_is_enough_for_a_cluster_admin(patient):
    patient.controller()
    patient.app(status={"resources": [resource("Deployment", "default"), resource("ConfigMap", "kube-public")]})
    with patient.hub.audit() as log:
        assert patient.diagnose()["findings"] == []
    assert len(reviews_in(log)) == 1


@pytest.mark.parametrize("target", ["kube-system", "openshift-config", "its own"])
def test_no_task_opens_a_system_namespace_to_a_project(patient, target):
    target = patient.namespace if target == "its own" else target
    patient.project(destinations=[{"server": LOCAL, "namespace": "default"}])
    patient.app(project="shop", status={"resources": [resource("ConfigMap", target)]})
    result = patient.diagnose()
    assert f"whoever deploys to {target} can take over" in only(result, "project-destination-denied")["fix"]
    assert "tasks" not in only(result, "project-destination-denied")


def test_no_task_grants_rights_in_a_system_namespace(patient):
    patient.controller([READING])
    patient.app(status={"resources": [resource("Deployment", "kube-system")]})
    result = patient.diagnose()
    assert "whoever deploys to kube-system" in only(result, "controller-forbidden")["fix"]
    assert result["tasks"] == []


def test_no_fix_undoes_another(patient):
    first, second = new_namespace(patient.hub), new_namespace(patient.hub)
    patient.controller([READING])
    patient.app("one", to=first, status={"resources": [resource("Deployment", first)]})
    patient.app("two", to=second, status={"resources": [resource("Deployment", second), resource("Secret", first)]})

    diagnoses = [patient.diagnose(applications=[name]) for name in ("one", "two")]
    for diagnosis in diagnoses:
        patient.mend(diagnosis["tasks"])

    assert patient.clears("controller-forbidden")["findings"] == []
    assert not patient.controller_may("patch", "", "secrets", second)


def test_creating_a_namespace_needs_the_projects_leave(patient):
    patient.project()
    status = failed_sync("resource :Namespace is not permitted in project shop")
    patient.app(project="shop", syncPolicy={"syncOptions": ["CreateNamespace=true"]}, status=status)
    patient.mend(only(patient.diagnose(), "project-resource-denied")["tasks"])
    assert ids_in(patient.diagnose()) == {"sync-not-retried"}


def test_a_rollouts_failed_sync_is_left_to_the_rollout(patient):
    marks = {"labels": {"gitops.argocd/owner": "builds"}, "annotations": {SNAPSHOT: "any"}}
    patient.app(metadata=marks, status=failed_sync("namespace default is not permitted in project 'default'"))
    finding = only(patient.diagnose(), "sync-not-retried")
    assert "rollout 'builds'" in finding["fix"]
    assert "tasks" not in finding


def test_what_else_permits_an_application_counts(patient):
    patient.project("global", clusterResourceWhitelist=[{"group": "*", "kind": "ClusterRole"}], sourceRepos=[])
    patient.project(metadata={"labels": {"team": "a"}}, sourceRepos=[], destinations=[])
    entry = {"projectName": "global", "labelSelector": {"matchLabels": {"team": "a"}}}
    patient.configure({"globalProjects": json.dumps([entry])})
    patient.secret({"url": URL.removesuffix(".git"), "project": "shop"}, "repository")
    patient.controller([READING])
    named = {"apiGroups": ["*"], "resources": ["clusterroles"], "verbs": ["patch", "update"], "resourceNames": ["web"]}
    grant(patient.hub, patient.namespace, "argocd-application-controller", [named, {**READING, "verbs": ["create"]}])
    patient.app(project="shop", status={"resources": [resource("ClusterRole")]})

    assert patient.diagnose()["findings"] == []


def test_a_missing_right_is_a_warning_while_all_is_in_sync(patient):
    patient.controller([READING])
    patient.app(status={"resources": [resource("Deployment", "default", status="Synced")]})
    assert only(patient.diagnose(), "controller-forbidden")["severity"] == "warning"


def test_a_user_who_may_read_little_still_gets_the_cause(patient):
    patient.controller([READING])
    patient.app(status=failed_sync(f'{DENIAL} in the namespace "default"'))
    options = {"host": patient.hub.server, "ca_cert": patient.hub.ca_pem, "namespace": patient.namespace}

    result = patient.run("diagnosis_info", **options, api_key=patient.hub.token_for([LISTING], patient.namespace))
    assert ids_in(result) == {"controller-forbidden"}
    reasons = [entry["reason"] for entry in result["skipped_checks"]]
    assert f"This user may not list secrets in the namespace {patient.namespace}." in reasons
    assert "This user may not list applications in the whole cluster." in reasons

    result = patient.run("diagnosis_info", **options, api_key=patient.hub.token_for([READING]))
    assert [entry["check"] for entry in result["skipped_checks"]] == ["Rights on Cluster in-cluster"]
    patient.mend(only(result, "controller-forbidden")["tasks"])
    assert ids_in(patient.clears("controller-forbidden")) == {"sync-not-retried"}

    nothing = patient.hub.token_for([{**LISTING, "resources": ["pods"]}])
    patient.run.fails("diagnosis_info", "nothing to diagnose", **options, api_key=nothing)


def test_clusters_that_are_not_asked(patient, lab, tmp_path):
    ran = tmp_path / "ran"
    plugin = {"command": "touch", "args": [str(ran)], "apiVersion": "client.authentication.k8s.io/v1"}
    patient.cluster("exec", patient.hub.server, {"execProviderConfig": plugin})
    patient.cluster("down", f"https://127.0.0.1:{lab.free_port()}", {"bearerToken": "some-token"})
    patient.cluster("plain", f"http://127.0.0.1:{patient.hub.port}", {"bearerToken": "some-token"})
    for name in ("exec", "down", "plain"):
        patient.app(name, destination={"name": name})

    reasons = {entry["check"]: entry["reason"] for entry in patient.diagnose()["skipped_checks"]}

    assert not ran.exists()
    assert "through a program (exec)" in reasons["Rights on Cluster exec"]
    assert "Cannot reach" in reasons["Rights on Cluster down"]
    assert "not https" in reasons["Rights on Cluster plain"]
    quiet = patient.diagnose(contact_clusters=False)["skipped_checks"]
    assert [entry["reason"] for entry in quiet] == ["'contact_clusters' is false."] * 3


def test_no_secret_is_shown(patient, tmp_path):
    hidden = ("stored-password", "stored-token", "password-in-url", "not-a-number")
    patient.secret({"url": URL, "password": hidden[0], "githubAppID": hidden[3]}, "repository")
    patient.register(patient.hub, hidden[1])
    patient.project(sourceRepos=[])
    patient.app("echo", destination={"name": "pre"}, status=failed_sync(f"refused {hidden[0]} and {hidden[1]}"))
    patient.app("url", project="shop", url=f"https://bot:{hidden[2]}@git.example.com/shop.git")

    result = patient.diagnose(report=str(tmp_path / "page.html"))

    assert only(result, "sync-failed")["message"] == "refused ******** and ********"
    assert "tasks" not in only(result, "project-source-denied")
    assert_hidden(result, *hidden)
    assert_hidden((tmp_path / "page.html").read_text(), *hidden)


def test_a_password_that_is_also_a_name_spoils_no_task(patient):
    patient.secret({"url": URL, "password": "shop"}, "repository")
    patient.project(sourceRepos=[])
    patient.app(project="shop")
    patient.mend(patient.diagnose()["tasks"])
    assert patient.diagnose()["findings"] == []


@pytest.mark.parametrize("text", ["{{ lookup('env', 'HOME') }}", "{% raw %}", "{# x #}"])
def test_no_task_carries_a_template_from_the_cluster(patient, text):
    patient.project(sourceRepos=[f"https://git.example.com/{text}"])
    patient.app(project="shop")
    patient.app("ssh", url=f"git@git.example.com:x'] ~ {text}")
    result = patient.diagnose()
    for finding_id in ("project-source-denied", "repository-credentials-missing"):
        assert "tasks" not in only(result, finding_id)
    assert text not in json.dumps(result["tasks"])


def test_no_task_edits_what_an_applicationset_would_revert(patient):
    owner = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "set", "uid": "1"}
    # The finalizer keeps it from the garbage collector, should that see that the owner is not there.
    metadata = {"ownerReferences": [owner], "finalizers": ["example.com/keep"]}
    patient.app(to="nowhere", metadata=metadata, status={"resources": [resource("ConfigMap", "nowhere")]})
    finding = only(patient.diagnose(), "namespace-missing")
    assert "the ApplicationSet set" in finding["fix"]
    assert "tasks" not in finding


def test_a_malformed_object_hides_no_other_finding(patient):
    patient.app("port", url="ssh://git@git.example.com:port/shop.git")
    patient.app("shop", project="gone")
    patient.secret({"server": "https://pre.example.com", "config": "[" * 100_000})
    patient.configure({"globalProjects": "- labelSelector: [1]\n  projectName: default"})
    expected = {"object-malformed", "project-missing", "cluster-secret-invalid", "setting-invalid"}
    assert ids_in(patient.diagnose()) >= expected


def test_the_page_keeps_text_as_text_and_loads_nothing(patient, tmp_path):
    patient.app("shop", destination={"name": MARKUP}, status=failed_sync(MARKUP))
    patient.app("blog", status={"sync": {"status": f'">{MARKUP}'}, "health": {"status": "Healthy"}})
    path = tmp_path / "page.html"
    assert "not written" in patient.diagnose(report=str(path), check=True)["warnings"][0]
    assert not path.exists()

    assert patient.diagnose(report=str(path))["report"] == str(path)

    page = Page(path.read_text())
    assert not page.tags & {"script", "img", "link", "iframe", "object"}
    assert page.text.count(MARKUP) >= 3
    assert not re.search(r"url\(|@import", page.text)
    anchors = {f"#{value}" for name, value in page.attributes if name == "id"}
    links = {value for name, value in page.attributes if name in ("href", "src")}
    assert links and links <= anchors
    patient.run.fails("diagnosis_info", "Cannot write the report", **patient.options, report=str(tmp_path / "no/page"))


def test_only_the_page_needs_jinja(patient, tmp_path, monkeypatch):
    monkeypatch.setattr("ansible_collections.gitops.argocd.plugins.module_utils._base.pages.HAS_JINJA", False)
    patient.diagnose()
    patient.run.fails("diagnosis_info", "pip install Jinja2", **patient.options, report=str(tmp_path / "page.html"))


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_runs_nothing_from_the_page(patient, tmp_path):
    patient.app(destination={"name": MARKUP}, status=failed_sync(MARKUP))
    patient.diagnose(report=str(tmp_path / "page.html"))
    flags = ["headless", "no-first-run", f"user-data-dir={tmp_path / 'profile'}", "dump-dom"]
    flags += [f"disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]
    flags += ["no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    assert f"<title>Argo CD in {patient.namespace}</title>" in dom
    assert MARKUP in Page(dom).text


@pytest.mark.full
def test_a_thousand_large_applications(patient):
    patient.controller([READING])
    resources = [resource("ConfigMap", "default", f"settings-{number:0100}") for number in range(100)]
    for number in range(1000):
        patient.app(f"shop-{number}", status={"resources": resources})
    tracemalloc.start()
    with patient.hub.audit() as log:
        result = patient.diagnose()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(only(result, "controller-forbidden")["applications"]) == 1000
    assert len(log.requests) < 35
    assert peak < 60 * 2**20


def test_the_playbook(patient, play, tmp_path):
    patient.project(destinations=[{"server": LOCAL, "namespace": "other"}])
    patient.app(project="shop", status=conditions("{{ 6 * 7 }} went wrong", "UnknownError"))
    common = {"argocd_connection": {"context": patient.hub.name}, "argocd_namespace": patient.namespace}
    settings = {"report": "page.html"}

    played = play.playbook(
        "gitops.argocd.doctor",
        variables={**common, "argocd_doctor": settings},
        environment={"ANSIBLE_SHOW_CUSTOM_STATS": "1"},
        fails=True,
    )

    assert played.output.index("ERROR project-destination-denied") < played.output.index("'fail_on' is error")
    assert "\n- name: Add to destinations of the project shop\n  gitops.argocd.project:\n" in played.output
    assert played.count("skipped") == 0
    assert "42 went wrong" not in played.output
    stats = json.loads(played.output.rpartition("RUN: ")[2])
    assert stats["argocd_finding_counts"] == {"error": 2, "warning": 0, "info": 0}
    assert only({"findings": stats["argocd_findings"], "summary": []}, "application-error")["message"].startswith("{{")

    pasted = Page(re.findall("<pre>.*?</pre>", (tmp_path / "page.html").read_text(), re.S)[-1]).text
    play(pasted, environment={"K8S_AUTH_CONTEXT": patient.hub.name})
    assert ids_in(patient.diagnose()) == {"application-error"}


@pytest.mark.full
def test_the_findings_keep_their_lines_in_yaml(patient, play):
    patient.project(destinations=[{"server": LOCAL, "namespace": "other"}])
    patient.app(project="shop", status=conditions("{{ 6 * 7 }} went " + "very " * 30 + "wrong", "UnknownError"))
    variables = {"argocd_connection": {"context": patient.hub.name}, "argocd_namespace": patient.namespace}
    environment = {"ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml"}
    output = play.playbook("gitops.argocd.doctor", variables=variables, environment=environment, fails=True).output
    assert {line.strip() for line in patient.diagnose()["summary"]} <= {line.strip() for line in output.splitlines()}


def test_the_playbook_refuses_a_misspelt_key(play):
    played = play.playbook("gitops.argocd.doctor", variables={"argocd_doctor": {"reprot": "page.html"}}, fails=True)
    assert "Unknown option 'reprot'. Did you mean 'report'?" in played.output
