"""The module `cmd_params`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.fields import Object
from ..._kube.session import Session
from ..._task.options import Guarded, Namespaced, Stateful, Waiting


@dataclass(frozen=True, kw_only=True, repr=False)
class CmdParamsOptions(Guarded, Waiting, Stateful, Namespaced):
    pass


def check_cmd_params(options: CmdParamsOptions) -> None:
    raise NotImplementedError


def ensure_cmd_params(session: Session, options: CmdParamsOptions) -> Object:
    raise NotImplementedError
