---
minor_changes:
  - >-
    install role - ``method: helm`` installs or takes over a Helm release. Settings whose keys the chart renders become
    its values.
  - >-
    instance_info - report a Helm release as ``method: helm``, with ``release`` and ``chart``.
bugfixes:
  - upstream_install, subscription - refuse a namespace whose Argo CD was installed in another way, in place of adding
    a second one.
  - uninstall - remove a Helm release whole, with its revisions.
  - restore - keep the target's addresses between components and its Helm release, when the backup came from another.
  - extra_config - restart the workloads of a chart that was installed with ``nameOverride``.
