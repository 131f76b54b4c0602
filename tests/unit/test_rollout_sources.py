import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._features.rollout.layout import source_keys


def key(url, revision="main"):
    return source_keys({"source": {"repoURL": url, "targetRevision": revision}})


@pytest.mark.parametrize(
    "url",
    [
        "ssh://git@h/t/x.git",
        "ssh://git@h:22/t/x",
        "ssh://deploy@H:2222/t/x.git/",
        "git@h:/t/x.git",
        "https://h/t/x.git",
        "https://bot@h:443/t/x/",
    ],
)
def test_the_spellings_of_one_repository_share_a_pin(url):
    assert key(url) == key("git@h:t/x.git") == key(url, "refs/heads/main")


def test_other_repositories_and_revisions_do_not():
    urls = ["https://h/t/x", "https://h/t/y", "https://g/t/x", "https://h:8443/t/x", "oci://h/t/x"]
    assert len({*map(key, urls), key(urls[0], "next")}) == len(urls) + 1
