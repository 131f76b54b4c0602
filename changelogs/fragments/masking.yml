---
breaking_changes:
  - A kubeconfig's credential plugin gets no terminal, and fails after 180 seconds. If yours prints a code or asks a
    question, log in with ``kubectl version`` before the playbook.
  - A missing file among several in ``kubeconfig`` is an error when no ``context`` is given. Correct the list, or set ``context``.
  - Results mask more keys, such as ``dbPass`` and all that is below ``secrets``. A playbook that passes such a value on
    from a result must take it from its own variables.
  - Names, labels, paths and URLs are not masked when they come from a ``!vault`` value. Set ``no_log`` on a task whose
    names are confidential.
security_fixes:
  - A value that is masked anywhere is also masked in messages, progress lines and the doctor's report. Argo CD quotes Helm
    parameters when a chart does not render, so rotate those that reached a job's log.
  - Helm values are masked by their structure, also as text, and so are environment entries, arguments, headers,
    connection strings and the queries of URLs.
  - No error quotes ``client_key``, or a key that stands in the place of a path.
bugfixes:
  - Masking leaves names, labels, URLs and paths whole. The inventory groups by labels such as ``enable-external-secret``.
  - Masking takes time in proportion to the output, however many secrets a task has.
  - The variables ``SSL_CERT_FILE``, ``SSL_CERT_DIR`` and ``TMPDIR`` of a task's ``environment`` apply to connections in process too.
  - A credential plugin that fails while the output is a terminal gives its own message.
  - An error in the connection of a ``target`` names the target and its context.
