---
breaking_changes:
  - extra_config, instance - a flag given as the text ``True``, ``False``, ``1`` or ``0`` is stored as ``true`` or ``false``,
    and a duration in a form that Argo CD reads, so both take effect. Run with ``--check --diff`` first, and remove
    those that should stay without effect.
  - extra_config, instance - a key that belongs in another ConfigMap or Secret, such as ``application.namespaces``, is an
    error, and so is a value that Argo CD cannot read. Move the key to the place that the error names, and remove the
    stored one with ``null``.
  - extra_config - a setting that the instance would never read is an error. These are ``dex.config`` without
    ``spec.sso`` under an operator or beside an ``oidc.config``, repositories in ``argocd-cm`` on Argo CD 3, and timeouts
    that the operator does not pass on. Use the option that the error names.
  - extra_config - a task that changes a setting which Argo CD reads only at its start restarts it. Set ``restart=false`` to
    restart it yourself.
  - extra_config, instance - a reference to a key that ``sso_secrets`` and the stored Secret lack is an error. Correct its name.
  - user_rbac - a ``deny`` line that has no effect is an error. Correct the line as the error says, or remove it.
  - user_rbac - ``match_mode=regex`` is an error together with ``admin_groups``, ``role:admin`` or ``role:readonly``, which give
    no right in that mode. Use ``glob``, or define roles of your own.
  - upstream_install - a change of release fails before any write if Argo CD's upgrade notes say that it breaks something in
    this instance. Fix what the error lists, or name its ids in ``accept_changes``. The check needs ``list`` on
    Applications, ApplicationSets and AppProjects.
minor_changes:
  - upstream_install - the variant ``core`` and the option ``hydrator``.
  - diagnosis_info - checks an instance against Argo CD's upgrade notes up to 3.5 (``upgrade-breaks``, ``setting-deprecated``).
    ``version`` states the release where the image does not tell.
bugfixes:
  - upstream_install - an upgrade keeps a core install without a server, and keeps the source hydrator.
  - diagnosis_info and failed syncs - a refused login, an unreadable SSH key or a dead cluster token is named as such, and a
    message that is not understood gets no advice.
  - diagnosis_info - finds a repository Secret whose key has CRLF line ends or is damaged, and settings that Argo CD misreads.
  - user_rbac, diagnosis_info - lines without effect are found for every resource, action, object pattern and role.
  - user_rbac - a long line takes linear time, and ``admin_groups`` finds its block in a policy with CRLF line ends.
  - The role for CI in ``docs/access.md`` has ``get``, without which it cannot sync.
