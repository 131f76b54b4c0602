"""How far check mode's predictions reach in a user's own play."""

import pytest

from support.catalog import REPO
from support.checks import assert_hidden
from support.clusters import store_secret

PASSWORD = "marked-predicted-password"


def expect(module, options, change, **keywords):
    return {f"gitops.argocd.{module}": options, "register": "r", "failed_when": f"r.changed != {change}", **keywords}


@pytest.mark.parametrize("in_process", [True, False])
def test_in_a_play_they_reach_later_tasks_and_nothing_else(play, hub, namespace, in_process):
    store_secret(hub, namespace, "other", {"url": "https://git.example.com/other.git"}, kind="repository")
    repository = {"url": REPO, "credentials": {"username": "bot", "password": "{{ password }}"}}
    tasks = [
        expect("repository", repository, True),
        expect("repository", repository, False),
        {
            "ansible.builtin.debug": {
                "msg": "{{ hostvars.localhost | dict2items | rejectattr('key', 'eq', 'password') }}"
            }
        },
        expect("repository", repository, True, check_mode=False),
    ]
    variables = {"password": PASSWORD, "argocd_in_process": in_process}
    played = play(tasks, "--check", "--diff", "-vvvv", variables=variables, environment={"ARGOCD_NAMESPACE": namespace})
    assert_hidden(played.output, PASSWORD)
    assert "_argocd_predictions" not in played.output
    assert len(hub.list("Secret", namespace, "argocd.argoproj.io/secret-type=repository")) == 2
    holders = [
        path.name for path in play.folder.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()
    ]
    assert holders == ["variables.yml"]


def test_in_a_real_run_a_question_leaves_no_prediction(play, namespace):
    project = {"namespace": namespace, "name": "shop", "source_repos": ["*"]}
    tasks = [
        expect("project", project, True, check_mode=True),
        {"check_mode": True, "block": [expect("project", project, True), expect("project", project, False)]},
        expect("project", {**project, "name": "other"}, True),
        expect("project", project, True, check_mode=True),
    ]
    assert play(tasks).count("changed") == 4
