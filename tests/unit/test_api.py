"""Argo CD's server behind something that fails now and then."""

import json
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._instance import api
from ansible_collections.gitops.argocd.plugins.module_utils._kube.requester import Requester
from ansible_collections.gitops.argocd.plugins.module_utils._model.kinds import APPLICATION

from support.servers import serving

KUBERNETES = {"kind": "Status", "message": "etcd has no leader"}
RESET = (None, None)


@contextmanager
def server(monkeypatch, fault_for):
    """Gives a function that reads a resource tree, and the count of requests for each last step of a path."""
    monkeypatch.setattr(api, "backoff", lambda *arguments, **keywords: 0)
    seen, runtime = Counter(), Runtime({}, False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            step = self.path.partition("?")[0].rpartition("/")[2]
            seen[step] += 1
            status, body = fault_for(step, seen[step]) or (200, {"loggedIn": True, "nodes": [{"name": "web"}]})
            if status:
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

    with serving(Handler) as address:
        session = SimpleNamespace(
            api={"url": f"http://{address}", "token": "a.b.c"},
            env={},
            runtime=runtime,
            once=lambda key, find: find(),
            client_for=lambda endpoint: SimpleNamespace(requester=Requester(endpoint, runtime)),
        )
        yield lambda: api.open_api(session, "argocd").resource_tree(APPLICATION.ref("shop", "argocd"), "default"), seen


@pytest.mark.parametrize("fault", [RESET, *((status, KUBERNETES) for status in (429, 500, 502, 503, 504))])
def test_each_request_outlives_a_passing_fault(monkeypatch, fault):
    with server(monkeypatch, lambda step, copy: fault if copy == 1 else None) as (read, seen):
        assert read() == [{"name": "web"}]
    assert seen == {"userinfo": 2, "resource-tree": 2}


@pytest.mark.parametrize(
    ("status", "tries", "expected"),
    [(503, 3, "does not answer at .*no leader"), (404, 1, "does not answer at"), (401, 1, "refuses the token")],
)
def test_a_server_that_cannot_be_had_is_soon_given_up(monkeypatch, status, tries, expected):
    failing = server(monkeypatch, lambda step, copy: (status, KUBERNETES))
    with failing as (read, seen), pytest.raises(api.Unavailable, match=expected):
        read()
    assert seen == {"userinfo": tries}


def test_argo_cds_own_error_is_final(monkeypatch):
    faults = {"resource-tree": (500, {"code": 2, "message": "no such chart"})}
    failing = server(monkeypatch, lambda step, copy: faults.get(step))
    with failing as (read, seen), pytest.raises(api.ServerRefusal, match="no such chart"):
        read()
    assert seen == {"userinfo": 1, "resource-tree": 1}
