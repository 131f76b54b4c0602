"""What was released stays: options, return values, variables, playbooks and plugins."""

import re

import pytest
from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import PUBLISHED, VARIABLES
from ansible_collections.gitops.argocd.tools import interface

from support.calls import ROOT

RECORD = interface.RECORD.relative_to(ROOT)


@pytest.fixture(scope="module")
def current():
    return interface.current()


def test_nothing_is_removed_or_changed(current):
    broken = "\n".join(sorted(interface.recorded() - current))
    assert not broken, (
        f"This is no longer true, which breaks users' playbooks:\n{broken}\n"
        f"Bring it back. If it was never released, or for a new major version, delete those lines from {RECORD}."
    )


def test_additions_are_recorded(current):
    added = "\n".join(sorted(current - interface.recorded()))
    assert not added, f"This is new:\n{added}\nTo promise it, run `make generate` and commit {RECORD}."


@pytest.mark.parametrize(
    ("change", "breaks"),
    [
        ({"type": "int"}, True),
        ({"default": "b"}, True),
        ({"default": None}, True),
        ({"required": True}, True),
        ({"choices": ["a"]}, True),
        ({"aliases": []}, True),
        ({"choices": ["a", "b", "c"]}, False),
        ({"aliases": ["old", "older"]}, False),
    ],
)
def test_which_changes_count_as_breaking(change, breaks):
    def lines(option):
        return set(interface.option_lines("", {"outer": {"type": "dict", "options": {"inner": option}}}))

    before = {"type": "str", "default": "a", "choices": ["a", "b"], "aliases": ["old"]}
    assert bool(lines(before) - lines({**before, **change})) == breaks


def test_the_tables_hold_what_the_roles_read_and_publish():
    defaults = "".join(path.read_text() for path in ROOT.glob("roles/*/defaults/main.yml"))
    outside_roles = {"argocd_connection", "argocd_api", "argocd_hosts", "argocd_in_process", "argocd_sliced"}
    outside_roles |= {"argocd_owner", "argocd_exclusive", "argocd_cascade", "argocd_max_deletions", "argocd_adopt"}
    assert {*re.findall(r"\^(argocd_\w+)\$", defaults), *outside_roles} == set(VARIABLES)
    actions = "".join(path.read_text() for path in ROOT.glob("plugins/action/*.py"))
    assert set(re.findall(r'"(argocd_\w+)": ', actions)) == set(PUBLISHED)
