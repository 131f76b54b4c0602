"""The module `helm_install`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.fields import Object
from ..._kube.session import Session
from ..._task.options import Namespaced, Waiting


@dataclass(frozen=True, kw_only=True, repr=False)
class HelmInstallOptions(Waiting, Namespaced):
    pass


def check_helm_install(options: HelmInstallOptions) -> None:
    raise NotImplementedError


def ensure_helm_install(session: Session, options: HelmInstallOptions) -> Object:
    raise NotImplementedError
