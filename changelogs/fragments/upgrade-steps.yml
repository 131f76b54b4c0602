---
breaking_changes:
  - >-
    upstream_install, subscription - refuse a namespace whose Argo CD was installed in another way, in place of adding a
    second one. Use the method of that install, or ``method: existing``.
  - >-
    doctor - an account's expired API token is an error. Renew or revoke it with ``token``, or put ``token-expired`` in
    ``ignore``.
