"""Which settings become values of the chart, and how stated values meet a release's own."""

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.gitops.argocd.plugins.filter.chart_settings import chart_settings
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._features.install.chart_values import (
    ChartKeys,
    ChartSettingsOptions,
    combined_values,
    without_record,
    without_withdrawn,
)

from support.keys import ssh_key

URL, EXEC = ("argocd-cm", "url"), ("argocd-cm", "exec.enabled")
POLICY, HOSTS = ("argocd-rbac-cm", "policy.csv"), ("argocd-ssh-known-hosts-cm", "ssh_known_hosts")
CONTEXT = ("argocd-notifications-cm", "context")
GITHUB, CORP = (f"{host} {ssh_key()[1]}\n" for host in ("github.com", "git.corp.example"))
RENDERED = {URL: "https://a", EXEC: "false", POLICY: "", HOSTS: GITHUB, CONTEXT: "argocdUrl: https://a\n"}


def folded(variables=None, stated=None, live=None, rendered=RENDERED, root=(), **settings):
    keys = ChartKeys(rendered, [rendered], rendered | (live or {}), stated or {}, root)
    return keys.with_keys(stated or {}, keys.due(ChartSettingsOptions(**chart_settings(variables or {}), **settings)))


def test_only_keys_that_the_chart_renders_otherwise_become_values():
    variables = {
        "argocd_extra_config": {"url": "https://b", "exec.enabled": False, "ui.bannercontent": "Hello"},
        "argocd_accounts": [{"name": "ci", "capabilities": ["apiKey"], "account_password": "never-a-value"}],
    }
    assert folded(variables) == {"configs": {"cm": {"url": "https://b"}}}
    assert folded(variables, root=("cd",)) == {"cd": {"configs": {"cm": {"url": "https://b"}}}}
    assert "never-a-value" not in str(chart_settings(variables))


def test_a_removal_empties_the_charts_default():
    assert folded({"argocd_extra_config": {"url": None}}) == {"configs": {"cm": {"url": ""}}}


def test_withdrawn_keys_and_parts_leave_the_values():
    line = "g, devs, role:readonly\n"
    other = f"git.other.example {ssh_key()[1]}\n"
    values = folded(
        {
            "argocd_extra_config": {"url": "https://b", "exec.enabled": True},
            "argocd_user_rbac": {"policy": line, "admin_groups": ["ops"]},
            "argocd_trust": {"ssh_known_hosts": [CORP, other]},
            "argocd_notifications": {"template_context": {"argocdUrl": "https://b", "region": "eu", "tier": "1"}},
        },
        root=("cd",),
    )
    parts = {EXEC: [], POLICY: ["admin_groups"], HOSTS: [other.strip()], CONTEXT: ["argocdUrl", "tier"]}
    withdrawn = {name: {key: listed} for (name, key), listed in parts.items()}
    assert without_withdrawn(values, withdrawn, ("cd",))["cd"] == {
        "configs": {"cm": {"url": "https://b"}, "rbac": {"policy.csv": line}, "ssh": {"extraHosts": CORP}},
        "notifications": {"context": {"region": "eu"}},
    }
    policy = without_withdrawn(values, {POLICY[0]: {POLICY[1]: ["policy"]}}, ("cd",))["cd"]["configs"]["rbac"]
    assert [text in policy["policy.csv"] for text in ("devs", "ops")] == [False, True]
    assert without_withdrawn({}, withdrawn, ()) == {}


def test_groups_add_to_a_policy_in_the_values():
    line = "g, devs, role:readonly\n"
    stated = {"configs": {"rbac": {"policy.csv": line}}}
    values = folded({"argocd_user_rbac": {"admin_groups": ["ops"]}}, stated, rendered={POLICY: line})
    assert {line.strip(), "g, ops, role:admin"} < set(values["configs"]["rbac"]["policy.csv"].splitlines())
    with pytest.raises(InvalidInput, match=r"stated twice.*configs\.rbac\.policy\.csv"):
        folded({"argocd_user_rbac": {"policy": "g, qa, role:readonly"}}, stated, rendered={POLICY: line})


def test_the_same_meaning_in_both_places_is_no_conflict():
    stated = {"configs": {"cm": {"accounts.ci": "login,apiKey"}}}
    variables = {"argocd_accounts": [{"name": "ci", "capabilities": ["apiKey", "login"]}]}
    assert folded(variables, stated, rendered={("argocd-cm", "accounts.ci"): "login,apiKey"}) == stated


def test_hosts_are_extra_unless_the_charts_own_must_go():
    assert folded({"argocd_trust": {"ssh_known_hosts": [CORP]}}) == {"configs": {"ssh": {"extraHosts": CORP}}}
    only = {"argocd_trust": {"ssh_known_hosts": [CORP], "keep_default_hosts": False}}
    assert folded(only) == {"configs": {"ssh": {"knownHosts": CORP}}}


def test_an_edit_in_the_cluster_that_no_setting_contradicts_is_not_due():
    assert folded({"argocd_trust": {"ssh_known_hosts": [GITHUB]}}, live={HOSTS: GITHUB + CORP, EXEC: "true"}) == {}


def test_the_context_is_a_map():
    stated = {"notifications": {"argocdUrl": "https://a"}}
    expected = {"notifications": {"argocdUrl": "https://a", "context": {"region": "eu"}}}
    assert folded(stated=stated, template_context={"region": "eu"}) == expected
    with pytest.raises(InvalidInput, match="stated twice"):
        folded(stated=stated, template_context={"argocdUrl": "https://b"})


def test_the_filter_refuses_what_the_module_would():
    with pytest.raises(AnsibleFilterError, match="true or false"):
        chart_settings({"argocd_extra_config": {"exec.enabled": "maybe"}})


@pytest.mark.parametrize(
    ("stated", "strategy", "expected"),
    [
        ({"a": {"new": 3}}, "apply", {"a": {"theirs": 1, "new": 3}}),
        ({"a": {"new": 3}}, "merge", {"a": {"theirs": 1, "ours": 2, "new": 3}}),
        ({"a": {"new": 3}}, "replace", {"a": {"new": 3}}),
        (None, "apply", {"a": {"theirs": 1, "ours": 2}}),
    ],
)
def test_strategies(stated, strategy, expected):
    earlier = combined_values({"a": {"theirs": 1}}, {"a": {"ours": 2}}, "apply")
    assert without_record(combined_values(earlier, stated, strategy)) == expected
