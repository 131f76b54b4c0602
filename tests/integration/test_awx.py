"""examples/awx: checked against awx.awx's argument specs, run with ansible-runner, and applied to LAB_AWX if set."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.release import __version__ as ansible_version
from dateutil.rrule import rrulestr
from pyrage import x25519

from lab import Lab, kubeconfig, manifests
from lab.argocd import ArgoCD
from lab.fleet import NAMESPACE, Fleet
from support.awx import EXAMPLE, PEERS, SECRETS, Configuration, Controller, Server, record_configuration, survey_answers
from support.calls import ROOT
from support.checks import assert_hidden

# Digits and Jinja in a credential must stay text.
GIT_USERNAME = "012345"
GIT_PASSWORD = "marked-{{ git }}-password"
INSTANCE = "openshift-gitops"

# In a process of its own, since this one has bound `ansible_collections` to our collection. Each module stops as it
# hands over its spec, before any request.
PRINT_SPECS = """
import importlib, json, sys

class Declared(Exception):
    pass

def declare(**spec):
    raise Declared(spec)

specs = {}
for name in sys.argv[1:]:
    module = importlib.import_module(f"ansible_collections.awx.awx.plugins.modules.{name}")
    module.ControllerAPIModule = declare
    try:
        module.main()
    except Declared as declared:
        specs[name] = declared.args[0]
print(json.dumps(specs))
"""

pytestmark = pytest.mark.skipif(not (PEERS / ".done").exists(), reason="needs awx.awx, which `make pytest` fetches")


@pytest.fixture(scope="module")
def configuration(tmp_path_factory):
    return Configuration(record_configuration(tmp_path_factory.mktemp("awx")))


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """A later run, with the hub `west` and the wave `canary` gone, and `early` and `late` swapped."""
    nodes = ["wave-canary", "approve-late", "wave-late", "approve-early", "wave-early", "doctor"]
    stored = {
        "hosts": [{"name": "east"}, {"name": "west"}],
        "workflow_job_template_nodes": [{"identifier": node} for node in nodes],
    }
    variables = {**SECRETS, "awx_hubs": ["east"], "awx_waves": ["early", "late", "last"], "awx_update_secrets": True}
    return Configuration(record_configuration(tmp_path_factory.mktemp("awx"), variables=variables, stored=stored))


@pytest.fixture
def server(request, tmp_path):
    if not os.environ.get("LAB_AWX"):
        pytest.skip("needs an AWX server in LAB_AWX")
    if not (project_url := os.environ.get("LAB_AWX_PROJECT")):
        git, project = request.getfixturevalue("git"), EXAMPLE / "project"
        git.commit({str(path.relative_to(project)): path.read_text() for path in project.rglob("*.yml")})
        project_url = git.url
    return Server(os.environ["LAB_AWX"], project_url, tmp_path)


@pytest.fixture
def awx(configuration, tmp_path):
    controller = Controller(configuration, tmp_path)
    controller.add_credential("Git login for Argo CD", username=GIT_USERNAME, password=GIT_PASSWORD)
    return controller


def add_kubeconfig(awx, contexts):
    entries = [kubeconfig.entry(name, one.server, one.ca_pem, one.token) for name, one in contexts.items()]
    text = kubeconfig.write(awx.folder / "pasted", entries, current="").read_text()
    awx.add_credential("Kubeconfig", kubeconfig=text)


def test_every_call_fits_the_argument_specs_of_awx(configuration, edited):
    calls = configuration.calls + edited.calls
    modules = {module for module, arguments in calls}
    specs = json.loads(subprocess.check_output([sys.executable, "-c", PRINT_SPECS, *modules], cwd=PEERS))
    assert specs.keys() == modules >= {"credential_type", "job_template", "workflow_job_template_node", "schedule"}
    for module, arguments in calls:
        rules = {key: value for key, value in specs[module].items() if key != "supports_check_mode"}
        assert ArgumentSpecValidator(**rules).validate(arguments).error_messages == [], module


def test_every_name_is_defined_before_it_is_used(configuration):
    references = {
        "credential_type": "credential_type",
        "credentials": "credential",
        "default_environment": "execution_environment",
        "inventory": "inventory",
        "project": "project",
        "success_nodes": "workflow_job_template_node",
        "unified_job_template": "job_template",
        "workflow_job_template": "workflow_job_template",
    }
    defined = set()
    for module, arguments in configuration.calls:
        for key in references.keys() & arguments.keys():
            names = arguments[key] if isinstance(arguments[key], list) else [arguments[key]]
            assert {(references[key], name) for name in names} <= defined
        defined.add((module, arguments.get("name") or arguments["identifier"]))


def test_an_approval_is_linked_in_a_call_of_its_own(configuration):
    """With both, awx.awx looks for the links under the approval's template, and AWX answers 404."""
    (approval,) = [arguments for module, arguments in configuration.calls if "approval_node" in arguments]
    assert approval.keys().isdisjoint({"success_nodes", "failure_nodes", "always_nodes"})


def test_stored_secrets_are_replaced_only_on_request(configuration, edited):
    """By default, awx.awx writes them and reports a change on every run."""
    assert [one["update_secrets"] for one in configuration.named("credential").values()] == [False, False]
    assert [one["update_secrets"] for one in edited.named("credential").values()] == [True, True]


def test_the_project_is_fetched_on_every_run_but_a_check(configuration, tmp_path):
    """Otherwise AWX finds no playbook after a failed first fetch, however often the run is repeated."""
    checked = Configuration(record_configuration(tmp_path, "--check"))
    assert configuration.named("project")["Argo CD fleet"]["update_project"] is True
    assert checked.named("project")["Argo CD fleet"]["update_project"] is False


def test_the_inventory_states_its_kind(configuration):
    """Otherwise awx.awx compares null with the empty text that AWX stores, and every check reports a change."""
    assert configuration.named("inventory")["Argo CD hubs"]["kind"] == ""


def test_a_bearer_token_needs_no_kubeconfig(tmp_path):
    variables = {"vault_git_token": "token", "awx_credentials": ["Hub token", "Fleet Git login"]}
    configuration = Configuration(record_configuration(tmp_path, variables=variables))
    assert list(configuration.named("credential")) == ["Fleet Git login"]


def test_former_hubs_and_waves_are_removed(edited):
    removed = [arguments for module, arguments in edited.calls if arguments.get("state") == "absent"]
    assert sorted(one.get("name") or one["identifier"] for one in removed) == ["approve-early", "wave-canary", "west"]


def test_waves_are_linked_from_the_last_one_back(edited):
    """No link then leads into an old one, so none closes a cycle, which AWX would refuse."""
    links = [(one["identifier"], *one["success_nodes"]) for module, one in edited.calls if "success_nodes" in one]
    assert links == [
        ("approve-late", "wave-late"),
        ("approve-last", "wave-last"),
        ("wave-last", "doctor"),
        ("wave-late", "approve-last"),
        ("wave-early", "approve-late"),
    ]


def test_a_server_takes_the_example_and_a_second_run_changes_nothing(server):
    server.configure()
    assert server.configure().count("changed") == 0
    assert server.configure("--check").count("changed") == 0
    assert workflow_of(server) == ["wave-canary", "approve-production", "wave-production", "doctor"]
    templates = server.list("job_templates", project__name="Argo CD fleet")
    assert sorted(one["playbook"] for one in templates) == sorted(path.name for path in ROOT.glob("playbooks/*.yml"))
    schedules = server.list("schedules", name__contains="Argo CD")
    assert [bool(schedule["next_run"]) for schedule in schedules] == [True] * 4


def test_a_server_follows_edits_of_hubs_and_waves(server):
    server.configure(awx_hubs=["east", "north"], awx_waves=["first", "canary", "late", "production"])
    server.configure(awx_waves=["canary", "production", "late"])
    assert [host["name"] for host in server.list("hosts", inventory__name="Argo CD hubs")] == ["east", "west"]
    later = ["approve-production", "wave-production", "approve-late", "wave-late"]
    assert workflow_of(server) == ["wave-canary", *later, "doctor"]


def workflow_of(server):
    """The identifiers, from the one root along the successes."""
    found = server.list("workflow_job_template_nodes", workflow_job_template__name="Argo CD rollout with approvals")
    nodes = {node["id"]: node for node in found}
    upcoming = nodes.keys() - {later for node in found for later in node["success_nodes"]}
    identifiers = []
    while upcoming:
        (node,) = [nodes[key] for key in upcoming]
        identifiers.append(node["identifier"])
        upcoming = node["success_nodes"]
    return identifiers


def test_every_playbook_has_a_template_and_a_wrapper(configuration):
    playbooks = sorted(template["playbook"] for template in configuration.named("job_template").values())
    assert playbooks == sorted(path.name for path in ROOT.glob("playbooks/*.yml"))
    for name in playbooks:
        wrapper = yaml.safe_load((EXAMPLE / "project" / name).read_text())
        assert wrapper[-1]["ansible.builtin.import_playbook"] == f"gitops.argocd.{name.removesuffix('.yml')}"


def test_schedules_and_nodes_answer_their_surveys(configuration):
    templates = configuration.named("job_template")
    schedules = list(configuration.named("schedule").values())
    nodes = list(configuration.workflow())
    assert [node["identifier"] for node in nodes] == ["wave-canary", "approve-production", "wave-production", "doctor"]
    assert [templates[one["unified_job_template"]]["playbook"] for one in schedules] == [
        "backup.yml",
        "clusters.yml",
        "doctor.yml",
        "status.yml",
    ]
    for schedule in schedules:
        assert rrulestr(schedule["rrule"])[1]
    for launcher in [*schedules, *(node for node in nodes if "approval_node" not in node)]:
        survey_answers(templates[launcher["unified_job_template"]], launcher.get("extra_data", {}))


def test_site_accepts_the_answers_and_artifacts_of_earlier_nodes(configuration, play):
    surveys = [template["survey_spec"]["spec"] for template in configuration.named("job_template").values()]
    answers = {question["variable"]: question.get("default", "text") for survey in surveys for question in survey}
    artifacts = {"argocd_rollout_waves": [{"name": "canary"}], "argocd_changed_clusters": [], "argocd_findings": []}
    del answers["argocd_rollout_wave"]
    tasks = [
        {"gitops.argocd.preflight": None, "vars": {**answers, **artifacts}},
        {"debug": {"msg": "accepted"}},
        {"gitops.argocd.preflight": None, "vars": {"argocd_rollout_waves": "canary"}},
    ]
    played = play(tasks, fails=True)
    assert played.count("ok") == 2
    assert "Did you mean 'argocd_rollout_wave'?" in played.output


@pytest.mark.skipif(ansible_version < "2.19", reason="earlier versions keep an answer as text")
@pytest.mark.parametrize(
    ("template", "variable", "answer", "read"),
    [
        ("rollout", "release", "1.10", "1.1"),
        ("rollout", "argocd_rollout_wave", "0", "0"),
        ("rollback", "rollback_to", "1.10", "1.1"),
        ("backup", "backup_name", "2025-01-31", "2025-01-31"),
    ],
)
def test_an_answer_that_is_no_longer_text_is_refused(awx, template, variable, answer, read):
    """The wave 0 would count as no answer, which runs all waves."""
    awx.hosts = ["east"]
    (job,) = awx.launch(f"Argo CD {template}", fails=True, **{variable: answer})
    assert (
        f"The answer for {variable} looks like a number, a date or a boolean, so Ansible read it as {read}."
        in job.output
    )
    assert "gitops.argocd" not in job.output


SALE = {"freeze_name": "sale", "freeze_reason": "{{ 7 * 7 }} orders"}
FROZEN = {"name": "sale", "state": "present", "reason": "{{ 7 * 7 }} orders"}


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    ("playbook", "answers", "options"),
    [
        ("rollback", {}, {}),
        ("rollback", {"rollback_to": "4", "rollback_waves": "canary, late"}, {"to": "4", "waves": ["canary", "late"]}),
        full("rollback", {"rollback_name": "web", "rollback_to": "v1.4.0"}, {"name": "web", "to": "v1.4.0"}),
        ("freeze", {**SALE, "freeze_targets": "eu, us"}, {**FROZEN, "clusters": ["eu", "us"]}),
        full("freeze", {**SALE, "freeze_scope": "projects", "freeze_targets": "a"}, {**FROZEN, "projects": ["a"]}),
        full("freeze", {**SALE, "freeze_scope": "selector", "freeze_targets": "a,b"}, {**FROZEN, "selector": "a,b"}),
        full("freeze", {**SALE, "freeze_scope": "the whole fleet"}, FROZEN),
        full("freeze", {"freeze_name": "sale", "freeze_action": "thaw"}, {"name": "sale", "state": "absent"}),
        full("status", {}, {}),
        full("status", {"status_selector": "team=shop"}, {"selector": "team=shop"}),
    ],
)
def test_answers_become_options_and_an_empty_one_sets_nothing(awx, playbook, answers, options):
    awx.hosts = ["east"]
    wrapper = awx.project / f"{playbook}.yml"
    publish = {"ansible.builtin.set_stats": {"data": {"options": f"{{{{ argocd_{playbook} }}}}"}}}
    last = {"hosts": "all", "gather_facts": False, "tasks": [publish]}
    wrapper.write_text(yaml.safe_dump([*yaml.safe_load(wrapper.read_text())[:-1], last]))
    (job,) = awx.launch(f"Argo CD {playbook}", **answers)
    assert job.artifacts == {"options": options}


@pytest.mark.parametrize(
    "answers",
    [
        {"freeze_targets": " "},
        full({"freeze_scope": "the whole fleet", "freeze_targets": "eu"}),
        full({"freeze_action": "thaw", "freeze_targets": "eu"}),
    ],
)
def test_a_freeze_takes_no_wider_scope_than_was_asked(awx, answers):
    awx.hosts = ["east"]
    (job,) = awx.launch("Argo CD freeze", fails=True, **SALE, **answers)
    assert "To freeze the whole fleet, choose that" in job.output
    assert "gitops.argocd" not in job.output


def test_each_slice_sees_its_own_hub(awx, hub, namespace):
    """The survey chooses `east`, so the other slice has nothing to do."""
    add_kubeconfig(awx, {"east": hub})
    awx.variables |= {"argocd_namespace": namespace}
    (awx.project / "hubs/east.yml").write_text(
        yaml.safe_dump(
            {
                "argocd_connection": {"context": "east"},
                "argocd_clusters": [{"name": "local", "server": "https://kubernetes.default.svc"}],
            }
        )
    )
    east, west = awx.launch("Argo CD clusters", argocd_hosts="east")
    assert (east.artifacts, east.changed) == ({"argocd_changed_clusters": ["local"]}, {"east": 1})
    assert (west.artifacts, west.changed) == ({}, {})
    assert len(hub.list("Secret", namespace, "argocd.argoproj.io/secret-type=cluster")) == 1
    assert_hidden(awx.output, hub.token)


def test_the_bearer_token_and_the_git_login(awx, hub, namespace):
    awx.hosts = ["token"]
    awx.add_bearer_token(hub)
    awx.variables |= {"argocd_namespace": namespace, "argocd_controller_rbac": []}
    awx.launch("Argo CD configure")
    (secret,) = hub.list("Secret", namespace, "argocd.argoproj.io/secret-type=repository")
    login = hub.secret(secret["metadata"]["name"], namespace)
    assert (login["username"], login["password"]) == (GIT_USERNAME, GIT_PASSWORD)
    assert_hidden(awx.output, hub.token, GIT_PASSWORD)


def with_kubeconfig(awx, fleet):
    awx.hosts = ["east"]
    add_kubeconfig(awx, {"east": fleet.hub, **{f"east-{spoke.name}": spoke for spoke in fleet.spokes}})
    return ["east-pre", "east-pro"]


def with_bearer_token(awx, fleet):
    awx.hosts = ["token"]
    awx.configuration = Configuration(json.loads(json.dumps(awx.configuration.calls).replace('"east"', '"token"')))
    awx.add_bearer_token(fleet.hub)
    for one in fleet.spokes:
        awx.variables |= {
            f"{one.name}_host": one.server,
            f"{one.name}_ca_pem": one.ca_pem,
            f"vault_{one.name}_token": one.token,
        }
    return ["pre", "pro"]


def run_workflow(awx, fleet, clusters):
    """A commit that lands during the approval must not reach production."""
    commit = fleet.release("v1.5.0")
    (workflow,) = awx.configuration.named("workflow_job_template").values()
    answers = survey_answers(workflow, {"release": "main"})
    artifacts = {}
    for node in awx.configuration.workflow():
        if "approval_node" in node:
            assert [wave["state"] for wave in artifacts["argocd_rollout_waves"]] == ["finished", "pending"]
            assert list(artifacts["argocd_rollout_rounds"]) == [f"{awx.hosts[0]}/builds"]
            assert fleet.spokes[1].get("ConfigMap", "builds", NAMESPACE)["data"]["release"] == "v1.4.0"
            fleet.release("v1.6.0")
            continue
        (job,) = awx.launch(node["unified_job_template"], {**artifacts, **answers}, **node.get("extra_data", {}))
        artifacts |= job.artifacts
    rows = [(row["cluster"], row["commit"], row["health"]) for row in artifacts["argocd_rollout_applications"]]
    assert rows == [(cluster, commit, "Healthy") for cluster in clusters]
    assert fleet.spokes[1].get("ConfigMap", "builds", NAMESPACE)["data"]["release"] == "v1.5.0"
    assert artifacts["argocd_finding_counts"]["error"] == 0
    return artifacts


def run_incident(launch, fleet, host, clusters):
    """Only the canary has the newest commit. Freeze it, roll back, and thaw."""

    def status(**answers):
        artifacts = launch("status", **answers).artifacts
        rows = [row for row in artifacts["argocd_status_applications"] if row["rollout"]]
        assert (artifacts["argocd_status_missing"], {row["hub"] for row in rows}) == ([], {host})
        return {row["cluster"]: (row["drift"], row["freezes"]) for row in rows}

    canary, production = clusters
    assert launch("freeze", **SALE, freeze_targets=canary, freeze_duration="3600").changed
    assert status() == {canary: ("changing", ["sale"]), production: ("behind", [])}
    assert launch("rollback").changed
    assert fleet.spokes[0].get("ConfigMap", "builds", NAMESPACE)["data"]["release"] == "v1.5.0"
    assert launch("freeze", freeze_name="sale", freeze_action="thaw").changed
    assert status(status_fail_on_drift="true") == dict.fromkeys(clusters, ("held", []))


@pytest.mark.full
@pytest.mark.parametrize("connect", [with_kubeconfig, with_bearer_token])
def test_every_playbook(awx, connect, tmp_path):
    key = x25519.Identity.generate()
    with Lab() as lab:
        fleet = Fleet(lab)
        hub = fleet.hub
        fleet.git.commit(manifests("tenants/shop"))
        fleet.git.require_auth(GIT_USERNAME, GIT_PASSWORD)
        clusters = connect(awx, fleet)
        awx.variables |= {
            "git_url": fleet.git.url,
            "backup_folder": str(tmp_path / "backups"),
            "backup_public_key": str(key.to_public()),
        }

        def launch(playbook, *inherited, **answers):
            (job,) = awx.launch(f"Argo CD {playbook}", *inherited, **answers)
            return job

        assert launch("site", check=True).changed
        assert hub.get("Namespace", INSTANCE) is None
        assert launch("install").changed
        assert launch("configure").changed
        assert launch("clusters").artifacts == {"argocd_changed_clusters": clusters}
        assert launch("applications").changed
        assert launch("tenants").changed
        waves = launch("rollout").artifacts["argocd_rollout_waves"]
        assert [wave["state"] for wave in waves] == ["finished", "finished"]
        again = launch("site")
        assert (again.changed, again.artifacts["argocd_changed_clusters"]) == ({}, [])

        artifacts = run_workflow(awx, fleet, clusters)
        launch("rollout", release="main", argocd_rollout_wave="canary", argocd_rollout_restart="true")
        stale = launch("rollout", artifacts, release="main", argocd_rollout_wave="production", fails=True)
        assert "round" in stale.output
        assert fleet.spokes[1].get("ConfigMap", "builds", NAMESPACE)["data"]["release"] == "v1.5.0"

        run_incident(launch, fleet, awx.hosts[0], clusters)

        (tmp_path / "backups").mkdir()
        assert launch("preview").artifacts.keys() >= {"argocd_preview_summary", "argocd_preview_counts"}
        assert "+argocd_strategy: merge" in launch("export").output
        launch("backup", backup_name="nightly")
        hub.delete("Application", "tenant-shop", INSTANCE)
        launch("restore", argocd_hosts=awx.hosts[0], backup_name="nightly", backup_key=str(key))
        assert hub.get("Application", "tenant-shop", INSTANCE)

        launch("uninstall", argocd_hosts=awx.hosts[0], uninstall_confirm=INSTANCE)
        assert hub.list("Application") == []
        assert fleet.spokes[1].get("ConfigMap", "builds", NAMESPACE)
        assert_hidden(awx.output, GIT_PASSWORD, str(key), hub.token, *(spoke.token for spoke in fleet.spokes))


@pytest.mark.full
def test_two_hubs_as_slices_and_in_one_rollout(awx):
    with Lab() as lab:
        fleet = Fleet(lab, INSTANCE)
        hubs = {"east": fleet.hub, "west": lab.cluster("west", crds=["argocd"])}
        ArgoCD(hubs["west"], INSTANCE)
        add_kubeconfig(awx, {**hubs, **{f"{name}-{spoke.name}": spoke for name in hubs for spoke in fleet.spokes}})
        awx.variables |= {"git_url": fleet.git.url}

        for name, job in zip(hubs, awx.launch("Argo CD clusters"), strict=True):
            assert job.changed == {name: 1}
            assert job.artifacts == {"argocd_changed_clusters": [f"{name}-pre", f"{name}-pro"]}
            assert len(hubs[name].list("Secret", INSTANCE, "env")) == 2

        awx.launch("Argo CD applications")
        (job,) = awx.launch("Argo CD rollout", argocd_rollout_wave="canary")
        assert job.artifacts["argocd_rollout_rounds"].keys() == {"east/builds", "west/builds"}
        assert {"east-pre", "west-pre"} <= {row["cluster"] for row in job.artifacts["argocd_rollout_applications"]}
