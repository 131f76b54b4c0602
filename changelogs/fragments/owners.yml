---
breaking_changes:
  - "A change or deletion that a Helm release, an ApplicationSet or an Application's source would undo fails, in every module
    that writes. Make it where the message says, or add ``ignore_owner: true``."
minor_changes:
  - diagnosis_info - the finding ``setting-contested`` reports a setting that two owners give different values.
  - The variable ``argocd_strategy`` sets the ``strategy`` of the projects, Applications and ApplicationSets that state none.
