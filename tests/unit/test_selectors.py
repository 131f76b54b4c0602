import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._kube.names import parse_selector

LABELS = {"env": "pro", "example.com/tier": "a"}


@pytest.mark.parametrize(
    "text", ["env=pro", "env == pro, !old", "example.com/tier in (a, b),env", "old!=x", "old notin (x)"]
)
def test_matches(text):
    assert parse_selector(text).matches(LABELS)


@pytest.mark.parametrize("text", ["env=pre", "env=pro,old", "!env", "env notin (pro)", "env="])
def test_does_not_match(text):
    assert not parse_selector(text).matches(LABELS)


@pytest.mark.parametrize("text", ["", " ", "env=pro,", "env: pro", "env in pro", "env=a b"])
def test_refused(text):
    with pytest.raises(InvalidInput, match="selector"):
        parse_selector(text)
