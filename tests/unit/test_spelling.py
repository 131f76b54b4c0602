import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.plugin_utils._spelling import check_spelling
from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import check_owners


@pytest.mark.parametrize(
    ("defined", "expected"),
    [
        ({"argocd_conection": {"context": "pro"}}, "'argocd_connection'"),
        ({"argocd_conection": {"context": "pro"}, "argocd_connection": {}}, "'argocd_connection'"),
        ({"argo_connection": {}}, "'argocd_connection'"),
        ({"agrocd_clusters": []}, "'argocd_clusters'"),
        ({"argocd-namespace": "a"}, "'argocd_namespace'"),
        ({"argocd_context": "pro"}, "argocd_connection: {context:"),
        ({"argocd_kube_config": "/a"}, "argocd_connection: {kubeconfig:"),
        ({"argocd_connection_host": "https://a"}, "argocd_connection: {host:"),
        ({"argocd_repos": []}, "'argocd_repositories'"),
        ({"argocd_repos": "{{ shared + own }}"}, "'argocd_repositories'"),
        ({"argocd_apps": [{}]}, "'argocd_applications'"),
        ({"argocd_app_sets": [{}]}, "'argocd_applicationsets'"),
        ({"argocd_rbac": {}}, "'argocd_user_rbac'"),
        ({"argocd_wave": "canary"}, "'argocd_rollout_wave'"),
        ({"argocd_rollout_waves": "canary"}, "'argocd_rollout_wave'"),
        ({"argocd_uninstall_cascade": "false"}, "'cascade' inside argocd_uninstall"),
    ],
)
def test_a_near_miss_names_the_real_variable(defined, expected):
    with pytest.raises(InvalidInput) as raised:
        check_spelling(defined)
    assert expected in str(raised.value)


@pytest.mark.parametrize(
    "defined",
    [
        {"argocd_chart_version": "7.1.0", "argocd_version": "3.5.1", "argocd_url": "https://a", "argocd_password": "a"},
        {"argocd_repo": "https://git.example.com/a.git"},
        {"argocd_apps": [], "argocd_applications": "{{ argocd_apps }}"},
        {"argocd_context": "pro", "argocd_connection": {"context": "{{ argocd_context }}"}},
        {"argocd_project": "shop", "argocd_projects": []},
        {"argocd_application": {"changed": False}},
        {"argocd_cluster": {"name": "pre", "facts": {}}, "argocd_wave": {"name": "canary"}},
        {"argocd_rollout_waves": [], "argocd_changed_clusters": []},
        {"ansible_connection": "local", "app_namespace": "shop", "all_clusters": [], "aws_accounts": []},
    ],
)
def test_the_users_own_variables_are_allowed(defined):
    assert check_spelling(defined) is None


def test_a_variable_that_module_defaults_use_is_allowed():
    assert check_spelling({"argocd_context": "pro"}, ["pro"]) is None


SHOP = {"owner": "shop", "exclusive": True}


@pytest.mark.parametrize(
    ("variables", "clash"),
    [
        ({"argocd_apply": SHOP, "argocd_rollout": {"name": "shop"}}, True),
        ({"argocd_apply": [{"owner": "a"}, SHOP], "argocd_tenants": {"owner": "shop"}}, True),
        ({"argocd_tenants": SHOP, "argocd_rollout": {"name": "shop"}}, True),
        ({"argocd_tenants": SHOP, "argocd_apply": {"owner": "shop", "namespace": "a"}}, True),
        ({"argocd_apply": {**SHOP, "owner": "tenants"}, "argocd_tenants": {"tenants": []}}, True),
        ({"argocd_apply": {**SHOP, "owner": "tenants"}, "argocd_tenants": {}}, False),
        ({"argocd_apply": {"owner": "shop", "exclusive": "no"}, "argocd_rollout": {"name": "shop"}}, False),
        ({"argocd_apply": SHOP, "argocd_rollout": {"name": "web"}}, False),
        ({"argocd_apply": SHOP, "argocd_namespace": "a", "argocd_rollout": {"name": "shop", "namespace": "b"}}, False),
    ],
)
def test_an_exclusive_part_shares_its_owner_with_no_other(variables, clash):
    if clash:
        with pytest.raises(InvalidInput, match="is exclusive for the owner"):
            check_owners(variables)
    else:
        assert check_owners(variables) is None
