# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: rollout_gate
short_description: Read a gate for the role rollout
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - The role C(gitops.argocd.rollout) uses this lookup to check its gates before the first write, and to run them.
  - A gate that is not YAML, has no tasks or would end the play fails.
  - If tasks of the gate run on other hosts, it makes a copy in Ansible's temporary folder, in which an unreachable host
    is a failed task.
options:
  _terms:
    description: The paths of task files.
    type: list
    elements: str
  folders:
    description: Where a relative path may start. The first folder that has the file counts.
    type: list
    elements: str
    default: [.]
"""

EXAMPLES = r"""
- name: List the files that a gate includes
  ansible.builtin.debug:
    msg: "{{ lookup('gitops.argocd.rollout_gate', playbook_dir ~ '/smoke.yml').files }}"
"""

RETURN = r"""
_raw:
  description: For each gate, the C(file) to run, and the C(files) and C(roles) that it includes.
  type: list
  elements: dict
"""

import os
from pathlib import Path
from typing import Any

from ansible import constants, template
from ansible.errors import AnsibleError, AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._base.errors import Failure
from ..module_utils._base.files import read_text
from ..plugin_utils._gates import Gate

# From 2.19 on, only marked text is evaluated. A gate is the user's own tasks.
_trusted = getattr(template, "trust_as_template", str)


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[dict[str, Any]]:
        self.set_options(direct=kwargs)
        try:
            return [self._prepared(self._found(str(term))) for term in terms]
        except Failure as failure:
            raise AnsibleLookupError(str(failure)) from None

    def _found(self, gate: str) -> Path:
        folders = list(dict.fromkeys(map(str, self.get_option("folders"))))
        for path in (Path(folder, os.path.expanduser(gate)).absolute() for folder in folders):
            if path.is_file():
                return path
        raise Failure(f"The gate '{gate}' is not a file in {' or '.join(folders)}. Create it, or correct the path.")

    def _prepared(self, path: Path) -> dict[str, Any]:
        gate = Gate(self._read, self._evaluate, Path(self._loader.get_basedir()), Path(constants.DEFAULT_LOCAL_TMP))
        return {"file": str(gate.prepare(path)), "files": list(dict.fromkeys(gate.files)), "roles": gate.roles}

    def _read(self, path: Path) -> str:
        return read_text(self._loader.get_real_file(str(path)))

    def _evaluate(self, text: str) -> str | None:
        try:
            return str(self._templar.template(_trusted(text)))
        except AnsibleError:
            return None
