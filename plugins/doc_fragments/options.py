# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    """The default fragment is for every module, and `each` for those that take a list."""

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
# Written by `make generate`, from Connection.
options:
  kubeconfig:
    description:
      - B(Connection.) A kubeconfig file, several joined by C(:), or a kubeconfig as a
        map or as text.
      - Falls back to E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG) and C(~/.kube/config).
    type: raw
  context:
    description: B(Connection.) The kubeconfig's context to use. Falls back to E(K8S_AUTH_CONTEXT),
      then to the current context.
    type: str
  host:
    description: B(Connection.) The API server's URL. Alone, it takes nothing from any
      kubeconfig. Falls back to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: B(Connection.) A bearer token. Falls back to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description: B(Connection.) The API server's CA, as a file or as PEM text. Falls back
      to E(K8S_AUTH_SSL_CA_CERT).
    type: str
    aliases:
      - ssl_ca_cert
  validate_certs:
    description: B(Connection.) Whether to verify the API server's certificate. Falls
      back to E(K8S_AUTH_VERIFY_SSL).
    type: bool
    aliases:
      - verify_ssl
  client_cert:
    description: B(Connection.) A client certificate, as a file or as PEM text. Falls
      back to E(K8S_AUTH_CERT_FILE).
    type: str
    aliases:
      - cert_file
  client_key:
    description: B(Connection.) The client certificate's key, as a file or as PEM text.
      Falls back to E(K8S_AUTH_KEY_FILE).
    type: str
    aliases:
      - key_file
  username:
    description: B(Connection.) Logs in to OpenShift as this user, and out again after
      the task. Falls back to E(K8S_AUTH_USERNAME).
    type: str
  password:
    description: B(Connection.) The password for the OpenShift login. Falls back to E(K8S_AUTH_PASSWORD).
    type: str
  proxy:
    description:
      - B(Connection.) A proxy for the task's own requests.
      - Falls back to E(K8S_AUTH_PROXY), the context's C(proxy-url) and E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: B(Connection.) Hosts, domains and networks to reach directly, joined
      by commas. Falls back to E(K8S_AUTH_NO_PROXY).
    type: str
  impersonate_user:
    description: B(Connection.) A user to act as. Falls back to E(K8S_AUTH_IMPERSONATE_USER).
    type: str
  impersonate_groups:
    description: B(Connection.) The groups of the impersonated user. Falls back to E(K8S_AUTH_IMPERSONATE_GROUPS).
    type: list
    elements: str
  in_cluster:
    description: B(Connection.) Use the credentials of the pod that runs the task. They
      are never used otherwise.
    type: bool
  request_timeout:
    description: B(Connection.) Seconds to wait for one reply, and to keep retrying a
      server that is busy or restarting. 30 if omitted.
    type: int
"""

    EACH = r"""
# Written by `make generate`, from ItemList.
options:
  each:
    description:
      - Handles many objects in one task. An item takes this module's options, except
        those of the connection. The task's other options are the items' defaults. All
        items are checked before the first write.
      - The task then returns C(each), with each item's C(name) and C(changed), and C(changed_names).
    type: list
    elements: dict
"""
