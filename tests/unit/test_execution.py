from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._task.execution import execute
from ansible_collections.gitops.argocd.plugins.module_utils._task.module import Module
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import Options


def test_an_unexpected_error_returns_its_traceback_masked():
    def broken(session, options):
        raise KeyError(session.options["api_key"])

    result = execute(Module(Options, broken), {"api_key": "s3cret-token"}, Runtime({}))
    assert result["failed"] and "report this as a bug" in result["msg"]
    assert "in broken" in result["exception"] and result["exception"].endswith("KeyError: '********'\n")
    assert "s3cret" not in str(result)
