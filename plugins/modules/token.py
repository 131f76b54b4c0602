#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: token
short_description: Issue, renew and revoke API tokens of Argo CD
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Issues a token for a local account or for a project's role, and delivers it into a Secret. It needs no login.
  - A run renews the token shortly before it expires, and also after the account got a new password, so schedule it.
    The earlier token stays valid for a while, so there is no gap.
  - With O(state=absent) it revokes the token with all its renewals, and takes it out of the Secret.
  - B(Its own options:) O(namespace), O(state), O(ignore_owner), O(name), O(account), O(project), O(role), O(token_ttl),
    O(renew_before), O(secret), O(reveal), O(each). The others are the connection's.
notes:
  - B(The Secret.) The task fails rather than replace a C(token) key that is not this account's or role's. A Secret that
    the task made is deleted when it is empty. When a token leaves the file under C(argocd_exclusive), it is revoked and
    its Secret stays.
  - B(Renewal.) The next token is also issued when O(token_ttl) changes or the token has expired. If the Secret lacks
    the token, or the server has a new key, the same token is signed again. An earlier token is revoked once its
    successor is older than O(renew_before), or an hour without O(token_ttl). The doctor warns of a token that nothing
    has renewed.
  - B(Storage.) Argo CD lists each token's id and times, an account's in C(argocd-secret) and a role's in the project.
    The id is the name, a dot and a suffix. The token follows from that entry and the server's key, so it is stored only
    in your Secret.
  - B(Projects in Git.) The entry goes into the project's status alone, so it stays Synced. Argo CD's server copies it
    into the spec at its next start, so give the Application an C(ignoreDifferences) for C(.spec.roles[].jwtTokens).
  - B(Limits.) An account in C(spec.localUsers) is refused, since the operator replaces its tokens. Argo CD takes two
    tokens of one role for the same if they were issued in one second. The task never issues such a pair, and refuses to
    revoke only one of a pair that the CLI made.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from TokenOptions.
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
  name:
    description:
      - The token's name among those of its account or role. Required, here or in each
        item of O(each).
      - It is also the id of a token that the CLI made, which the task then takes over.
    type: str
  account:
    description: A local account with the capability C(apiKey).
    type: str
  project:
    description: A project, with O(role).
    type: str
  role:
    description: A role of that project.
    type: str
  token_ttl:
    description: Seconds for which a token is valid. If omitted, a new token never expires,
      and a renewal keeps its lifetime.
    type: int
  renew_before:
    description:
      - A run issues the next token once fewer seconds than this are left. If omitted,
        a third of its lifetime.
      - The earlier token stays valid for at most that long, so that its users can change
        over.
    type: int
  secret:
    description: The Secret that gets the token, under the key C(token). Its other keys
      stay.
    type: dict
    suboptions:
      name:
        description: The Secret's name.
        type: str
        required: true
      namespace:
        description: Its namespace. If omitted, the instance's.
        type: str
  reveal:
    description: Return the token, unmasked. Add C(no_log) to such a task.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Add an account for CI
  gitops.argocd.account:
    name: ci
    capabilities: [apiKey]

- name: Keep a token of 90 days in a Secret
  gitops.argocd.token:
    name: pipeline
    account: ci
    token_ttl: 7776000
    secret: {name: argocd-ci-token}

- name: Revoke it
  gitops.argocd.token:
    name: pipeline
    account: ci
    secret: {name: argocd-ci-token}
    state: absent
"""

RETURN = r"""
id:
  description: The token's id in Argo CD, which is its name, a dot and a suffix. Null if check mode would issue it.
  returned: with O(state=present), without O(each)
  type: str
expires:
  description: When it expires, or null.
  returned: with O(state=present), without O(each)
  type: str
  sample: "2030-01-31T12:00:00Z"
renewed:
  description: Whether it has replaced an earlier one.
  returned: success, without O(each)
  type: bool
token:
  description: The token. Null if check mode would issue it.
  returned: with O(reveal=true), without O(each)
  type: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.access.token import TokenOptions, check_token, ensure_token
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=TokenOptions,
    check=check_token,
    logic=ensure_token,
    each=Each.IN_ORDER,
    scope=("namespace", "account", "project", "role"),
    guard=OwnerGuard,
    reveals=("token",),
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
