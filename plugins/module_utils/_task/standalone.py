"""A module run the ordinary way, in a process of its own."""

from __future__ import annotations

import os

from ansible.module_utils.basic import AnsibleModule

from .._base.documents import HAS_YAML
from .._base.errors import missing_library
from .._base.fields import Object
from .._base.runtime import Runtime
from .._kube.predictions import predictions_of
from .._kube.transport import HAS_KUBERNETES
from .execution import execute
from .module import Module

try:
    from cryptography.fernet import Fernet

    HAS_CRYPTOGRAPHY = True
except ImportError:
    HAS_CRYPTOGRAPHY = False

# How the action plugin says where relative paths start.
FOLDERS = "_argocd_folders"
# In check mode: earlier tasks' predictions and a key on the way in, and this task's, encrypted, on the way out.
PREDICTIONS = "_argocd_predictions"


class _Shell(AnsibleModule):  # type: ignore[misc]
    """Talks to Ansible but never sees the options, or it would log and echo the secrets deep inside them."""

    given: Object
    params: Object

    def _load_params(self) -> None:
        super()._load_params()
        self.given = {key: self.params.pop(key) for key in list(self.params) if not key.startswith("_ansible_")}
        self.argument_spec: Object = {}


def run_module(module: Module) -> None:
    shell = _Shell(argument_spec=module.argument_spec, supports_check_mode=True)
    if not (HAS_KUBERNETES and HAS_YAML and HAS_CRYPTOGRAPHY):
        shell.fail_json(msg=str(missing_library("kubernetes PyYAML cryptography", "to reach a cluster")))
    runtime = Runtime(dict(os.environ), shell.check_mode, folders=tuple(shell.given.pop(FOLDERS, ())))
    handed = shell.given.pop(PREDICTIONS, None)
    if handed:
        runtime.journal = handed["earlier"]
    result = execute(module, shell.given, runtime, diff=shell._diff)
    if handed:
        # Ansible prints a remote module's raw reply at -vvv.
        result[PREDICTIONS] = Fernet(handed["key"]).encrypt(predictions_of(runtime).added.encode()).decode()
    for warning in result.pop("warnings", ()):
        shell.warn(warning)
    if result.pop("failed", False):
        shell.fail_json(**result)
    shell.exit_json(**result)
