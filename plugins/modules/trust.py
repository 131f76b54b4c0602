#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: trust
short_description: Manage the host keys, certificates and signing keys that Argo CD trusts
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Adds or removes the given entries and leaves all others, under an operator as in an upstream install.
  - Argo CD's pods read them from mounted ConfigMaps, so a change takes a minute or two to reach them.
  - B(Its own options:) O(namespace), O(state), O(ignore_owner), O(ssh_known_hosts), O(keep_default_hosts),
    O(tls_certs), O(gpg_keys), O(each). The others are the connection's.
notes:
  - B(Storage.) The task edits C(argocd-ssh-known-hosts-cm), C(argocd-tls-certs-cm) and C(argocd-gpg-keys-cm). An
    operator reads C(initialSSHKnownHosts) and C(tls.initialCerts) only when it creates them.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from TrustOptions.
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
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  ssh_known_hosts:
    description:
      - Lines as C(ssh-keyscan) prints them, in one text or a list. A key replaces the
        host's other keys of its type.
      - With O(state=absent), a host alone removes all its keys.
    type: list
    elements: str
  keep_default_hosts:
    description: V(false) removes the keys of GitHub, GitLab, Bitbucket and Azure DevOps
      that the task does not give.
    type: bool
    default: true
  tls_certs:
    description: Host names, without a port, and for each the certificates to trust as
      PEM text. V(null) removes a host.
    type: dict
  gpg_keys:
    description:
      - Armoured public keys that may sign commits. One text can hold several.
      - With O(state=absent), a key's ID or fingerprint is enough.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Trust the company's Git server and its release key
  gitops.argocd.trust:
    ssh_known_hosts: "{{ lookup('ansible.builtin.file', 'known_hosts') }}"
    tls_certs:
      git.example.com: "{{ lookup('ansible.builtin.file', 'company-ca.pem') }}"
    gpg_keys:
      - "{{ lookup('ansible.builtin.file', 'release.asc') }}"

- name: Forget a host and a signing key
  gitops.argocd.trust:
    ssh_known_hosts: [old.example.com]
    gpg_keys: [0123456789ABCDEF]
    state: absent
"""

RETURN = r"""
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.repositories.trust import TrustOptions, ensure_trust, planned_changes
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=TrustOptions,
    check=planned_changes,
    logic=ensure_trust,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
