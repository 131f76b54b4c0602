"""Argo CD's messages, recognised."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .findings import CATALOG

_LONGEST_TEXT = 50_000
_NAME = r"[a-z0-9][-a-z0-9.]{0,252}"
_DENIAL = (
    rf'(?:"(?P<name>[^"\s]{{1,253}})" )?is forbidden: user "[^"]{{1,400}}" cannot (?P<verb>[a-z]+) resource '
    rf'"(?P<resource>{_NAME})" in api group "(?P<group>(?:{_NAME})?)"(?: in the namespace "(?P<namespace>{_NAME})")?'
)
_CACHE_FAILURE = re.compile("failed to load initial state of resource|failed to sync cluster", re.IGNORECASE)
# Argo CD asks the cluster for its version before it renders, and reports a failure there as one of the target state.
_SOURCE_FAILURE = re.compile(
    "failed to load target state(?!: failed to get (?:destination )?cluster[ :])"
    "|failed to list refs|unable to resolve '|: app path does not exist",
    re.IGNORECASE,
)
_NO_CONNECTION = "dial tcp|i/o timeout|deadline exceeded|handshake timeout|connection (?:refused|reset|timed out)"
_UNREACHABLE = re.compile(
    f"(?:live state|cluster info|sync cluster|version for cluster).{{0,600}}?(?:{_NO_CONNECTION}|x509:)", re.IGNORECASE
)


class Symptom(NamedTuple):
    """The id of a finding, and whatever the message names."""

    id: str
    namespace: str = ""
    kind: str = ""
    name: str = ""
    verb: str = ""
    group: str = ""
    resource: str = ""
    # The second Application that claims a resource.
    other: str = ""


def _compiled(*rows: tuple[str, str]) -> list[tuple[str, re.Pattern[str]]]:
    return [(finding_id, re.compile(pattern, re.IGNORECASE)) for finding_id, pattern in rows]


# A message can show several of these.
_IN_CLUSTER = _compiled(
    ("cluster-resources-not-managed", r'cluster level (?P<kind>\w+) "(?P<name>[^"]*)" can not be managed when in'),
    ("namespace-not-managed", rf'namespace "(?P<namespace>{_NAME})" for \w+ "[^"]*" is not managed'),
    ("controller-forbidden", _DENIAL),
    ("controller-cannot-escalate", "attempting to grant rbac permissions not currently held"),
    ("project-missing", r"application referencing project \S+ which does not exist"),
    ("project-source-denied", r"repo \S+ is not permitted in project"),
    ("project-destination-denied", "do not match any of the allowed destinations in project"),
    ("project-destination-denied", rf"namespace (?P<namespace>{_NAME}) is not permitted in project"),
    ("project-resource-denied", r"resource (?P<group>[-\w.]*):(?P<kind>\w+) is not permitted in project"),
    ("project-namespace-denied", "is not permitted to use project"),
    ("sync-window-closed", "sync operation blocked by sync window"),
    ("destination-unknown", r'cluster "[^"]*" not found|there are no clusters with this name'),
    ("destination-disabled", r'cluster "[^"]*" is disabled'),
    ("cluster-name-duplicate", "clusters with the same name"),
    ("cluster-tls-conflict", "root certificates file with the insecure flag"),
    ("cluster-credentials-refused", r"asked for the client to provide credentials|: unauthorized(?:$|[;,\n]|\.\s)"),
    ("cluster-credentials-refused", "remote error: tls: (?:expired certificate|bad certificate|certificate required)"),
    ("cluster-login-failed", "getting credentials: "),
    ("application-invalid", r"spec\.source\.\w+ .{0,60}required|can't have both name and server"),
    ("namespace-missing", rf'namespaces "(?P<namespace>{_NAME})" not found'),
    ("kind-missing", "crd is installed on the destination cluster|no matches for kind"),
    ("resource-immutable", "field is immutable|updates to statefulset spec for fields other than"),
    ("resource-shared", r"is part of applications \S+ and (?P<other>[-\w./]*\w)"),
    ("resource-repeated", r"appeared \d+ times among application resources"),
    ("resource-excluded", "is excluded in the settings"),
    ("resource-orphaned", r"application has \d+ orphaned resources"),
)
# The first that matches is the cause. One without an id is known to be none of those below it.
_IN_SOURCE = _compiled(
    ("", "failed timeout after|signal: killed"),
    # It contacts nobody, and quotes the chart's own text and parameters.
    ("manifests-invalid", "helm template"),
    ("component-unavailable", "code = unavailable"),
    ("repository-host-key-changed", "knownhosts: key mismatch|remote host identification has changed"),
    ("repository-host-key-unknown", "knownhosts: key is unknown|host key verification failed"),
    ("repository-certificate-untrusted", "x509: certificate|ssl certificate problem|certificate verification failed"),
    (
        "repository-login-damaged",
        r'load key "[^"]{0,300}": |ssh: (?:no key found|short read|parse error|this private key is passphrase)'
        "|could not parse private key",
    ),
    (
        "repository-credentials-refused",
        "unable to authenticate|authorization failed|authentication failed|invalid username or (?:password|token)"
        r"|permission denied(?: \(|, please try)|access denied|403 forbidden|(?:error|status code):? 403"
        "|could not refresh installation",
    ),
    (
        "repository-credentials-missing",
        "authentication required|ssh agent requested|could not read (?:username|password)|401 unauthorized"
        "|(?:error|status code):? 401|basic credential not found",
    ),
    ("revision-missing", "unable to resolve '|couldn't find remote ref|not our ref"),
    ("path-missing", "app path does not exist"),
    ("repository-unreachable", f"repository (?:'[^']{{0,500}}' )?not found|could not resolve host|{_NO_CONNECTION}"),
    ("", "failed to list refs|failed to run '[^']{0,500}git fetch"),
    ("manifests-invalid", "kustomize (?:build|edit)|failed to (?:unmarshal|evaluate jsonnet)|error converting yaml"),
)


def symptoms_in(text: str) -> list[Symptom]:
    text = text[:_LONGEST_TEXT].replace('\\"', '"')
    # What follows comes from a repository's own files, so it must never pass for a refusal that asks for rights.
    source = _SOURCE_FAILURE.search(text)
    found = list(_cluster_symptoms(text[: source.start()] if source else text))
    if source:
        cause = next((name for name, pattern in _IN_SOURCE if pattern.search(text, source.start())), "")
        found += [Symptom(cause)] if cause else []
    return list(dict.fromkeys(found))


def _cluster_symptoms(text: str) -> Iterator[Symptom]:
    for finding_id, pattern in _IN_CLUSTER:
        for match in pattern.finditer(text):
            is_listing = finding_id == "controller-forbidden" and _CACHE_FAILURE.search(text)
            yield Symptom("controller-cannot-list" if is_listing else finding_id, **match.groupdict(""))
    if _UNREACHABLE.search(text):
        yield Symptom("cluster-unreachable")


def fixes_for(text: str) -> str:
    """What a failed task adds to Argo CD's message. Empty if that is not a known one."""
    ids = list(dict.fromkeys(symptom.id for symptom in symptoms_in(text)))[:3]
    fixes = [f"Fix ({finding_id}): {CATALOG[finding_id].fix}" for finding_id in ids]
    return " ".join([*fixes, "The playbook gitops.argocd.doctor says more."]) if fixes else ""
