"""Flags, durations and other plain values of argocd-cm. Argo CD falls back to its default for one that it misreads."""

from __future__ import annotations

import re

from ..._kube.errors import InvalidInput, suggestion
from ..._kube.times import parse_duration
from ..._operator.generated_settings import TRACKING_METHODS

# Argo CD compares these with one exact word, and takes any other text for the opposite.
_EXACT_FLAGS = {
    "application.sync.impersonation.enabled": "true",
    "application.sync.impersonation.enforced": "false",
    "cluster.inClusterEnabled": "false",
    "exec.enabled": "true",
    "ga.anonymizeusers": "false",
    "helm.enable": "true",
    "jsonnet.enable": "true",
    "kustomize.enable": "true",
    "oidc.tls.insecure.skip.verify": "true",
    "server.rbac.log.enforce.enable": "true",
    "statusbadge.enabled": "true",
    "ui.bannerpermanent": "true",
    "users.anonymous.enabled": "true",
}
# Go's ParseBool reads these.
_PARSED_FLAGS = (
    "admin.enabled",
    "application.sync.requireOverridePrivilegeForRevisionSync",
    "resource.ignoreResourceUpdatesEnabled",
    "server.rbac.disableApplicationFineGrainedRBACInheritance",
)
_OTHER_PARSED_FLAG = re.compile(r"accounts\.[^.]+\.enabled|resource\.customizations\.useOpenLibs\..+")
_FLAG_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE", "t", "T", "1"), "true"),
    **dict.fromkeys(("false", "False", "FALSE", "f", "F", "0"), "false"),
}

# These take only one whole number with one unit. The others also take Go's durations, which have no days.
_SIMPLE_DURATIONS = ("users.session.duration", "webhook.refresh.jitter")
DURATIONS = (
    "timeout.reconciliation",
    "timeout.reconciliation.jitter",
    "timeout.hard.reconciliation",
    *_SIMPLE_DURATIONS,
)
_SIMPLE_DURATION = re.compile(r"[0-9]+[smhd]")
_DAYS = re.compile(r"(?:([0-9]+(?:\.[0-9]+)?)d)?(.*)", re.DOTALL)
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_MOST_SECONDS = 2**63 // 10**9
_LONGEST_DURATION = 40

_NUMBERS = ("server.maxPodLogsToRender", "webhook.maxPayloadSizeMB", "webhook.refresh.jitter.threshold")
_CHOICES = {
    "application.resourceTrackingMethod": TRACKING_METHODS,
    "resource.respectRBAC": ("normal", "strict"),
    "ui.bannerposition": ("top", "bottom", "both"),
}
# Argo CD keeps the spaces around the commas of these.
_UNTRIMMED_LISTS = ("exec.shells", "resource.customLabels")
_CAPABILITIES = ("apiKey", "login")
ACCOUNT = re.compile(r"accounts\.[^.]+")

SCALARS = (*_EXACT_FLAGS, *_PARSED_FLAGS, *DURATIONS, *_NUMBERS, *_CHOICES, *_UNTRIMMED_LISTS, "url")


def readable_form(key: str, text: str, what: str) -> str:
    """The text that Argo CD reads as `text` was meant. Raises if there is none."""
    word = text.strip()
    if key in _EXACT_FLAGS or _is_parsed_flag(key):
        if word not in _FLAG_WORDS:
            raise InvalidInput(f"{what} must be true or false.")
        return _FLAG_WORDS[word]
    if key in DURATIONS:
        return _duration(key, word, what)
    if key in _UNTRIMMED_LISTS:
        return ",".join(item.strip() for item in word.split(","))
    if ACCOUNT.fullmatch(key):
        for item in map(str.strip, text.split(",")):
            if item and item not in _CAPABILITIES:
                raise InvalidInput(f"{what} cannot hold '{item[:40]}'. {suggestion(item, _CAPABILITIES)}")
    elif word and key in _CHOICES and word not in _CHOICES[key]:
        raise InvalidInput(f"{what} cannot be '{word[:40]}'. {suggestion(word, _CHOICES[key])}")
    elif word and key in _NUMBERS and not re.fullmatch(r"[0-9]{1,9}", word):
        raise InvalidInput(f"{what} is not a whole number. Write it with digits alone.")
    elif word and key == "url" and not word.lower().startswith(("https://", "http://")):
        raise InvalidInput(f"{what} is not a web address, so logins through SSO would fail. Start it with https://.")
    return word if key in SCALARS else text


def is_misread(key: str, stored: str, readable: str) -> bool:
    """Whether Argo CD takes a stored text for something else than its readable form."""
    if key in _EXACT_FLAGS:
        return (stored == _EXACT_FLAGS[key]) != (readable == _EXACT_FLAGS[key])
    return stored not in _FLAG_WORDS if _is_parsed_flag(key) else stored != readable


def _is_parsed_flag(key: str) -> bool:
    return key in _PARSED_FLAGS or _OTHER_PARSED_FLAG.fullmatch(key) is not None


def _duration(key: str, text: str, what: str) -> str:
    seconds = _seconds(text)
    if seconds is None or seconds > _MOST_SECONDS:
        raise InvalidInput(f"{what} is not a duration. Write it like '90s' or '5m', or as a number of seconds.")
    if _SIMPLE_DURATION.fullmatch(text) or (key not in _SIMPLE_DURATIONS and "d" not in text):
        return text
    if seconds % 1:
        raise InvalidInput(f"{what} has a fraction of a second, which Argo CD does not read. Round it.")
    unit, size = next((unit, size) for unit, size in _UNITS if seconds % size == 0)
    return f"{int(seconds // size)}{unit}"


def _seconds(text: str) -> float | None:
    match = _DAYS.fullmatch(text)
    if not (match and 0 < len(text) <= _LONGEST_DURATION and text.isascii()):
        return None
    try:
        return round(float(match[1] or 0) * 86400 + parse_duration(match[2] or "0").total_seconds(), 6)
    except (ValueError, OverflowError):
        return None
