#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: account
short_description: Manage admin and the local accounts of Argo CD
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Sets the password of C(admin), and creates, changes or removes local accounts. An omitted option stays as it is.
  - A password that already matches is not written again. A new one ends the account's sessions and tokens.
  - Setting a password needs the Python library C(bcrypt).
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(name), O(account_password),
    O(capabilities), O(enabled), O(instance), O(wait), O(each). The others are the connection's.
notes:
  - B(Storage.) Password hashes go to C(argocd-secret), and local accounts to C(argocd-cm). Under an operator, accounts
    go to C(spec.extraConfig), the switch for admin to C(spec.disableAdmin), and admin's password also to the Secret
    C(<instance>-cluster), as text. Of an account in C(spec.localUsers), only the password can be set.
  - B(Rights.) A new account has the default role. M(gitops.argocd.user_rbac) gives it more.
  - B(Before the install.) To choose admin's password before the ArgoCD resource exists, give O(namespace) and
    O(instance).
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from AccountOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  state:
    description: Whether it should exist. Removing what is absent succeeds.
    type: str
    choices:
      - present
      - absent
    default: present
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  name:
    description: V(admin), or the name of a local account. Required, here or in each item
      of O(each).
    type: str
  account_password:
    description: The password, of at most 72 bytes.
    type: str
  capabilities:
    description: V(login) allows the UI and the CLI, and V(apiKey) allows tokens. A new
      account starts with V(login).
    type: list
    elements: str
    choices:
      - login
      - apiKey
  enabled:
    description: Whether the account can be used.
    type: bool
  instance:
    description: The name of the ArgoCD resource. Needed only to choose the password of
      C(admin) before that resource exists.
    type: str
  wait:
    description: Under an operator, wait until C(argocd-cm) shows the change.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Set the admin password
  gitops.argocd.account:
    name: admin
    account_password: "{{ vault_argocd_admin }}"

- name: Add an account for CI, and switch admin off
  gitops.argocd.account:
    each:
      - {name: ci, capabilities: [apiKey]}
      - {name: admin, enabled: false}
"""

RETURN = r"""
password_changed:
  description: Whether a new password was stored.
  returned: success, without O(each)
  type: bool
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.access.account import AccountOptions, check_account, ensure_account
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=AccountOptions,
    check=check_account,
    logic=ensure_account,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
