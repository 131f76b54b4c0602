"""The module `cmd_params`: keys of argocd-cmd-params-cm, and the restarts that bring them into effect."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import listing
from ..._base.fields import Object
from ..._instance.cmd_params import write_params
from ..._instance.discovery import instance_namespace
from ..._instance.installation import find_installation
from ..._kube.objects import PREFIX
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.cmd_params import Params, clean_params
from ..._task.options import Guarded, Namespaced, Stateful, Waiting, option
from .restart import owes_restart, restart_readers

STAMP = f"{PREFIX}restarted-for-params"


@dataclass(frozen=True, kw_only=True, repr=False)
class CmdParamsOptions(Guarded, Waiting, Stateful, Namespaced):
    params: Object = option(
        "The keys and their values. Required, here or in each item of O(each). V(null) removes a key.",
        "Each value is stored in the form that Argo CD reads. A list is joined, and a bare duration is seconds.",
        "A key that is misspelt, that belongs in argocd-cm, or that no workload reads, is an error.",
        required=True,
    )
    restart: bool = option(
        "Restart the workloads that read a changed key, also where an earlier run left that undone.",
        "Under an operator, which restarts them by itself, V(false) refuses such a change.",
        default=True,
    )
    wait: bool = option("Wait until those workloads run with the new values.", default=True)


def check_cmd_params(options: CmdParamsOptions) -> Params:
    return dict.fromkeys(options.params) if options.state == "absent" else clean_params(options.params)


def ensure_cmd_params(session: Session, options: CmdParamsOptions) -> Object:
    params = check_cmd_params(options)
    installation = find_installation(session, instance_namespace(session, options))
    deadline = Deadline(options.wait_timeout) if options.wait else None
    written = write_params(session, installation, params, deadline, may_restart=options.restart)

    restarted, owing = written.restarted, []
    if options.restart:
        restarted += restart_readers(session, STAMP, written.readers, written.values, written.changed, deadline)
    else:
        owing = [one.workload for one in written.readers if owes_restart(STAMP, one, written.values, written.changed)]
    if owing:
        session.warn(f"The new values take effect once {listing(owing)} restarts. Set 'restart: true' for that.")
    return {
        "changed_keys": written.changed,
        "unread_keys": written.unread,
        "restart_needed": bool(owing),
        "restarted": restarted,
    }
