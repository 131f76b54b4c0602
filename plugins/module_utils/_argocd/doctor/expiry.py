"""When tokens and certificates end."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

from ..pasted import der_elements

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[-+]\d\d:\d\d)")
_USUAL_NOTICE = timedelta(days=30)
_EXPLICIT_VERSION, _SHORT_TIME = 0xA0, 0x17


@dataclass(frozen=True)
class Lifetime:
    start: datetime | None
    end: datetime

    def standing(self, now: datetime, notice: int | None) -> str | None:
        """'expired', 'expiring' or None. What is short-lived by design gets a shorter notice."""
        if self.end <= now:
            return "expired"
        if notice is not None:
            return "expiring" if (self.end - now).total_seconds() < notice else None
        usual = min(_USUAL_NOTICE, (self.end - self.start) / 4) if self.start else _USUAL_NOTICE
        return "expiring" if self.end - now < usual else None

    def words(self, now: datetime) -> str:
        return f"{'expired' if self.end <= now else 'expires'} on {self.end:%Y-%m-%d at %H:%M} UTC"


def parse_time(text: Any) -> datetime | None:
    match = _RFC_3339.fullmatch(text) if isinstance(text, str) else None
    try:
        return datetime.fromisoformat(match[1] + match[2].replace("Z", "+00:00")) if match else None
    except ValueError:
        return None


def token_lifetime(issued: int | None, expires: int | None) -> Lifetime | None:
    if not expires:
        return None
    start = datetime.fromtimestamp(issued, timezone.utc) if issued else None
    return Lifetime(start, datetime.fromtimestamp(expires, timezone.utc))


def certificate_lifetimes(pem: str) -> list[Lifetime]:
    """Empty if one is damaged. Python's ssl module gives dates only for CAs, and two dates do not earn a library."""
    try:
        return [_validity(base64.b64decode(body)) for body in _CERTIFICATE.findall(pem)]
    except (IndexError, ValueError):
        return []


def _validity(der: bytes) -> Lifetime:
    signed = der_elements(der_elements(der)[0][1])[0][1]
    # The serial number, the algorithm and the issuer come first.
    fields = [content for tag, content in der_elements(signed) if tag != _EXPLICIT_VERSION]
    start, end = (_time(tag, content.decode()) for tag, content in der_elements(fields[3]))
    return Lifetime(start, end)


def _time(tag: int, text: str) -> datetime:
    if tag == _SHORT_TIME:
        text = ("19" if text >= "50" else "20") + text
    return datetime.strptime(text, "%Y%m%d%H%M%SZ").replace(tzinfo=timezone.utc)
