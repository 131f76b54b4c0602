---
major_changes:
  - site - with ``argocd_owner`` it marks what it writes, and with ``argocd_exclusive`` it removes the objects, accounts, keys
    and labels that have left the file. ``argocd_cascade``, ``argocd_max_deletions`` and ``argocd_adopt`` give consent.
bugfixes:
  - apply, tenant_applications - ``exclusive`` leaves a copy alone that took the owner's labels along.
