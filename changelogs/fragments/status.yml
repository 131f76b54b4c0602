---
breaking_changes:
  - >-
    application_info - ``revision`` and ``revisions`` are now the commits that were deployed, and are empty for an
    Application that runs none. They were those of the last comparison, which may never have reached the cluster.
    A playbook that wants those reads ``compared_revision`` and ``compared_revisions``.
minor_changes:
  - >-
    The playbook and role ``status``, on the module ``status_info``, show what runs where, as a table, as data for later
    AWX nodes and as an HTML page. With ``fail_on_drift`` they fail a nightly job.
  - The AWX example has job templates with surveys for ``status``, ``freeze`` and ``rollback``, and a nightly status.
