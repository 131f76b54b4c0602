"""The module `notifications`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.fields import Object
from ..._kube.session import Session
from ..._task.options import Guarded, Namespaced, Stateful, Waiting


@dataclass(frozen=True, kw_only=True, repr=False)
class NotificationsOptions(Guarded, Waiting, Stateful, Namespaced):
    pass


def check_notifications(options: NotificationsOptions) -> None:
    raise NotImplementedError


def ensure_notifications(session: Session, options: NotificationsOptions) -> Object:
    raise NotImplementedError
