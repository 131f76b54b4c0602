---
breaking_changes:
  - subscription - a change of channel, catalog or approval deletes the InstallPlan that waits. Grant the user ``list`` and
    ``delete`` on InstallPlans.
  - "subscription - ``approval: automatic`` upgrades a pinned operator to the channel's newest version, also while a plan
    waits. Remove the option to keep the pin."
  - subscription - a ``version`` that the channel skips fails before any write. Set the channel or version that the message names.
  - "subscription, subscription_env - a ``valueFrom`` that names an absent Secret, ConfigMap or key is an error. Create it first,
    or add ``optional: true``."
  - subscription, subscription_env - both refuse an operator that OLM v1 installed. Leave the task out.
  - instance - ``null`` for ``resources`` of Red Hat's default instance is an error, since the operator puts them back. State
    the values, or leave the field out.
minor_changes:
  - A wait for a workload names the reason of a pod that is stuck, if the user may list Pods.
  - instance_info - reports an operator that OLM v1 installed.
bugfixes:
  - subscription - no plan of an earlier channel, catalog or pin is approved.
  - subscription - an upgrade over several versions arrives, and the task ends only when the old CSV is gone and the new one stays up.
  - subscription - a failed plan, a deleted CSV and a bundle that cannot be pulled end the task with their cause.
  - subscription - a new ``catalog_image`` is checked by its own content.
  - subscription - a new Subscription waits until the operator has deleted the default instance, and has changed the ClusterRoles.
  - subscription, subscription_env - Red Hat's default instance is not enabled beside another instance in its namespace.
  - subscription_env - removing a proxy variable succeeds when OLM injects the same value from the cluster's Proxy.
  - "instance - ``strategy: replace`` keeps the ``resources`` of Red Hat's default instance, so a second run changes nothing."
  - instance, extra_config - a wait names the cause when no operator runs, and does not fail on a write conflict of the operator's own.
