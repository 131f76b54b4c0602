#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: applicationset
short_description: Manage Argo CD ApplicationSets
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Creates, updates or deletes an ApplicationSet. A generator or template that Argo CD cannot use fails
    before any write. The template's project is C(default) if omitted.
  - Ansible expands C({{ }}) before the module sees it. Tag Argo CD's templates C(!unsafe), or keep the set in a
    file for M(gitops.argocd.apply).
  - B(Its own options:) O(namespace), O(state), O(strategy), O(labels), O(annotations), O(spec), O(wait_timeout),
    O(max_deletions), O(cascade), O(ignore_owner), O(api), O(name), O(app_namespace), O(wait), O(each). The others are
    the connection's.
notes:
  - B(Checks.) An unknown or empty generator, a wrong matrix or merge, a Go template in the name without C(goTemplate),
    and an unknown sync option fail before any write. A templated C(project) is accepted, although Argo CD's own API
    refuses it.
  - B(Waiting.) To tell new status from old, the wait asks for a refresh, also when nothing changed. It fails with the
    controller's error.
  - B(Check mode.) It lists the Applications that an edit would add, change and delete, with diffs.
  - B(What an edit deletes.) Lists, clusters, matrices, merges and selectors are worked out exactly. For any other
    generator, or a name that is hard to evaluate, the task asks Argo CD's server. Either way it needs consent only if
    an Application goes. The same holds for M(gitops.argocd.apply) and M(gitops.argocd.restore).
  - B(Without the server.) The results of Git, pull request, SCM provider, plugin and cluster decision generators are
    then unknown, as they always are for a change of clusters. Their Applications count as at risk if the edit changes a
    Git generator's repository, revision or path, or another such generator's options. They also do if it changes an
    input of a name that uses a condition, a loop or a rare function, or a C(templatePatch) that may set the name.
  - B(Edits that need no consent.) These are the template's source, destination, labels and sync policy; one more
    generator, list element or Git path; one Git exclusion less; and a cluster label that nothing uses. No edit needs it
    while C(applicationsSync) is C(create-only) or C(create-update) and the controller lets sets choose.
  - B(Limits.) Names may use the functions C(index), C(default), C(printf) with C(%s), C(lower), C(upper), C(normalize),
    C(replace), C(trim), C(trimPrefix), C(trimSuffix), C(trunc) and C(toString). A matrix of more than 200,000
    Applications counts as unknown. So do the clusters, for a user who may not list cluster Secrets.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ApplicationSetOptions.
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
  strategy:
    description: How the stated fields combine with the stored ones. Lists are always
      replaced whole.
    type: str
    choices:
      apply: A field that an earlier run wrote and this one omits is removed. Fields that
        others set stay.
      merge: Only the named fields change.
      replace: The spec becomes exactly what is stated. Others' labels and annotations
        stay.
    default: apply
  labels:
    description: Labels to set. V(null) removes one, and those that others set stay.
    type: dict
  annotations:
    description: Annotations to set. V(null) removes one, and those that others set stay.
    type: dict
  spec:
    description: Any fields of its spec, under Argo CD's own names. V(null) removes one.
    type: dict
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  max_deletions:
    description: If ApplicationSets would delete more Applications than this, the task
      fails before any write.
    type: int
    default: 5
  cascade:
    description:
      - It must be stated to delete the set if one of its Applications has the resources
        finalizer or delete hooks. V(true) deletes them, and those with the finalizer
        take their workloads along. V(false) keeps them and their workloads.
      - An edit that drops or renames such an Application needs V(true).
    type: bool
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  api:
    description: How to reach Argo CD's own server, which renders for previews, expands
      ApplicationSets and names unhealthy resources. The task only reads there, and goes
      on without it. Falls back to the variable C(argocd_api).
    type: dict
    version_added: 2.0.0
    suboptions:
      enabled:
        description: V(false) asks the server nothing, so that check mode renders nothing.
        type: bool
        default: true
      url:
        description: The server's address, such as its Route. If omitted, it is reached
          through Kubernetes' service proxy.
        type: str
      token:
        description: A token of Argo CD. Falls back to E(ARGOCD_AUTH_TOKEN), then to a
          session of a few minutes, which the task signs in memory with the key in C(argocd-secret).
        type: str
      account:
        description: The local account of such a session. It needs the capability C(login).
        type: str
        default: admin
      ca_cert:
        description: The CA of that address, as a file or as PEM text.
        type: str
      validate_certs:
        description: Whether to verify the certificate at that address.
        type: bool
        default: true
      max_parallel:
        description: The most requests that the server gets at once, up to 16.
        type: int
        default: 4
  name:
    description: The ApplicationSet's name. Required, here or in each item of O(each).
    type: str
  app_namespace:
    description: The namespace of the ApplicationSet itself, where that is not the instance's.
    type: str
  wait:
    description:
      - Wait until the controller has generated the Applications of this spec, or until
        a deletion has finished.
      - It does not wait for their health; M(gitops.argocd.application_sync) does.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Deploy monitoring to every production cluster
  gitops.argocd.applicationset:
    name: monitoring
    wait: true
    spec:
      goTemplate: true
      generators:
        - clusters: {selector: {matchLabels: {env: pro}}}
      template:
        metadata:
          name: !unsafe "{{ .nameNormalized }}-monitoring"
        spec:
          source: {repoURL: "https://git.example.com/platform/config.git", path: monitoring}
          destination:
            server: !unsafe "{{ .server }}"
            namespace: monitoring
          syncPolicy: {automated: {}, syncOptions: [CreateNamespace=true]}

- name: Delete the set, and keep its Applications
  gitops.argocd.applicationset:
    name: monitoring
    state: absent
    cascade: false
"""

RETURN = r"""
resource:
  description: The ApplicationSet as stored, without its status. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
deleted:
  description: The names of the Applications that Argo CD deletes because of this task.
  returned: success, without O(each)
  type: list
  elements: str
created:
  description: The names of the Applications that the set would add.
  returned: in check mode, if Argo CD's server has expanded a changed set
  type: list
  elements: str
updated:
  description: The names of the Applications that it would change.
  returned: as RV(created)
  type: list
  elements: str
would_delete:
  description: The names of the Applications that an edit puts at risk.
  returned: when O(cascade) or O(max_deletions) stops the task
  type: list
  elements: str
application_names:
  description: The names of the Applications that it generated.
  returned: after a wait
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._apps.removal import wait_departed
from ..module_utils._features.applications.applicationset import (
    ApplicationSetOptions,
    check_applicationset,
    ensure_applicationsets,
)
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ApplicationSetOptions,
    check=check_applicationset,
    logic=ensure_applicationsets,
    each=Each.TOGETHER,
    scope=("namespace", "app_namespace"),
    departures=wait_departed,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
