# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: admin_password
short_description: Read the password of Argo CD's admin account
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Reads the password that the operator or Argo CD generated, or that M(gitops.argocd.account) set under an operator.
  - It fails if the password has been changed since, instead of returning one that does not work. That check needs the
    Python library C(bcrypt).
  - It takes the modules' connection options, such as C(context) and C(kubeconfig), as keywords, and reads
    C(argocd_connection) and the same environment variables.
  - Ansible does not apply C(module_defaults) or a task's C(environment) to a lookup.
notes:
  - Ansible does not mask what a lookup returns. Set C(no_log) on a task that would show it.
options:
  _terms:
    description: The namespaces of the instances. If there are none, O(namespace) applies.
    type: list
    elements: str
  namespace:
    description:
      - The Argo CD instance's namespace.
      - Falls back to C(argocd_namespace), then to E(ARGOCD_NAMESPACE), then to the only instance.
    type: str
"""

EXAMPLES = r"""
- name: Keep the admin password for a later task
  ansible.builtin.set_fact:
    admin_password: "{{ lookup('gitops.argocd.admin_password', 'openshift-gitops', context='hub') }}"
  no_log: true
"""

RETURN = r"""
_raw:
  description: The password of each instance.
  type: list
  elements: str
"""

import os
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.runtime import Runtime
from ..module_utils._instance.accounts import read_admin_password
from ..module_utils._instance.discovery import instance_namespace
from ..module_utils._kube.session import Session
from ..module_utils._task.execution import execute
from ..module_utils._task.module import Module, Result
from ..module_utils._task.options import Namespaced
from ..plugin_utils._plain import plain
from ..plugin_utils._scope import Scope


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        # Results are redacted, so the passwords leave by this list.
        passwords: list[str] = []

        def read(session: Session, options: Namespaced) -> Result:
            passwords.append(read_admin_password(session, instance_namespace(session, options)))
            return {}

        for given in [{**kwargs, "namespace": term} for term in terms] or [kwargs]:
            runtime = Runtime(os.environ, folders=(self._loader.get_basedir(), os.getcwd()))
            scope = Scope(self._templar, variables or {}, runtime.secrets)
            namespace = given.get("namespace") or scope.render(scope.raw.get("argocd_namespace")) or None
            try:
                options = scope.connected(plain({**given, "namespace": namespace}, runtime.secrets))
            except InvalidInput as error:
                raise AnsibleLookupError(str(error)) from None
            result = execute(Module(Namespaced, read), options, runtime)
            for warning in result.get("warnings", ()):
                Display().warning(warning)
            if result.get("failed"):
                raise AnsibleLookupError(result["msg"])
        return passwords
