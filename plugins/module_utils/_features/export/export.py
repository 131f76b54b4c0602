"""The module `export`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.fields import Object
from ..._kube.session import Session
from ..._task.options import Namespaced


@dataclass(frozen=True, kw_only=True, repr=False)
class ExportOptions(Namespaced):
    pass


def check_export(options: ExportOptions) -> None:
    raise NotImplementedError


def ensure_export(session: Session, options: ExportOptions) -> Object:
    raise NotImplementedError
