---
minor_changes:
  - application_sync, rollout - ``--check --diff`` shows the resources that would be created, changed and pruned, as Argo CD's server renders them.
  - The playbook and role ``preview`` show that for a whole ``fleet.yml``, and write Markdown or HTML.
  - applicationset, apply - check mode lists the Applications that an edit of a set would add and change.
  - A failed wait names the unhealthy resources on Argo CD 3 too, if the task can reach Argo CD's server.
  - The variable ``argocd_tokens`` issues, renews and revokes API tokens. ``doctor`` warns when an account's token expires.
breaking_changes:
  - Check mode and a rollout's plan fail for a revision that does not exist or does not render. Correct the revision, or set ``api.enabled`` to false where it is only pushed later.
