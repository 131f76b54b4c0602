---
breaking_changes:
  - >-
    apply - with ``exclusive``, the task fails instead of deleting while a file or folder of ``src`` is empty, or while a
    file that is not read, such as one in a subfolder, still holds the object. To delete an object, remove its file.
  - >-
    apply, restore, upstream_install - a repeated top-level key is an error. Put ``---`` between the documents, or keep
    one of the keys.
  - >-
    apply - folders and globs skip hidden files, and a glob such as ``apps/*`` reads only ``.yaml``, ``.yml`` and
    ``.json`` files, in any case. Name other files in ``src``, or state their ending in the glob.
  - >-
    repository - ``credentials: {}`` fails where it would erase a login, since Ansible also sends it when every value is
    ``omit``. Use ``remove_credentials: true``.
  - >-
    repository - removing a repository, a template or a login that Applications or Git generators use needs
    ``allow_in_use: true``. To check that, grant the user ``list`` on Applications, ApplicationSets, Deployments and
    StatefulSets.
  - >-
    repository - a new Git template whose URL ends with the host's name is refused, since Argo CD would send its login to
    other hosts too. End the URL with ``/``.
  - >-
    cluster - a kubeconfig's ``insecure-skip-tls-verify`` does not reach Argo CD. To register a new cluster from such a
    file, set ``credentials.ca_cert`` or ``credentials.validate_certs``. Clusters that were registered from one stay
    unchecked until you give ``credentials.ca_cert``.
  - >-
    cluster - ``rotate: always`` revokes a token that ``argocd cluster add`` issued. If another hub uses the same token,
    give that hub its own first, with ``token_ttl`` or ``system_namespace``.
  - >-
    cluster - widening ``namespaces`` of an account that the module manages fails without ``target``. Add it, so that the
    rights are granted too.
  - >-
    A ``null`` in an item of ``each`` leaves the task's option in force. To get the module's default, state it in the item.
security_fixes:
  - >-
    cluster - a token with ``token_ttl`` is revoked when it is replaced. One that an earlier version issued lasts until
    it ends, and ``rotate: always`` says so.
  - cluster - a failed registration removes the account, rights and token that it created.
  - cluster - registering a cluster again, or with a second hub, does not bring a revoked token back to life.
bugfixes:
  - repository - a login that the running Argo CD would ignore is refused before it replaces one that works.
  - repository - ``credentials`` whose values are all ``null`` leave the stored login as it is.
  - repository, cluster - a private key with swapped lines, and a client certificate with another key, are refused.
  - cluster - a route that needs no CA, such as a tunnel, leaves the stored CA as it is.
  - >-
    Helm values of any size that the API server stores can be applied. A ``gitops.argocd/fields`` annotation of more than
    32 KiB is compressed on the next run.
  - The limit on YAML aliases counts bytes too, so a small file cannot take gigabytes of memory.
  - Globs with many wildcards, and thousands of SSH host keys, take time in proportion to their size.
minor_changes:
  - apply - reads what the argocd CLI prints with ``-o yaml``, and warns of a key repeated inside a manifest.
  - The Python library ``cryptography``, which comes with ansible-core, is needed to check keys.
