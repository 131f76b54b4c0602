import json

import pytest

from lab.pki import Authority
from lab.reader import decoded
from support.checks import assert_hidden
from support.clusters import secrets_of, store_secret
from support.keys import ssh_key

URL = "https://git.example.com/platform/config.git"
SSH_URL = "git@git.example.com:platform/config.git"
SSH_KEY = ssh_key()[0]
CERT, KEY = Authority("git").issue("bot")
GOOGLE = {"private_key": KEY, "type": "service_account"}
AZURE = {"azure_client_id": "client", "azure_tenant_id": "tenant", "azure_client_secret": "azure-s3cret"}
LOGIN = {"username": "bot", "password": "first-s3cret"}


@pytest.fixture
def stored(hub, namespace):
    return lambda kind="repository": [decoded(secret) for secret in secrets_of(hub, namespace, kind)]


def test_add_change_remove(run, hub, namespace, stored):
    repo = {"namespace": namespace, "url": URL}
    result = run.converges(hub, "repository", **repo, credentials=LOGIN, insecure=True, depth=1)
    assert stored() == [{"url": URL, "type": "git", "insecure": "true", "depth": "1", **LOGIN}]
    assert_hidden(result, LOGIN["password"])
    assert "diff" not in run("repository", **repo, credentials=LOGIN, check=True)

    predicted = run("repository", **repo, credentials={**LOGIN, "password": "second-s3cret"}, check=True)
    before, after = (predicted["diff"][0][side]["stringData"] for side in ("before", "after"))
    assert [key for key in after if after[key] != before[key]] == ["password"]
    assert_hidden(predicted, LOGIN["password"], "second-s3cret")

    run.converges(hub, "repository", **repo, insecure=False, depth=0, repo_proxy="http://proxy.example.com:3128")
    assert stored() == [{"url": URL, "type": "git", "proxy": "http://proxy.example.com:3128", **LOGIN}]
    run.converges(hub, "repository", **repo, remove_credentials=True, repo_proxy="")
    assert stored() == [{"url": URL, "type": "git"}]
    run.converges(hub, "repository", **repo, state="absent")
    assert stored() == []


def test_each_kind_of_login_replaces_the_one_before(run, namespace, stored):
    github = {"github_app_id": 1234, "github_app_installation_id": 41250000, "github_app_private_key": KEY}
    azure_keys = {
        f"azureServicePrincipal{key}": value
        for key, value in zip(("ClientId", "TenantId", "ClientSecret"), AZURE.values(), strict=True)
    }
    kinds = [
        (
            {**LOGIN, "tls_client_cert": CERT, "tls_client_key": KEY},
            {**LOGIN, "tlsClientCertData": CERT, "tlsClientCertKey": KEY},
        ),
        ({"bearer_token": " bearer-s3cret\n"}, {"bearerToken": "bearer-s3cret"}),
        (github, {"githubAppID": "1234", "githubAppInstallationID": "41250000", "githubAppPrivateKey": KEY}),
        ({"gcp_service_account_key": GOOGLE}, {"gcpServiceAccountKey": json.dumps(GOOGLE)}),
        ({"gcp_service_account_key": json.dumps(GOOGLE, indent=2)}, {"gcpServiceAccountKey": json.dumps(GOOGLE)}),
        ({"azure_workload_identity": True}, {"useAzureWorkloadIdentity": "true"}),
        (AZURE, azure_keys),
        ({"username": "bot\n", "password": "\ufefffirst-s3cret\r\n"}, LOGIN),
    ]
    for credentials, expected in kinds:
        result = run("repository", namespace=namespace, url=URL, credentials=credentials)
        assert stored() == [{"url": URL, "type": "git", **expected}]
        assert_hidden(result, KEY.splitlines()[1], "first-s3cret", "bearer-s3cret", "azure-s3cret")


def test_templates_projects_and_registries_are_separate_entries(run, hub, namespace, stored):
    each = [
        {"url": URL},
        {"url": URL, "project": "shop"},
        {"url": URL, "template": True, "credentials": AZURE},
        {"url": SSH_URL, "credentials": {"ssh_private_key": SSH_KEY.replace("\n", "\r\n").strip()}},
        {"url": "registry.example.com/charts", "name": "charts", "enable_oci": True},
        {"url": "oci://registry.example.com/config"},
    ]
    run.converges(hub, "repository", namespace=namespace, each=each)
    expected = [
        {"url": URL, "type": "git"},
        {"url": URL, "type": "git", "project": "shop"},
        {"url": SSH_URL, "type": "git", "sshPrivateKey": SSH_KEY},
        {"url": "registry.example.com/charts", "type": "helm", "name": "charts", "enableOCI": "true"},
        {"url": "oci://registry.example.com/config", "type": "oci"},
    ]
    assert sorted(sorted(data.items()) for data in stored()) == sorted(sorted(data.items()) for data in expected)
    assert stored("repo-creds")[0]["azureServicePrincipalClientID"] == "client"

    run("repository", namespace=namespace, url=URL, project="shop", state="absent")
    assert (len(stored()), len(stored("repo-creds"))) == (4, 1)


def test_another_spelling_of_the_url_is_adopted(run, hub, namespace, stored):
    theirs = {"url": "ssh://git@GIT.example.com/platform/config", "enableLfs": "True", "note": "theirs"}
    store_secret(hub, namespace, "by-hand", theirs, "repository")
    run.converges(hub, "repository", namespace=namespace, url=SSH_URL, type="git", enable_lfs=True)
    assert stored() == [{**theirs, "url": SSH_URL}]
    run.fails("repository", "same to Argo CD", namespace=namespace, each=[{"url": SSH_URL}, {"url": theirs["url"]}])


def test_duplicates_all_get_the_new_password_and_all_go(run, hub, namespace, stored):
    for name in ("one", "two"):
        store_secret(hub, namespace, name, {"url": URL, "password": "old"}, "repository")
    assert "one, two" in run("repository", namespace=namespace, url=URL, credentials=LOGIN)["warnings"][0]
    assert [data["password"] for data in stored()] == [LOGIN["password"]] * 2
    run("repository", namespace=namespace, url=URL, state="absent")
    assert stored() == []


def test_a_stored_key_that_argo_cd_cannot_parse_is_named(run, hub, namespace, stored):
    store_secret(hub, namespace, "broken", {"url": URL, "enableLfs": "yes"}, "repository")
    run.fails("repository", "broken", "'enableLfs' is not true or false", namespace=namespace, url=URL, name="x")
    run("repository", namespace=namespace, url=URL, enable_lfs=True)
    assert stored()[0]["enableLfs"] == "true"


def test_urls_whose_hashes_meet_get_two_secrets(run, hub, namespace, stored):
    name = run("repository", namespace=namespace, url=URL, check=True)["resource"]["metadata"]["name"]
    store_secret(hub, namespace, name, {"url": "https://other.example.com/x"}, "repository")
    run.converges(hub, "repository", namespace=namespace, url=URL)
    assert {data["url"] for data in stored()} == {URL, "https://other.example.com/x"}


def test_many_unchanged_items_are_one_request(run, hub, namespace):
    each = [{"url": f"https://git.example.com/{number}.git"} for number in range(40)]
    assert len(run("repository", namespace=namespace, credentials=LOGIN, each=each)["changed_names"]) == 40
    with hub.audit() as log:
        run("repository", namespace=namespace, credentials=LOGIN, each=each)
    assert [request.verb for request in log.requests] == ["list"]


def test_without_the_namespace(run):
    assert run("repository", namespace="not-yet", url=URL, check=True)["changed"]
    assert not run("repository", namespace="not-yet", url=URL, state="absent")["changed"]


def test_credentials_that_may_not_do_what_was_meant_get_a_warning(run, namespace):
    for credentials, warning in (
        ({"tls_client_cert": CERT, "tls_client_key": KEY}, "beside a login"),
        ({"password": "s3cret "}, "with a space"),
    ):
        assert warning in run("repository", namespace=namespace, url=URL, credentials=credentials)["warnings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "https://bot:hunter2@git.example.com/x"}, "holds a password"),
        ({"url": "https://git.example.com:team/x.git"}, "not a repository's URL"),
        ({"url": " "}, "not a repository's URL"),
        ({"url": "git.example.com/x"}, "has no scheme"),
        ({"url": "oci://registry.example.com/x", "type": "helm"}, "go together"),
        ({"enable_oci": True}, "without a scheme"),
        ({"enable_oci": "maybe"}, "enable_oci"),
        ({"template": True, "project": "shop"}, "ignores 'project'"),
        ({"depth": -1}, "'depth'"),
        ({"repo_proxy": "proxy:3128"}, "'repo_proxy'"),
        ({"labels": {"argocd.argoproj.io/secret-type": "cluster"}}, "set by this module"),
        ({"credentials": LOGIN, "remove_credentials": True}, "contradict"),
        ({"credentials": {"tls_client_cert": CERT, "tls_client_key": Authority("x").issue("y")[1]}}, "not the key of"),
        ({"credentials": {"pasword": "hunter2"}}, "Did you mean 'password'"),
        ({"credentials": {"username": "bot"}}, "needs 'credentials.password'"),
        ({"credentials": {"username": "bot", "password": ""}}, "is empty"),
        ({"credentials": {"password": "hunter2", "bearer_token": "b"}}, "only one"),
        ({"credentials": {"ssh_private_key": SSH_KEY}}, "needs an SSH URL"),
        ({"url": SSH_URL, "credentials": {"password": "hunter2"}}, "does not work over SSH"),
        ({"type": "helm", "credentials": {"bearer_token": "hunter2"}}, "only for Git"),
        ({"credentials": {"github_app_id": "Iv1.abc", "github_app_private_key": KEY}}, "github_app_id"),
        ({"credentials": {"github_app_id": 2**63, "github_app_private_key": KEY}}, "positive number"),
        ({"credentials": {"gcp_service_account_key": "hunter2"}}, "Google key file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_fails_before_any_request(offline, options, message):
    assert_hidden(offline.fails("repository", message, **{"url": URL, **options}), "hunter2")
