import fnmatch
import random

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._model.patterns import glob_matches


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("h/*", ["h/", "h/a"], ["h/a/b", "h"]),
        ("h/**", ["h/a/b"], ["g/a"]),
        ("a?c", ["abc"], ["a/c", "ac"]),
        ("{pre,pro}-*", ["pre-1", "pro-"], ["dev-1", "pre,pro-1"]),
        ("a{,b{c,d*}}e", ["ae", "abce", "abdxe"], ["abe", "abcxe"]),
        ("{a*,b}c", ["axc", "bc"], ["bxc", "abx"]),
        ("[a-c][!a-c]", ["ad"], ["ab", "dd"]),
        (r"a\*,}", ["a*,}"], ["ab,}"]),
        ("", [""], ["a"]),
        ("{a,b", [], ["a", "{a,b"]),
        ("[z-a]", [], ["z"]),
    ],
)
def test_globs(pattern, matching, others):
    assert [text for text in matching + others if glob_matches(pattern, text, "/")] == matching


def test_wildcards_agree_with_fnmatch():
    chance = random.Random(1)
    for _round in range(3000):
        pattern = "".join(chance.choices(["a", "b", "*", "?", "[ab]", "[!a]"], k=chance.randrange(7)))
        text = "".join(chance.choices("abc", k=chance.randrange(7)))
        assert glob_matches(pattern, text) == fnmatch.fnmatchcase(text, pattern), (pattern, text)


@pytest.mark.parametrize("part", ["*a", "**a", "{a,a,*}"])
def test_many_wildcards_do_not_backtrack(part):
    assert not glob_matches(part * 40 + "b", "a" * 250)
    assert glob_matches(part * 40 + "b", "a" * 250 + "b")
