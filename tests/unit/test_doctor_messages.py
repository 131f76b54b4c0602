"""Argo CD's messages, the page that lists them, and the dates in certificates."""

import re
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.keys import Lifetime, certificate_lifetimes
from ansible_collections.gitops.argocd.plugins.module_utils._features.doctor.application import shortened
from ansible_collections.gitops.argocd.plugins.module_utils._model.findings import CATALOG
from ansible_collections.gitops.argocd.plugins.module_utils._model.symptoms import Symptom, symptoms_in
from cryptography import x509

from support.calls import ROOT
from support.doctor import certificate

SECTIONS = dict(
    re.findall(r"^### (\S+)\n(.*?)(?=^#|\Z)", (ROOT / "docs/reference/troubleshooting.md").read_text(), re.M | re.S)
)
QUOTED = [
    (finding_id, line)
    for finding_id, section in SECTIONS.items()
    for block in re.findall(r"```text\n(.*?)```", section, re.S)
    for line in block.splitlines()
]
DENIAL = (
    'x "web" is forbidden: User "u" cannot patch resource "deployments" in API group "apps" in the namespace "shop"'
)


def test_the_page_is_generated_from_the_catalog():
    assert list(SECTIONS) == list(CATALOG)


@pytest.mark.parametrize(("finding_id", "text"), QUOTED)
def test_each_quoted_error_is_recognised(finding_id, text):
    for spelling in (text, text[0].upper() + text[1:], f"ComparisonError: {text}"):
        assert [symptom.id for symptom in symptoms_in(spelling)] == [finding_id]


def test_one_message_names_several_rights():
    other = (
        r"namespaces is forbidden: User \"u\" cannot create resource \"namespaces\" in API group \"\" at the cluster"
    )
    assert symptoms_in(f"one or more objects failed to apply, reason: {DENIAL},{other},{DENIAL}") == [
        Symptom("controller-forbidden", "shop", name="web", verb="patch", group="apps", resource="deployments"),
        Symptom("controller-forbidden", verb="create", resource="namespaces"),
    ]


def test_neither_a_chart_nor_a_wildcard_can_ask_for_rights():
    assert symptoms_in(f"Failed to load target state: helm template failed: {DENIAL}") == [Symptom("manifests-invalid")]
    assert symptoms_in(DENIAL.replace("deployments", "*")) == []


def test_a_patch_that_quotes_a_secrets_data_is_cut():
    message = 'error when applying patch:\n{"data":{"key":"c2VjcmV0"}}\nto: x\nfor: "/dev/shm/1": field is immutable'
    assert shortened(message) == "error when applying patch:\n{ … field is immutable"


@pytest.mark.parametrize(("issued", "expires"), [(-400, -1), (-1, 365), (-12000, 20000)])
def test_certificate_dates_agree_with_cryptography(issued, expires):
    pem = certificate(expires, issued)
    parsed = x509.load_pem_x509_certificate(pem.encode())
    assert certificate_lifetimes(pem * 2) == [Lifetime(parsed.not_valid_before_utc, parsed.not_valid_after_utc)] * 2
    lines = pem.splitlines()
    assert certificate_lifetimes("\n".join(lines[:2] + lines[3:])) == []


@pytest.mark.parametrize(
    ("age", "left", "notice", "standing"),
    [
        (0, 1, None, None),
        (9, 1, None, "expiring"),
        (900, 40, None, None),
        (0, 1, 2 * 86400, "expiring"),
        (1, 0, 0, "expired"),
    ],
)
def test_notice(age, left, notice, standing):
    now = datetime.now(timezone.utc)
    assert Lifetime(now - timedelta(days=age), now + timedelta(days=left)).standing(now, notice) == standing
