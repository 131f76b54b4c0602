# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    """One fragment for each group in module_utils/_task/options.py. The default one is for every module."""

    DOCUMENTATION = r"""
requirements:
  - Python 3.10 or newer, with the libraries C(kubernetes), C(PyYAML) and C(cryptography)
attributes:
  check_mode:
    description: Predicts the run without writing or waiting, also where namespaces and CRDs do not exist yet.
    support: full
  diff_mode:
    description: Shows each object that changes, with secrets masked.
    support: full
options:
  kubeconfig:
    description:
      - A kubeconfig file, several joined by C(:), or a kubeconfig as a map or as text.
      - Falls back to E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG) and C(~/.kube/config).
    type: raw
  context:
    description: The kubeconfig's context to use. Falls back to E(K8S_AUTH_CONTEXT), then to the current context.
    type: str
  host:
    description: The API server's URL. Alone, it takes nothing from any kubeconfig. Falls back to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: A bearer token. Falls back to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description: The API server's CA, as a file or as PEM text. Falls back to E(K8S_AUTH_SSL_CA_CERT).
    type: str
    aliases: [ssl_ca_cert]
  validate_certs:
    description: Whether to verify the API server's certificate. Falls back to E(K8S_AUTH_VERIFY_SSL).
    type: bool
    aliases: [verify_ssl]
  client_cert:
    description: A client certificate, as a file or as PEM text. Falls back to E(K8S_AUTH_CERT_FILE).
    type: str
    aliases: [cert_file]
  client_key:
    description: The client certificate's key, as a file or as PEM text. Falls back to E(K8S_AUTH_KEY_FILE).
    type: str
    aliases: [key_file]
  username:
    description: Logs in to OpenShift as this user, and out again after the task. Falls back to E(K8S_AUTH_USERNAME).
    type: str
  password:
    description: The password for the OpenShift login. Falls back to E(K8S_AUTH_PASSWORD).
    type: str
  proxy:
    description:
      - A proxy for the task's own requests.
      - Falls back to E(K8S_AUTH_PROXY), the context's C(proxy-url) and E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts, domains and networks to reach directly, joined by commas. Falls back to E(K8S_AUTH_NO_PROXY).
    type: str
  impersonate_user:
    description: A user to act as. Falls back to E(K8S_AUTH_IMPERSONATE_USER).
    type: str
  impersonate_groups:
    description: The groups of the impersonated user. Falls back to E(K8S_AUTH_IMPERSONATE_GROUPS).
    type: list
    elements: str
  in_cluster:
    description: Use the credentials of the pod that runs the task. They are never used otherwise.
    type: bool
  request_timeout:
    description: Seconds to wait for one reply, and to keep retrying a server that is busy or restarting. 30 if omitted.
    type: int
"""

    EACH = r"""
options:
  each:
    description:
      - Handles many objects in one task. An item takes this module's options, except those of the connection.
        The task's other options are the items' defaults. All items are checked before the first write.
      - The task then returns C(each), with each item's C(name) and C(changed), and C(changed_names).
    type: list
    elements: dict
"""

    NAMESPACE = r"""
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE), then to the only instance.
    type: str
"""

    STATE = r"""
options:
  state:
    description: Whether it should exist. Removing what is absent succeeds.
    type: str
    choices: [present, absent]
    default: present
"""

    STRATEGY = r"""
options:
  strategy:
    description: How the stated fields combine with the stored ones. Lists are always replaced whole.
    type: str
    choices:
      apply: A field that an earlier run wrote and this one omits is removed. Fields that others set stay.
      merge: Only the named fields change.
      replace: The spec becomes exactly what is stated. Others' labels and annotations stay.
    default: apply
"""

    METADATA = r"""
options:
  labels:
    description: Labels to set. V(null) removes one, and those that others set stay.
    type: dict
  annotations:
    description: Annotations to set. V(null) removes one, and those that others set stay.
    type: dict
"""

    TARGET = r"""
options:
  target:
    description: How this task reaches another cluster than its own.
    type: dict
    suboptions:
      kubeconfig:
        description: A kubeconfig file, several joined by C(:), or a kubeconfig as a map or as text.
        type: raw
      context:
        description: The context to use. Without O(target.kubeconfig), it is looked up in the task's kubeconfig.
        type: str
      host:
        description: The API server's URL.
        type: str
      api_key:
        description: A bearer token. It is not stored.
        type: str
      ca_cert:
        description: The API server's CA, as a file or as PEM text.
        type: str
        aliases: [ssl_ca_cert]
      validate_certs:
        description: Whether to verify the API server's certificate.
        type: bool
        aliases: [verify_ssl]
      client_cert:
        description: A client certificate, as a file or as PEM text. It is not stored.
        type: str
        aliases: [cert_file]
      client_key:
        description: The client certificate's key, as a file or as PEM text.
        type: str
        aliases: [key_file]
      username:
        description: Logs in to OpenShift as this user, and out again afterwards.
        type: str
      password:
        description: The password for the OpenShift login.
        type: str
      proxy:
        description: A proxy for this task's requests.
        type: str
      no_proxy:
        description: Hosts, domains and networks to reach directly, joined by commas.
        type: str
      impersonate_user:
        description: A user to act as.
        type: str
      impersonate_groups:
        description: The groups of the impersonated user.
        type: list
        elements: str
      in_cluster:
        description: Use the credentials of the pod that runs the task.
        type: bool
      request_timeout:
        description: Seconds to wait for one reply. The task's own if omitted.
        type: int
"""

    WAIT_TIMEOUT = r"""
options:
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when its outcome is known.
    type: int
    default: 600
"""

    OWNERSHIP = r"""
options:
  owner:
    description:
      - A name for this set of objects, stored in their label C(gitops.argocd/owner).
      - An object of another owner is an error. One without an owner is taken over when the task writes it.
    type: str
  exclusive:
    description:
      - Delete what O(owner) wrote earlier for this instance and no longer names, in every namespace that the user may
        list. Empty input deletes nothing.
    type: bool
    default: false
  adopt:
    description: Take over, or delete, the named objects even if O(owner) did not write them.
    type: bool
    default: false
  accept_suspended:
    description: Let O(wait) take the health Suspended, as of a paused Deployment, for a success.
    type: bool
    default: false
  confirm_deletion:
    description:
      - Confirm a deletion that C(Delete=confirm) holds, or with O(wait) a prune that C(Prune=confirm) holds.
      - Otherwise a task with O(wait) fails at once.
    type: bool
    default: false
  max_deletions:
    description:
      - If the task would delete more objects than this, it fails before any write.
      - The Applications that Argo CD would delete because of the task count too.
    type: int
    default: 5
  cascade:
    description:
      - Whether deleting an Application also deletes what it deployed. It sets or clears the resources finalizer,
        which stays as it is if this is omitted.
      - Deleting an Application that has the finalizer or delete hooks needs it stated.
      - An edit that makes an ApplicationSet drop such an Application needs V(true).
    type: bool
"""
