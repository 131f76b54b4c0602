import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._task.redaction import Redactor


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("https://bot:s3cret@git.example.com/a.git", "https://bot:********@git.example.com/a.git"),
        ("issuer: a\nclientSecret: s3cret\n", "issuer: a\nclientSecret: ********\n"),
        ('{"bearerToken":"s3cret"}', '{"bearerToken":********'),
        ("a -----BEGIN EC PRIVATE KEY-----\ns3cret\n-----END EC PRIVATE KEY----- b", "a ******** b"),
        ({"name": "DB_PASSWORD", "value": "s3cret"}, {"name": "DB_PASSWORD", "value": "********"}),
        ({"kind": "Secret", "data": {"url": "czNjcmV0"}}, {"kind": "Secret", "stringData": {"url": "********"}}),
        ({"password": 20260131, "token": False}, {"password": "********", "token": False}),
        ("given-secret, Z2l2ZW4tc2VjcmV0", "********, ********"),
        ("the pre-builds of pre", "the pre-builds of ********"),
    ],
)
def test_masked(value, shown):
    assert Redactor(["given-secret", "pre"]).value(value) == shown


@pytest.mark.parametrize(
    "value",
    [
        "ssh://git@git.example.com:22/a.git",
        "clientSecret: $oidc:secret",
        "Cannot read the token: it expired",
        {"password": "{{ vault_git }}", "existingSecret": "db", "token_expires": "2030-01-01"},
    ],
)
def test_left_readable(value):
    assert Redactor([]).value(value) == value
