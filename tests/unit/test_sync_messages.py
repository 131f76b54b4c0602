"""A sync that fails on a Secret makes kubectl quote the patch, data included."""

import json

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._features.applications.application_info import summary_of
from ansible_collections.gitops.argocd.plugins.module_utils._model.application import application_of

DATA = "cG9zdGdyZXM6czNjcmV0"
CAUSE = 'Secret "db" is invalid: type: field is immutable'


@pytest.mark.parametrize(
    "patch",
    [json.dumps({"data": {"dsn": DATA}}), json.dumps(json.dumps({"data": {"dsn": DATA}})), f"data:map[dsn:{DATA}]"],
)
def test_a_quoted_secret_is_left_out(patch):
    message = f'error when applying patch:\n{patch}\nto:\nResource: "/v1, Resource=secrets"\nfor: "/tmp/1": {CAUSE}'
    resource = {"kind": "Secret", "name": "db", "status": "SyncFailed", "message": message}
    status = {
        "conditions": [{"type": "SyncError", "message": message}],
        "operationState": {"phase": "Failed", "message": message, "syncResult": {"resources": [resource]}},
    }
    application = {"metadata": {"name": "shop", "namespace": "argocd"}, "spec": {}, "status": status}
    summary = summary_of(application)
    assert DATA not in f"{application_of(application)} {summary}"
    assert summary["operation"]["message"].endswith(CAUSE)
    assert summary["conditions"][0]["message"].endswith(CAUSE)
