---
breaking_changes:
  - >-
    restore - ``created`` and ``updated`` are lists of names, as in ``apply``. For the numbers, write ``created | length``
    and ``updated | length``.
  - >-
    applicationset, cluster, repository, uninstall - the list of names that was returned as ``applications`` is
    ``application_names``, since ``applications`` is a list of maps in other modules. Read the new name.
  - >-
    rollout_wave - the list of names that was returned as ``clusters`` is ``cluster_names``, since ``clusters`` is a list of
    maps in ``cluster_info``. Read the new name. A gate's ``argocd_wave.clusters`` stays.
minor_changes:
  - restore, upstream_install - both read a ``List`` of any kind and a bare list of objects, as ``apply`` does.
  - Files are also read in UTF-32, and in UTF-16 without a byte-order mark.
